// A skip list. Each level is a graph of its own.
sig Node { key: Int, forward: seq Node }
one sig List { head: Node }

fun level[i: Int]: Node -> Node { { a, b: Node | a.forward[i] = b } }
fun levels: set Int { Node.forward.inds }

fact Acyclic { all i: levels | no iden & ^(level[i]) }
fact Complete { Node = List.head.*(level[0]) }
fact Sorted { all i: levels, a: Node, b: a.^(level[i]) | a.key < b.key }
fact SortedByHop { all n: Node, m: n.forward.elems | n.key < m.key }
fact Nested { all i: levels - 0 | List.head.*(level[i]) in List.head.*(level[minus[i, 1]]) }
fact NestedByHop { all n: Node, i: n.forward.inds - 0 | n.forward[i] in n.^(level[minus[i, 1]]) }
fact HopsGrow { all n: Node, i, j: n.forward.inds | i < j implies n.forward[i].key <= n.forward[j].key }
fact NoneSkipped {
  all n: Node, i: n.forward.inds | no m: Node | some m.forward[i] and n.key < m.key and m.key < n.forward[i].key
}
