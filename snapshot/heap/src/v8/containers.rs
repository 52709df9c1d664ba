//! The items of arrays, maps and sets.
//!
//! A snapshot records neither lengths nor small integers. So a place with nothing in it is unknown.
//! One after the last item, in storage that V8 allocates ahead, is most likely free: it is left out,
//! and the container is marked as open-ended.

use super::graph::{EdgeKind, V8Graph, V8Node};

#[derive(Default)]
pub(super) struct Places<'a> {
    /// `None` stands for an unknown item.
    pub items: Vec<Option<&'a V8Node>>,
    pub is_open_ended: bool,
}

/// The room that V8 gives an array when it first grows.
const GROWN_CAPACITY: u64 = 17;

/// An array with wider gaps than this is a dictionary, whose contents are left unknown.
const MAX_GAPS: u64 = 1 << 16;

/// How many places one of V8's own arrays has. An array, map or set is four pointers in size.
fn capacity(owner: &V8Node, storage: &V8Node) -> u64 {
    let pointer = if owner.size < 32 { 4 } else { 8 };
    (storage.size / pointer).saturating_sub(2)
}

fn spread<'a>(items: &[(u64, &'a V8Node)], least_len: u64) -> Option<Vec<Option<&'a V8Node>>> {
    let len = items.iter().map(|item| item.0.saturating_add(1)).max()?.max(least_len);
    let mut places = vec![None; (len <= 3 * items.len() as u64 + MAX_GAPS).then_some(len as usize)?];
    items.iter().for_each(|&(index, item)| places[index as usize] = Some(item));
    Some(places)
}

pub(super) fn array<'a>(graph: &'a V8Graph<'_>, array: &'a V8Node) -> Option<Places<'a>> {
    let items: Vec<_> =
        graph.edges(array, EdgeKind::Element).map(|(index, item)| (index.into(), item)).collect();
    match graph.internal(array, "elements").map(|storage| capacity(array, storage)) {
        None if items.is_empty() => Some(Places::default()),
        Some(exact @ ..GROWN_CAPACITY) => {
            Some(Places { items: spread(&items, exact)?, is_open_ended: false })
        }
        room => {
            let items = spread(&items, 0)?;
            let is_open_ended = !graph.has_small_integers && room != Some(items.len() as u64);
            Some(Places { items, is_open_ended })
        }
    }
}

/// The entries of a map (`width` 2) or a set (`width` 1), laid end to end.
///
/// The table has three counts, its buckets, and two entries for each bucket. An entry ends in a link.
pub(super) fn table<'a>(graph: &'a V8Graph<'_>, owner: &'a V8Node, width: u64) -> Option<Places<'a>> {
    let table = graph.internal(owner, "table")?;
    let (places, stride) = (capacity(owner, table).checked_sub(3)?, width + 1);
    let buckets = Some(places / (1 + 2 * stride)).filter(|buckets| buckets * (1 + 2 * stride) == places)?;
    let slots = graph.slots(table).filter_map(|(index, item)| Some((index.checked_sub(3 + buckets)?, item)));
    let slots = slots.filter(|(index, _)| index % stride < width);
    let items: Vec<_> = slots.map(|(index, item)| (index / stride * width + index % stride, item)).collect();
    let mut items = spread(&items, 0)?;
    items.resize(items.len().next_multiple_of(width as usize), None);
    Some(Places { is_open_ended: (items.len() as u64) < 2 * buckets * width, items })
}
