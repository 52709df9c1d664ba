// Arithmetic and comparison. Every module opens this one.
// An argument that is a set stands for the sum of its integers, so an empty one is 0.
module util/integer

fun plus[a, b: Int]: Int { a fun/add b }
fun minus[a, b: Int]: Int { a fun/sub b }
fun add[a, b: Int]: Int { a fun/add b }
fun sub[a, b: Int]: Int { a fun/sub b }
fun mul[a, b: Int]: Int { a fun/mul b }
fun div[a, b: Int]: Int { a fun/div b }
fun rem[a, b: Int]: Int { a fun/rem b }
fun negate[a: Int]: Int { 0 fun/sub a }
fun signum[a: Int]: Int { a > 0 => 1 else a < 0 => -1 else 0 }
fun larger[a, b: Int]: Int { a >= b => int[a] else int[b] }
fun smaller[a, b: Int]: Int { a >= b => int[b] else int[a] }

pred eq[a, b: Int] { int[a] = int[b] }
pred lt[a, b: Int] { a < b }
pred lte[a, b: Int] { a =< b }
pred gt[a, b: Int] { a > b }
pred gte[a, b: Int] { a >= b }
pred pos[a: Int] { a > 0 }
pred neg[a: Int] { a < 0 }
pred nonpos[a: Int] { a =< 0 }
pred nonneg[a: Int] { a >= 0 }
// This one compares sets, so an empty argument is not zero.
pred zero[a: Int] { a = 0 }

// The ends of the bit width.
fun min: one Int { fun/min }
fun max: one Int { fun/max }

fun next: Int -> Int { fun/next }
fun prev: Int -> Int { ~fun/next }
fun nexts[from: Int]: set Int { { i: Int | some start: from & Int | i > start } }
fun prevs[from: Int]: set Int { { i: Int | some start: from & Int | i < start } }

// These range over their argument only, since Int may be infinite.
fun min[among: set Int]: lone Int { among - { i: among & Int | some j: among & Int | j < i } }
fun max[among: set Int]: lone Int { among - { i: among & Int | some j: among & Int | j > i } }

// Between an element of a chain and its position, which counts from 0.
fun elem2int[element: univ, chain: univ -> univ]: lone Int { #(^chain.element) }
fun int2elem[position: Int, chain: univ -> univ, among: set univ]: lone among {
  { element: among | #(^chain.element) = int[position] }
}
