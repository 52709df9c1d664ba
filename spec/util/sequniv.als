// Sequences as relations from seq/Int. The keyword seq opens this module as `seq`.
// Everything ranges over the indices that a sequence has, since seq/Int may be infinite.
module util/sequniv

open util/integer as ui

private fun below[s: Int -> univ, limit: Int]: set Int { { i: s.univ | some j: limit | i < j } }
private fun above[s: Int -> univ, limit: Int]: set Int { { i: s.univ | some j: limit | i > j } }

// The items at the chosen indices, each moved up by `offset`; what leaves seq/Int is dropped.
private fun moved[s: Int -> univ, chosen: set Int, offset: Int]: s {
  ~{ from: chosen & seq/Int, to: ui/plus[from, offset] & seq/Int }.s
}

pred isSeq[s: Int -> univ] { s in seq/Int -> lone univ and s.univ - s.univ.(ui/next) in 0 }
pred isEmpty[s: Int -> univ] { no s }
pred hasDups[s: Int -> univ] { #s.univ > #s[seq/Int] }

fun inds[s: Int -> univ]: set Int { s.univ }
fun elems[s: Int -> univ]: set s[Int] { s[seq/Int] }
fun lastIdx[s: Int -> univ]: lone Int { ui/max[s.univ] }
// The least free index, which is empty when the sequence is full.
fun afterLastIdx[s: Int -> univ]: lone Int { ui/min[(0 + s.univ.(ui/next)) & seq/Int - s.univ] }

fun indsOf[s: Int -> univ, item: univ]: set Int { s.item }
fun idxOf[s: Int -> univ, item: univ]: lone Int { ui/min[s.item] }
fun lastIdxOf[s: Int -> univ, item: univ]: lone Int { ui/max[s.item] }

fun first[s: Int -> univ]: lone s[Int] { s[0] }
fun last[s: Int -> univ]: lone s[Int] { s[ui/max[s.univ]] }
fun rest[s: Int -> univ]: s { seq/Int <: ui/next.s }
fun butlast[s: Int -> univ]: s { (s.univ & seq/Int - ui/max[s.univ]) <: s }
fun subseq[s: Int -> univ, from, to: Int]: s { moved[s, s.univ - above[s, to], ui/negate[from]] }

fun setAt[s: Int -> univ, at: Int, item: univ]: s + seq/Int -> item { s ++ at -> item }
fun add[s: Int -> univ, item: univ]: s + seq/Int -> item { s + afterLastIdx[s] -> item }
fun insert[s: Int -> univ, at: Int, item: univ]: s + seq/Int -> item {
  seq/Int <: (below[s, at] <: s + at -> item + ui/prev.((at + above[s, at]) <: s))
}
fun delete[s: Int -> univ, at: Int]: s { below[s, at] <: s + ui/next.(above[s, at] <: s) }
fun append[front, back: Int -> univ]: front + back {
  some front => front + moved[back, back.univ, ui/plus[lastIdx[front], 1]] else back
}
