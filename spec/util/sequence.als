// Sequences as atoms. An operation is a predicate that relates a sequence to the resulting one.
module util/sequence[elem]

open util/ordering[SeqIdx] as ord

sig SeqIdx {}
sig Seq { seqElems: SeqIdx -> lone elem } { ord/next.(seqElems.univ) in seqElems.univ }

fact canonicalizeSeqs { all disj a, b: Seq | a.seqElems != b.seqElems }

fun firstIdx: SeqIdx { ord/first }
fun finalIdx: SeqIdx { ord/last }

fun at[s: Seq, index: SeqIdx]: lone elem { s.seqElems[index] }
fun inds[s: Seq]: set SeqIdx { s.seqElems.elem }
fun elems[s: Seq]: set elem { s.seqElems[SeqIdx] }
fun lastIdx[s: Seq]: lone SeqIdx { ord/max[inds[s]] }
// The least free index, which is empty when the sequence is full.
fun afterLastIdx[s: Seq]: lone SeqIdx { ord/min[SeqIdx - inds[s]] }
fun first[s: Seq]: lone elem { at[s, firstIdx] }
fun last[s: Seq]: lone elem { at[s, lastIdx[s]] }

fun indsOf[s: Seq, item: elem]: set SeqIdx { s.seqElems.item }
fun idxOf[s: Seq, item: elem]: lone SeqIdx { ord/min[s.seqElems.item] }
fun lastIdxOf[s: Seq, item: elem]: lone SeqIdx { ord/max[s.seqElems.item] }

pred isEmpty[s: Seq] { no elems[s] }
pred hasDups[s: Seq] { #inds[s] > #elems[s] }
pred startsWith[s, prefix: Seq] { inds[prefix] <: s.seqElems = prefix.seqElems }

pred noDuplicates { no s: Seq | hasDups[s] }

private pred extensible[s: Seq, items: set elem] {
  some SeqIdx - inds[s] implies all item: items | some longer: Seq | this/add[s, item, longer]
}
pred allExist {
  some s: Seq | isEmpty[s]
  all s: Seq | extensible[s, elem]
}
pred allExistNoDuplicates {
  noDuplicates
  some s: Seq | isEmpty[s]
  all s: Seq | extensible[s, elem - elems[s]]
}

private pred longerBy[s, result: Seq, count: Int] { #inds[result] = #inds[s] fun/add count }

pred rest[s, result: Seq] { not isEmpty[s] and result.seqElems = ord/next.(s.seqElems) }
pred setAt[s: Seq, index: SeqIdx, item: elem, result: Seq] { result.seqElems = s.seqElems ++ index -> item }
pred add[s: Seq, item: elem, result: Seq] {
  longerBy[s, result, 1]
  startsWith[result, s]
  at[result, afterLastIdx[s]] = item
}
pred insert[s: Seq, index: SeqIdx, item: elem, result: Seq] {
  longerBy[s, result, 1]
  at[result, index] = item
  ord/prevs[index] <: result.seqElems = ord/prevs[index] <: s.seqElems
  ord/nexts[index] <: result.seqElems = ord/nexts[index] <: ord/prev.(s.seqElems)
}

// `whole` holds the items of `part`, from the index `start` on.
pred copy[part, whole: Seq, start: SeqIdx] {
  all from: inds[part] | some to: SeqIdx {
    #(ord/prevs[to] - ord/prevs[start]) = #ord/prevs[from]
    ord/gte[to, start]
    at[whole, to] = at[part, from]
  }
}
pred append[front, back, result: Seq] {
  longerBy[front, result, #inds[back]]
  startsWith[result, front]
  copy[back, result, afterLastIdx[front]]
}
pred subseq[s, result: Seq, from, to: SeqIdx] {
  #inds[result] = #(ord/prevs[to] + to - ord/prevs[from])
  ord/lte[from, to]
  copy[result, s, from]
}
