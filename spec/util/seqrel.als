// Sequences as relations from an ordered signature of indices.
module util/seqrel[elem]

open util/ordering[SeqIdx] as ord

sig SeqIdx {}

private fun rank[at: SeqIdx]: Int { #ord/prevs[at] }

// The items of `s`, each moved up by `offset`; what leaves SeqIdx is dropped.
private fun moved[s: SeqIdx -> elem, offset: Int]: SeqIdx -> elem {
  { to, from: SeqIdx | rank[to] = rank[from] fun/add offset }.s
}

fun firstIdx: SeqIdx { ord/first }
fun finalIdx: SeqIdx { ord/last }

pred isSeq[s: SeqIdx -> elem] {
  s in SeqIdx -> lone elem
  s.elem in ord/first + s.elem.(ord/next)
}
pred isEmpty[s: SeqIdx -> elem] { no s }
pred hasDups[s: SeqIdx -> elem] { #s.elem > #s[SeqIdx] }

fun inds[s: SeqIdx -> elem]: set SeqIdx { s.elem }
fun elems[s: SeqIdx -> elem]: set elem { s[SeqIdx] }
fun lastIdx[s: SeqIdx -> elem]: lone SeqIdx { ord/max[s.elem] }
// The least free index, which is empty when the sequence is full.
fun afterLastIdx[s: SeqIdx -> elem]: lone SeqIdx { ord/min[SeqIdx - s.elem] }

fun indsOf[s: SeqIdx -> elem, item: elem]: set SeqIdx { s.item }
fun idxOf[s: SeqIdx -> elem, item: elem]: lone SeqIdx { ord/min[s.item] }
fun lastIdxOf[s: SeqIdx -> elem, item: elem]: lone SeqIdx { ord/max[s.item] }

fun first[s: SeqIdx -> elem]: lone elem { s[firstIdx] }
fun last[s: SeqIdx -> elem]: lone elem { s[ord/max[s.elem]] }
fun rest[s: SeqIdx -> elem]: SeqIdx -> elem { ord/next.s }
fun butlast[s: SeqIdx -> elem]: SeqIdx -> elem { s - lastIdx[s] <: s }
fun subseq[s: SeqIdx -> elem, from, to: SeqIdx]: SeqIdx -> elem {
  moved[s - ord/nexts[to] <: s, 0 fun/sub rank[from]]
}

fun setAt[s: SeqIdx -> elem, at: SeqIdx, item: elem]: SeqIdx -> elem { s ++ at -> item }
fun add[s: SeqIdx -> elem, item: elem]: SeqIdx -> elem { s + afterLastIdx[s] -> item }
fun insert[s: SeqIdx -> elem, at: SeqIdx, item: elem]: SeqIdx -> elem {
  ord/prevs[at] <: s + at -> item + ord/prev.((at + ord/nexts[at]) <: s)
}
fun delete[s: SeqIdx -> elem, at: SeqIdx]: SeqIdx -> elem {
  ord/prevs[at] <: s + ord/next.(ord/nexts[at] <: s)
}
// As in Alloy, an empty front leaves the first index free.
fun append[front, back: SeqIdx -> elem]: SeqIdx -> elem {
  front + moved[back, rank[lastIdx[front]] fun/add 1]
}
