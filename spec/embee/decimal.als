// Exact decimal numbers. Opening this module gives the signature Decimal, which includes Int,
// literals such as 0.25, and `<` and `sum` on decimals.
// As in util/integer, an argument that is a set stands for the sum of its numbers, so an empty one is 0.
module embee/decimal

// These stand in for their namesakes in util/integer wherever an argument may have a fraction.
fun plus[a, b: Decimal]: Decimal { a fun/add b }
fun minus[a, b: Decimal]: Decimal { a fun/sub b }
fun add[a, b: Decimal]: Decimal { a fun/add b }
fun sub[a, b: Decimal]: Decimal { a fun/sub b }
fun mul[a, b: Decimal]: Decimal { a fun/mul b }
fun negate[a: Decimal]: Decimal { 0 fun/sub a }
fun signum[a: Decimal]: Int { a > 0 => 1 else a < 0 => -1 else 0 }
fun larger[a, b: Decimal]: Decimal { a >= b => sum[a] else sum[b] }
fun smaller[a, b: Decimal]: Decimal { a >= b => sum[b] else sum[a] }

pred eq[a, b: Decimal] { sum[a] = sum[b] }
pred lt[a, b: Decimal] { a < b }
pred lte[a, b: Decimal] { a =< b }
pred gt[a, b: Decimal] { a > b }
pred gte[a, b: Decimal] { a >= b }
pred pos[a: Decimal] { a > 0 }
pred neg[a: Decimal] { a < 0 }
pred nonpos[a: Decimal] { a =< 0 }
pred nonneg[a: Decimal] { a >= 0 }
pred zero[a: Decimal] { a = 0 }

fun min[among: set Decimal]: lone among { { i: among | no j: among | builtin/less[j, i] } }
fun max[among: set Decimal]: lone among { { i: among | no j: among | builtin/less[i, j] } }

fun abs[a: Decimal]: Decimal { builtin/abs[a] }
// Both round to so many places after the point, and a half goes to the even neighbour.
fun round[a: Decimal, places: Int]: Decimal { builtin/round[a, places] }
fun quot[a, b: Decimal, places: Int]: Decimal { builtin/quot[a, b, places] }
pred near[a, b, tolerance: Decimal] { builtin/abs[a fun/sub b] =< tolerance }
