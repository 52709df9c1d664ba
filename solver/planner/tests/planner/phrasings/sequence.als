// An array that is sorted, and so also a binary heap.
open util/ordering[Time] as times

sig Time {}
sig Item { key, place, cost: Int, time: Time }
one sig Array { slots: seq Item, sums: seq Int, size: Int }

fact Size { Array.size = #Array.slots and Array.slots.lastIdx = minus[Array.size, 1] }
fact Full { all i: Int | i >= 0 and i < Array.size iff some Array.slots[i] }
fact FullByRange { Array.slots.inds = { i: Int | 0 <= i and i < Array.size } }
fact Covered { Array.slots.elems = Item and not Array.slots.hasDups }
fact Distinct { all disj i, j: Array.slots.inds | Array.slots[i] != Array.slots[j] }
fact DistinctKeys { all i, j: Array.slots.inds | Array.slots[i].key = Array.slots[j].key implies i = j }
fact Places { all x: Item | Array.slots[x.place] = x and Array.slots.idxOf[x] = x.place }
fact Sorted { all i: Array.slots.inds - 0 | Array.slots[minus[i, 1]].key < Array.slots[i].key }
fact SortedByNext { all i: Array.slots.inds - Array.slots.lastIdx | Array.slots[i].key < Array.slots[i.(integer/next)].key }
fact SortedByPairs { all i, j: Array.slots.inds | i < j implies Array.slots[i].key <= Array.slots[j].key }
fact SortedByStep { all i, j: Array.slots.inds | j = plus[i, 1] implies Array.slots[i].key <= Array.slots[j].key }
fact SortedOverInt { all i, j: Int | 0 <= i and i < j and j < Array.size implies Array.slots[i].key < Array.slots[j].key }
fact SortedByItems { all a, b: Item | Array.slots.idxOf[a] < Array.slots.idxOf[b] implies a.key < b.key }
fact SortedByRest { all i: Array.slots.rest.inds | Array.slots[i].key < Array.slots.rest[i].key }
fact SortedByButlast { all i: Array.slots.butlast.inds | Array.slots[i].key < Array.slots.last.key }
fact SortedInTime { all i, j: Array.slots.inds | i < j implies times/lt[Array.slots[i].time, Array.slots[j].time] }
fact SortedInTimeLoosely { all i: Array.slots.inds - 0 | times/lte[Array.slots[minus[i, 1]].time, Array.slots[i].time] }
fact Heap { all i: Array.slots.inds - 0 | Array.slots[div[minus[i, 1], 2]].key <= Array.slots[i].key }
fact HeapByChildren {
  all i, j: Array.slots.inds | j in plus[mul[2, i], 1] + plus[mul[2, i], 2] implies Array.slots[i].key <= Array.slots[j].key
}
fact HeapByGuard {
  all i: Array.slots.inds | let c = plus[mul[i, 2], 1] | c < Array.size implies Array.slots[i].key <= Array.slots[c].key
}
fact Least { all x: Item | Array.slots.first.key <= x.key and times/lte[Array.slots.first.time, x.time] }
fact Latest { times/max[Item.time] = Array.slots.last.time }
fact PrefixSums { all i: Array.sums.inds | Array.sums[i] = (sum j: { k: Array.slots.inds | k <= i } | Array.slots[j].cost) }
fact Earlier { all x: Item | x.place = #times/prevs[x.time] }
fact EarlierItems { all x: Item | x.place = #{ y: Item | times/lt[y.time, x.time] } }
fact Busy { all t: Time - times/last | some time.(t.(times/next)) and some x: Item | times/gt[x.time, t] }
fact PrefixSumsBySubseq { all i: Array.sums.inds | Array.sums[i] = (sum x: Array.slots.subseq[0, i].elems | x.cost) }
fact Window { all x: Item | #{ y: Item | y.place >= x.place and y.place < plus[x.place, 7] } <= 7 }
fact Band { all x: Item | #{ y: Item | minus[x.place, y.place] < 3 and minus[y.place, x.place] < 3 } <= 5 }
