// A search tree with parent pointers, cached subtree facts, and keys of two kinds.
open util/ordering[Name] as names
open util/graph[Node] as graph

sig Name {}
sig Node { left, right, parent: lone Node, children: set Node, key, weight, depth, top: Int, name: Name }
one sig Tree { root: Node }

fun below[n: set Node]: set Node { n.*(left + right) }
fun total[n: lone Node]: Int { no n => 0 else plus[1, plus[total[n.left], total[n.right]]] }
fun height[n: Node]: Int { no n.children => 0 else plus[1, max[{ h: Int | some c: n.children | h = height[c] }]] }
pred within[n: lone Node, low, high: Int] {
  no n or (low < n.key and n.key < high and within[n.left, low, n.key] and within[n.right, n.key, high])
}

fact Acyclic { no n: Node | n in n.^(left + right) }
fact Reachable { Node = below[Tree.root] }
fact ReachableUpward { all n: Node | Tree.root in n.*parent }
fact SomeRoot { some r: Node | Node in r.*children }
fact OneRoot { one r: Node | all n: Node | n in r.*children }
fact ByLibrary { graph/tree[children] and graph/treeRootedAt[left + right, Tree.root] }
fact WeaklyConnected { graph/weaklyConnected[children] }
fact Roots { graph/roots[children] = Tree.root and graph/leaves[children] = Node - parent.Node.parent - Node.parent }
fact Mirror { parent = ~(left + right) and children = left + right }
fact OneParent { all n: Node | lone n.~left + n.~right }
fact OneParentByJoin { all n: Node - Tree.root | one (left + right).n }
fact OneParentByPairs { all disj a, b: Node | no a.children & b.children }
fact OneParentByIden { children.~children in iden }
fact SidesApart { all n: Node | no below[n.left] & below[n.right] }

fact Ordered { all n: Node { all l: below[n.left] | l.key < n.key  all r: below[n.right] | r.key > n.key } }
fact OrderedByPairs { all a, b: Node | (b in below[a.left] implies b.key < a.key) and (b in below[a.right] implies a.key < b.key) }
fact OrderedByKeys { all n: Node, k: below[n.left].key | k < n.key }
fact OrderedByUnion { all n: Node, l: n.left + n.left.^children | l.key < n.key }
fact OrderedUpward { all n, a: Node | some a.left & n.*parent implies n.key < a.key }
fact OrderedAcross { all n: Node, l: below[n.left], r: below[n.right] | l.key < r.key }
fact OrderedByMax { all n: Node | some n.left implies max[below[n.left].key] < n.key }
fact OrderedByRecursion { within[Tree.root, -1, #Node] }
fact Named { all n: Node | (all l: below[n.left] | names/lt[l.name, n.name]) and (all r: below[n.right] | names/gt[r.name, n.name]) }
fact NamedLoosely { all n: Node, l: below[n.left] | names/lte[l.name, n.name] }
fact NamedByPrevs { all n: Node | below[n.left].name in names/prevs[n.name] }
fact NamedByMax { all n: Node | some n.left implies names/lt[names/max[below[n.left].name], n.name] }
fact NamesAgree { all a, b: Node | names/lt[a.name, b.name] iff a.key < b.key }
fact LastName { names/max[Node.name] = names/last and names/min[Node.name] = names/first }

fact Heap { all n: Node, d: n.^children | d.depth > n.depth }
fact HeapUpward { all n: Node | no a: n.^parent | a.depth >= n.depth }
fact Weight { all n: Node | n.weight = #below[n] }
fact WeightByUnion { all n: Node | n.weight = #(n + n.^children) }
fact WeightByStep { all n: Node | n.weight = plus[1, #n.children.*children] }
fact WeightBySum { all n: Node | n.weight = (sum d: n.*children | 1) }
fact WeightLocally { all n: Node | n.weight = plus[1, sum c: n.children | c.weight] }
fact WeightByRecursion { all n: Node | n.weight = total[n] }
fact Height { height[Tree.root] = max[Node.depth] }
fact Depth { all n: Node | n.depth = #n.^parent }
fact DepthByPairs { all a, b: Node | #a.*parent = #b.*parent implies a.depth = b.depth }
fact Top { all n: Node | n.top = max[n.*children.key] }
fact TopByBounds { all n: Node | (all d: below[n] | d.key <= n.top) and n.top in below[n].key }
fact Siblings { all n: Node | all disj a, b: n.children | a.name != b.name }
fact SiblingsByParent { all disj a, b: Node | a.parent = b.parent implies a.name != b.name }
fact LaterSubtreesInOrder { all n: Node, m: n.^right, a: n.left.*children, b: m.*children | a.key < b.key }
fact SubtreesApart { all n: Node, disj a, b: n.children | no a.*children & b.*children }
fact SubtreesApartUpward { all disj a, b: Node | a.parent = b.parent implies no *parent.a & *parent.b }
fact SubtreesByKey { all disj a, b: Node | a.parent = b.parent and a.key < b.key implies all x: *parent.a, y: *parent.b | x.key < y.key }
fact NearestCommonAncestor { all n, c: Node | (some n.left and some n.right and all k: n.children | c in k.*parent) implies c in n.*parent }
fact NoDeeperCommonAncestor { all n: Node | #n.children = 2 implies no c: n.^children | n.children in c.*children }
