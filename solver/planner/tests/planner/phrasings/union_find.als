// Disjoint sets without path compression. A root is its own parent.
sig Node { parent: Node, class, size: Int }

fun find[n: Node]: set Node { { r: n.*parent | r.parent = r } }

fact Acyclic { no iden & ^(parent - iden) }
fact AcyclicByNode { all n: Node | n in n.^parent implies n.parent = n }
fact OneRoot { all n: Node | one find[n] }
fact Classes { all a, b: Node | find[a] = find[b] iff a.class = b.class }
fact ClassOfRoot { all n: Node | find[n].class = n.class }
fact Sizes { all n: Node | n.size = #n.*~parent }
fact SizeOfRoot { all r: Node | r.parent = r implies r.size = #{ n: Node | find[n] = r } }
fact SizesGrow { all n: Node, a: n.^parent - n | a.size > n.size }
fact Meet { all a, b: Node | some a.*parent & b.*parent implies a.class = b.class }
fact ClassesAreConnected { all a, b: Node | b in a.*(parent + ~parent) iff a.class = b.class }
