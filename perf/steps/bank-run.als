// Money only moves, and at most two accounts change in a step.
sig Account { var balance: Int }

fun total: Int { sum a: Account | a.balance }

fact Covered { all a: Account | always a.balance >= 0 }
fact Conserved { always total' = total }
fact Local { always #{ a: Account | a.balance' != a.balance } <= 2 }
