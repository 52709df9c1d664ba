sig DefaultEdge { source, target: String }
sig DirectedEdgeContainer { incoming, outgoing: set DefaultEdge }
one sig DirectedSpecifics { vertexMap: String -> lone DirectedEdgeContainer }
one sig TopoVertexBiMap { vertexToTopo: String -> lone Int }

fact Listed {
  all e: DefaultEdge | e in DirectedSpecifics.vertexMap[e.source].outgoing & DirectedSpecifics.vertexMap[e.target].incoming
}
fact Sorted { all e: DefaultEdge | TopoVertexBiMap.vertexToTopo[e.source] < TopoVertexBiMap.vertexToTopo[e.target] }
