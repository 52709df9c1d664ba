open util/ordering[Rank] as order

sig Node {
  succ, back: lone Node, links: set Node, key, low: Int, gap: lone Int, marks: set Int,
  color: lone Color, rank: Rank, paint: Color -> lone Node
}
sig Marked in Node {}
lone sig Root in Node {}
sig Rank {}
enum Color { Red, Black }

// Filled for the oracle alone, where they stand for all of Int.
sig Narrow, Wide in Int {}

fun depth[n: lone Node]: Int { (no n or n in n.^succ) => 0 else plus[depth[n.succ], 1] }
fun below[s: set Node]: set Node { s.links in s => s else below[s + s.links] }
fun total[s: set Int, again: lone Color]: Int { no again => int[s] else total[s, none] }
fun far[again: lone Color]: Int { no again => 25 else far[none] }
fun copy[s: set univ, again: lone Color]: set univ { no again => s else copy[s, none] }

// These two never end on a cycle.
fun end[n: Node]: Node { no n.succ => n else end[n.succ] }
pred rises[n: Node] { all m: n.links | m.key >= n.key and rises[m] }

// These end only because of the guards before their calls.
pred even[i: Int] { i = 0 or (i > 1 and i < 9 and even[minus[i, 2]]) }
pred climbs[n: Node] { all m: Node | m.key > n.key and m.color = n.color implies climbs[m] and m.low >= n.low }
fun weight[n: Node]: Int { plus[1, sum m: Node | (m in n.links and m.key > n.key) => weight[m] else 0] }
fun rivals[n: Node]: Int { #{ m: Node - n | m.key >= n.key and (m.key = n.key or rivals[m] < 2) } }
fun above[n: Node]: set Node { { m: Node | some k: n.links | k.key > n.key and (m = k or m in above[k]) } }
fun best[n: Node]: lone Int { max[n.low + { i: Int | some m: n.^succ | m.key > n.key and i = best[m] }] }
fun over[n: Node]: set Node { n.^(succ + { a, b: Node | a.key > n.key and b in over[a] }) }
pred leads[n: Node] { no m: Node | m.key > n.key and (no k: Marked | k.key > n.key and weight[k] > weight[m]) and leads[m] }
