// Shapes of a graph whose vertices are all the atoms of one signature.
module util/graph[node]

open util/relation as rel

pred undirected[edges: node -> node] { rel/symmetric[edges] }
pred noSelfLoops[edges: node -> node] { rel/irreflexive[edges] }

pred rootedAt[edges: node -> node, root: node] { node in root.*edges }
pred stronglyConnected[edges: node -> node] { all start: node | node in start.*edges }
pred weaklyConnected[edges: node -> node] { stronglyConnected[edges + ~edges] }

pred ring[edges: node -> node] { rel/function[edges, node] and stronglyConnected[edges] }
pred dag[edges: node -> node] { rel/acyclic[edges, node] }
pred forest[edges: node -> node] { dag[edges] and rel/injective[edges, node] }
pred tree[edges: node -> node] { forest[edges] and lone node - univ.edges }
pred treeRootedAt[edges: node -> node, root: node] { forest[edges] and rootedAt[edges, root] }

fun roots[edges: node -> node]: set node { node - node.^edges }
fun leaves[edges: node -> node]: set node { node - ^edges.node }
fun innerNodes[edges: node -> node]: set node { node & ^edges.node }
