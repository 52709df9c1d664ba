// Directed acyclic graphs. A series keeps the declarations and the first few facts.
sig Node {}
sig Graph { first: one Node, next: Node -> Node }

fun reached[graph: Graph]: set Node { graph.first.*(graph.next) }

fact Owned { all node: Node | one owner: Graph | node in reached[owner] }

fact EdgesInside { all graph: Graph, from, to: Node | from -> to in graph.next implies from in reached[graph] }

fact Finite { no graph: Graph, node: Node | node in node.^(graph.next) }
