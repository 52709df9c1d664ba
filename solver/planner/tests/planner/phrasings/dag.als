// A graph without cycles, full of diamonds, stored both by node and by graph.
open util/graph[Node] as graph

sig Node { out, into: set Node, level: Int }
sig Graph { source, sink: Node, edges: Node -> Node }

fact Acyclic { all g: Graph, n: Node | n !in n.^(g.edges) }
fact AcyclicByIden { all g: Graph | no iden & ^(g.edges) }
fact AcyclicByEdge { all a: Node, b: a.out | a !in b.*out }
fact AcyclicByPairs { no disj a, b: Node | a in b.^out and b in a.^out }
fact AcyclicByLibrary { graph/dag[out] and graph/noSelfLoops[out] and graph/weaklyConnected[out] }
fact OneGraph { all n: Node | one g: Graph | n in g.source.*(g.edges) }
fact EdgesInside { all g: Graph | g.edges.Node + Node.(g.edges) in g.source.*(g.edges) }
fact EdgesInsideByPairs { all g: Graph, a, b: Node | a -> b in g.edges implies a in g.source.*(g.edges) }
fact SinkReached { all g: Graph, n: Node | g.sink in n.*(g.edges) }
fact SomeSink { all n: Node | some m: n.*out | no m.out }
fact OneSink { all n: Node | one m: n.*out | no m.out }
fact OneSource { all n: Node | one n.*into - Node.out }
fact Mirror { into = ~out and Graph.edges = out }
fact MirrorByPairs { all a, b: Node | a in b.out iff b in a.into }
fact Levels { all a: Node, b: a.^out | a.level < b.level }
fact LevelsInGraph { all g: Graph, a, b: Node | b in a.^(g.edges) implies a.level < b.level }
fact LevelsDiffer { all n: Node | n.level not in n.^out.level }
fact StepsAreReached { out in ^out and all n: Node | n.out in n.^out }
fact LevelsAreReached { all a, b: Node | a.level < b.level implies b in a.^out }
