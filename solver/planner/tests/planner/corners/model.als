open util/ordering[Rank] as order

sig Node { succ, back: lone Node, links: set Node, key, low: Int, gap: lone Int, marks: set Int, color: lone Color, rank: Rank }
sig Marked in Node {}
sig Rank {}
enum Color { Red, Black }

fun depth[n: lone Node]: Int { (no n or n in n.^succ) => 0 else plus[depth[n.succ], 1] }
