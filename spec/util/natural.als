// Natural numbers as ordered atoms. A result beyond the last atom is empty.
module util/natural

private open util/ordering[Natural] as ord

sig Natural {}
one sig Zero in Natural {}
lone sig One in Natural {}

fact { ord/first in Zero and ord/first.(ord/next) in One }

private fun rank[n: Natural]: Int { #ord/prevs[n] }

fun inc[n: Natural]: lone Natural { n.(ord/next) }
fun dec[n: Natural]: lone Natural { ord/next.n }

fun add[a, b: Natural]: lone Natural { { n: Natural | rank[n] = rank[a] fun/add rank[b] } }
fun sub[a, b: Natural]: lone Natural { { n: Natural | rank[n] fun/add rank[b] = rank[a] } }
fun mul[a, b: Natural]: lone Natural { { n: Natural | rank[n] = rank[a] fun/mul rank[b] } }
// Only an exact division has a result.
fun div[a, b: Natural]: lone Natural { { n: Natural | rank[n] fun/mul rank[b] = rank[a] } }

pred lt[a, b: Natural] { ord/lt[a, b] }
pred lte[a, b: Natural] { ord/lte[a, b] }
pred gt[a, b: Natural] { ord/gt[a, b] }
pred gte[a, b: Natural] { ord/gte[a, b] }

fun min[among: set Natural]: lone Natural { ord/min[among] }
fun max[among: set Natural]: lone Natural { ord/max[among] }
