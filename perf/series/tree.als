// Binary trees with keys. A series keeps the declarations and the first few facts.
sig Key {}
sig Node { key: one Key, left, right: lone Node }
sig Tree { root: one Node }

fun members[tree: Tree]: set Node { tree.root.*(left + right) }

fact DistinctKeys { all tree: Tree | no disj a, b: members[tree] | a.key = b.key }

fact Owned { all node: Node | one owner: Tree | node in members[owner] }

fact Finite { no node: Node | node in node.^(left + right) }

fact Unshared { all node: Node | lone (left + right).node }
