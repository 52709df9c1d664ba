// A hash table with chains, and a map from each key to its entry.
sig Key { hash: Int }
sig Entry { key: Key, chain: lone Entry }
sig Table { capacity, size: Int, buckets: Int -> lone Entry, index: Key lone -> lone Entry }

fun bucket[t: Table, i: Int]: set Entry { t.buckets[i].*chain }
fun entries[t: Table]: set Entry { t.buckets[Int].*chain }

fact InRange { all t: Table, i: t.buckets.Entry | i >= 0 and i < t.capacity }
fact InRangeOverInt { all t: Table, i: Int | some t.buckets[i] implies i >= 0 and i < t.capacity }
fact RightBucket { all t: Table, i: t.buckets.Entry, e: bucket[t, i] | rem[e.key.hash, t.capacity] = i }
fact RightBucketOverInt { all t: Table, i: Int, e: Entry | e in bucket[t, i] implies i = rem[e.key.hash, t.capacity] }
fact RightBucketByEntry { all t: Table, e: entries[t] | e in bucket[t, rem[e.key.hash, t.capacity]] }
fact OneBucket { all t: Table, e: entries[t] | one i: Int | e in bucket[t, i] }
fact BucketsApart { all t: Table | all disj i, j: t.buckets.Entry | no bucket[t, i] & bucket[t, j] }
fact UniqueKeys { all t: Table | all disj a, b: entries[t] | a.key != b.key }
fact UniqueKeysByLone { all t: Table, k: Key | lone entries[t] & key.k }
fact UniqueKeysByCount { all t: Table | #entries[t].key = t.size }
fact UniqueKeysByIden { all t: Table | let keyed = entries[t] <: key | keyed.~keyed in iden }
fact OneTable { all e: Entry | one t: Table | e in entries[t] }
fact Size { all t: Table | t.size = #entries[t] }
fact SizeByBuckets { all t: Table | t.size = (sum i: t.buckets.Entry | #bucket[t, i]) }
fact Indexed { all t: Table | t.index[Key] = entries[t] }
fact IndexedByTranspose { all t: Table | t.index = ~(entries[t] <: key) }
fact IndexedByTriples { all t: Table, k: Key, e: Entry | k -> e in t.index iff e in entries[t] and e.key = k }
fact IndexedByOverride { all t: Table | t.index ++ ~key = t.index }
