// Eleven facts on a run of dumps, in which jobs come and go and five are alive at a time.
enum Phase { New, Running, Done }
var sig Job { var phase: one Phase, var ticket: one Int, var owner: one String, var needs: lone Job }
one sig Clock { var now: one Int }

fact Finishes { always all j: Job | eventually j.phase = Done }
fact RanBeforeDone { always all j: Job | j.phase = Done implies once j.phase = Running }
fact Fifo { always all a, b: Job | (a.ticket < b.ticket and b.phase = Done) implies once a.phase = Done }
fact NeverReturns { always all j: Job - Job' | after always j !in Job }
fact NeedsDoneFirst { always all j: Job, n: j.needs | j.phase = Done implies once n.phase = Done }
fact Deadline { always all j: Job, t: Clock.now | j.phase = New implies eventually (j.phase = Done and Clock.now <= plus[t, 20]) }
fact TicketNeverReused { always all j: Job' - Job | all k: j.ticket' | historically k !in Job.ticket }
fact TicketNeverReusedFuture { always all t: Job.ticket - Job.ticket' | after always t !in Job.ticket }
fact ClockAboveAllEarlier { always all t: Clock.now | always Clock.now >= t }
fact OwnerSeenBefore { always all j: Job, o: j.owner | j.phase = Done implies once (some k: Job | k.owner = o and k.phase = New) }
fact PairOnce { always all j: Job, n: j.needs | once n in j.needs }
