// Sorted doubly linked lists with skip pointers, whose nodes are also disjoint intervals.
open util/graph[Node] as graph
open util/relation as rel

sig Node { succ, back, skip: lone Node, key, end, index: Int, owner: List }
sig List { head, tail: Node, size: Int }

fun nodes[l: List]: set Node { l.head.*succ }
fun length[n: lone Node]: Int { no n => 0 else plus[1, length[n.succ]] }
fun final[n: Node]: Node { no n.succ => n else final[n.succ] }
pred sortedFrom[n: Node] { some n.succ implies n.key < n.succ.key and sortedFrom[n.succ] }

fact Acyclic { all n: Node | n !in n.^succ }
fact AcyclicByIden { no iden & ^succ }
fact AcyclicByPairs { all a, b: Node | a in b.^succ implies b !in a.^succ }
fact AcyclicByStep { no n: Node | n in n.succ.*succ }
fact AcyclicByLastStep { no n: Node | n in n.*succ.succ }
fact AcyclicByDistinct { all a: Node, b: a.^succ | a != b }
fact AcyclicByTranspose { no ^succ & ~^succ }
fact AcyclicByEnd { all n: Node | some m: n.*succ | no m.succ }
fact AcyclicByLibrary { graph/dag[succ] and graph/forest[succ] }
fact AcyclicInList { all l: List, n: nodes[l] | n not in n.^succ }

fact OneList { all n: Node | one l: List | n in nodes[l] }
fact OneListByJoin { all n: Node | one head.(*succ.n) }
fact OneListByCount { all n: Node | #{ l: List | n in nodes[l] } = 1 }
fact OneListByArrow { head.*succ in List one -> Node }
fact OneListByReverse { all n: Node | one n.*~succ.~head }
fact Covered { Node in List.head.*succ }
fact CoveredBySome { all n: Node | some l: List | n in l.head + l.head.^succ }
fact Disjoint { all disj a, b: List | no nodes[a] & nodes[b] }
fact DisjointByPairs { all a, b: List | some nodes[a] & nodes[b] implies a = b }
fact Owned { all l: List, n: Node | n.owner = l iff n in nodes[l] }
fact OwnedByJoin { all l: List | owner.l = nodes[l] }
fact OwnedByProjection { all n: Node | n in nodes[n.owner] }
fact SameOwner { all a, b: Node | b in a.^succ implies a.owner = b.owner }
fact Connected { all a, b: Node | a.owner = b.owner implies a in b.*(succ + back) }

fact Mirror { back = ~succ }
fact MirrorByPairs { all a, b: Node | a.succ = b iff b.back = a }
fact MirrorByIden { succ.back in iden and back.succ in iden }
fact MirrorByGuard { all n: Node | some n.succ implies n.succ.back = n }
fact MirrorOfClosures { ^back = ~^succ }
fact Injective { succ in Node lone -> lone Node }
fact InjectiveByLibrary { rel/injective[succ, Node] and rel/antisymmetric[succ] }
fact InjectiveByPairs { no disj a, b: Node | some a.succ & b.succ }

fact Size { all l: List | l.size = #nodes[l] }
fact SizeBySum { (sum l: List | l.size) = #Node }
fact SizeByRecursion { all l: List | l.size = length[l.head] }
fact Index { all n: Node | n.index = #n.^back }
fact IndexByReverse { all n: Node | n.index = #(^succ.n) }
fact IndexByDifference { all n: Node | n.index = #(n.*back - n) }
fact IndexByRank { all n: Node | n.index = #{ m: Node | m.owner = n.owner and m.key < n.key } }
fact Tail { all l: List | l.tail = { n: nodes[l] | no n.succ } }
fact TailReached { all l: List, n: nodes[l] | l.tail in n.*succ }
fact TailByRecursion { all n: Node | final[n] = n.owner.tail }
fact OneEnd { all n: Node | one m: n.*succ | no m.succ }

fact Sorted { all a: Node, b: a.^succ | a.key < b.key }
fact SortedByPairs { all a, b: Node | b in a.^succ implies a.key <= b.key }
fact SortedByIndex { all disj a, b: Node | a.owner = b.owner and a.index <= b.index implies a.key < b.key }
fact SortedByRecursion { all l: List | sortedFrom[l.head] }
fact SortedByMin { all n: Node | n.key = min[n.*succ.key] }
fact HeadIsLeast { all l: List | l.head.key = min[nodes[l].key] }
fact NothingBetween { all a: Node | no b: Node | some a.succ and a.key < b.key and b.key < a.succ.key }
fact SkipsAhead { skip in ^succ }
fact SkipsAheadByNode { all n: Node | n.skip in n.^succ and n.skip.owner in n.owner }

fact Unique { all disj a, b: Node | a.key != b.key }
fact UniqueByIden { key.~key in iden }
fact UniqueByCount { #Node = #Node.key }
fact UniqueByValue { all k: Int | lone key.k }
fact UniqueByOthers { all n: Node | n.key not in (Node - n).key }
fact UniqueByArrow { key in Node lone -> Int }
fact UniqueByOne { all a: Node | one b: Node | b.key = a.key }
fact UniqueByOrder { all disj a, b: Node | a.key < b.key or a.key > b.key }
fact UniqueAhead { all n: Node | n.key not in n.^succ.key }
fact UniqueInList { all l: List | all disj a, b: nodes[l] | a.index != b.index }
fact UniqueInListByCount { all l: List | #nodes[l].index = #nodes[l] }

fact Apart { all disj a, b: Node | a.end < b.key or b.end < a.key }
fact ApartByOverlap { no disj a, b: Node | a.key <= b.end and b.key <= a.end }
fact ApartAhead { all a: Node, b: a.^succ | a.end < b.key }
fact ApartByExtremes { no disj a, b: Node | max[a.key + b.key] < min[a.end + b.end] }
fact ApartByLarger { no disj a, b: Node | larger[a.key, b.key] < smaller[a.end, b.end] }
fact OneAtOnce { all a: Node | #{ b: Node | b.key <= a.key and a.key < b.end } = 1 }
fact BoxesApart { no disj a, b: Node | a.key < b.end and b.key < a.end and a.index <= b.index and b.index <= a.index }
fact SkipsThree { all a: Node, b: a.skip | #(a.^succ - b.^succ) = 3 }
fact OwnerChains { all disj a, b: Node | a.owner = b.owner implies (a in b.^succ or b in a.^succ) }
fact HalvesInOrder { all n: Node, a: n.^back, b: n.^succ | a.key < b.key }
