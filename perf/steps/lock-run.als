// Each step is one operation of one client.
enum Phase { Idle, Waiting, Holding }
sig Client { var phase: Phase }

pred request[c: Client] { c.phase = Idle and phase' = phase ++ c -> Waiting }
pred grant[c: Client] { c.phase = Waiting and no phase.Holding and phase' = phase ++ c -> Holding }
pred release[c: Client] { c.phase = Holding and c.phase' = Idle and all d: Client - c | d.phase' = d.phase }

fact Steps { always some c: Client | request[c] or grant[c] or release[c] }
fact Exclusive { always lone phase.Holding }
