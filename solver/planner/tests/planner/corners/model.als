open util/ordering[Rank] as order

sig Node { succ, back: lone Node, links: set Node, key, low: Int, gap: lone Int, marks: set Int, color: lone Color, rank: Rank }
sig Marked in Node {}
sig Rank {}
enum Color { Red, Black }
