//! The objects in a call's result that no signature matches.
//!
//! The specification says nothing of them, so they cannot separate two runs. But runs that return `Point(1, 2)`
//! and `Point(3, 4)` do not agree either. So their content is written out, and the runs agree only if it is equal.

use embee_heap::{HeapValue, ObjectIndex, Word};
use embee_mapping::Mapped;
use foldhash::HashMap;

/// One entry for each value at or under such an object, in the order of a walk that takes fields by name.
/// `None` if one of the values was not captured.
pub(super) fn content(dump: &Mapped, result: Word) -> Option<Vec<String>> {
    let heap = &*dump.heap;
    let (mut entries, mut seen) = (Vec::new(), HashMap::<ObjectIndex, usize>::default());
    // The flag says whether the value lies in such an object. The rest of a result is compared as facts.
    let mut pending = vec![(result, false)];
    while let Some((word, mut is_inside)) = pending.pop() {
        let (entry, parts) = match heap.value(word) {
            HeapValue::Ref(object) | HeapValue::Interior { object, .. } => {
                let next_number = seen.len();
                let number = *seen.entry(object).or_insert(next_number);
                if number < next_number {
                    (format!("object {number}"), Vec::new())
                } else if dump.atom(object).is_some() && !is_inside {
                    continue;
                } else if heap.contents(object).is_nothing() {
                    is_inside = true;
                    let mut fields: Vec<_> = heap.fields(object).collect();
                    fields.sort_unstable_by_key(|&(name, _)| name);
                    let (names, values): (Vec<_>, Vec<_>) = fields.into_iter().unzip();
                    (format!("fields {names:?}"), values)
                } else {
                    ("container".to_owned(), vec![heap.contents(object)])
                }
            }
            HeapValue::List(items) | HeapValue::Tuple(items) | HeapValue::Set(items) => {
                (format!("{} items", items.len()), items.to_vec())
            }
            HeapValue::Map(pairs) => (format!("{} entries", pairs.len()), pairs.concat()),
            _ if !is_inside => continue,
            HeapValue::Null | HeapValue::Absent => ("null".to_owned(), Vec::new()),
            HeapValue::Cut | HeapValue::Unknown | HeapValue::Invalid(_) => return None,
            _ => (dump.spell(word)?, Vec::new()),
        };
        entries.extend(is_inside.then_some(entry));
        pending.extend(parts.into_iter().map(|part| (part, is_inside)));
    }
    Some(entries)
}
