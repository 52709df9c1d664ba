// Each request is answered within five seconds.
open embee/time

one sig Root { var op: String, var id: String, var time: Instant }

pred on[name, request: String] { Root.op = name and Root.id = request }

fact Deadline {
  always all request: Root.id, sent: Root.time |
    on["request", request] implies eventually (on["reply", request] and elapsed[sent, Root.time] <= 5)
}
