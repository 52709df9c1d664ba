//! The items of Guava's collections, from their private fields.
//!
//! As in a capture, a multiset is a list with repeats, a multimap is a map to collections, and a table
//! is the map of its rows. A class that is not listed here, such as a view, has unknown items.

use super::collections::{CollectionDecoder, CollectionItems, CollectionView, entries, keys};
use super::records::HprofValue;

const PACKAGE: &str = "com.google.common.";

/// A multiset holds any count in constant room, but a list does not.
const LARGEST_MULTISET: usize = 1 << 24;

/// A class's name without the prefix that a library gives its private copy of Guava.
pub(super) fn unshaded(class: &str) -> &str {
    class.find(PACKAGE).map_or(class, |start| &class[start..])
}

pub(super) fn is_guava(class: &str) -> bool {
    class.contains(PACKAGE)
}

pub(super) fn decoder(class: &str) -> Option<CollectionDecoder> {
    Some(match unshaded(class).strip_prefix("com.google.common.collect.")? {
        "RegularImmutableList" => |view| filled(view, "array").map(CollectionItems::List),
        "RegularImmutableSet" => |view| filled(view, "elements").map(CollectionItems::Set),
        "SingletonImmutableList" => |view| Some(CollectionItems::List(vec![view.this.get("element")?])),
        "SingletonImmutableSet" => |view| Some(CollectionItems::Set(vec![view.this.get("element")?])),
        "RegularImmutableSortedSet" => |view| view.wrapped("elements").map(keys),
        "JdkBackedImmutableSet" => |view| view.wrapped("delegateList").map(keys),
        "RegularImmutableAsList" => |view| view.wrapped("delegateList"),
        "RegularImmutableMap" | "RegularImmutableBiMap" => regular_map,
        "JdkBackedImmutableMap" => |view| view.wrapped("delegateMap"),
        "JdkBackedImmutableBiMap" => |view| view.wrapped("forwardDelegate"),
        "SingletonImmutableBiMap" => |view| {
            Some(CollectionItems::Map(vec![[view.this.get("singleKey")?, view.this.get("singleValue")?]]))
        },
        "ImmutableSortedMap" => sorted_map,
        "HashBiMap" => |view| {
            entries(
                &view.chain(view.this.get("firstInKeyInsertionOrder")?, "nextInKeyInsertionOrder")?,
                "value",
            )
        },
        "ImmutableEnumSet"
        | "ImmutableEnumMap"
        | "AbstractBiMap"
        | "EvictingQueue"
        | "Maps$UnmodifiableBiMap"
        | "Synchronized$SynchronizedObject"
        | "Multimaps$UnmodifiableMultimap"
        | "Multisets$UnmodifiableMultiset"
        | "Tables$UnmodifiableTable" => |view| view.wrapped("delegate"),
        "AbstractMapBasedMultimap" | "ImmutableMultimap" => |view| view.wrapped("map"),
        "AbstractMapBasedMultimap$AsMap" => |view| view.wrapped("submap"),
        "LinkedHashMultimap$ValueSet" => value_set,
        "StandardTable" => |view| view.wrapped("backingMap"),
        "SparseImmutableTable" => |view| view.wrapped("rowMap"),
        "AbstractMapBasedMultiset" => |view| counted_keys(view, "backingMap"),
        "ConcurrentHashMultiset" => |view| counted_keys(view, "countMap"),
        "RegularImmutableMultiset" => |view| {
            let entry = |entry| {
                view.jvm.instance(entry).and_then(|entry| Some((entry.get("element")?, entry.int("count")?)))
            };
            repeated(view.array("entries")?.into_iter().map(entry))
        },
        _ => return None,
    })
}

/// The Android flavour leaves room at the end of an array, and has a `size`.
fn filled(view: CollectionView<'_>, field: &str) -> Option<Vec<HprofValue>> {
    let items = view.array(field)?;
    let len = view.this.int("size").map_or(Some(items.len()), |size| size.try_into().ok())?;
    items.get(..len).map(<[HprofValue]>::to_vec)
}

fn regular_map(view: CollectionView<'_>) -> Option<CollectionItems> {
    let nodes = view.array("entries")?.into_iter().map(|entry| view.jvm.instance(entry));
    entries(&nodes.collect::<Option<Vec<_>>>()?, "value")
}

fn sorted_map(view: CollectionView<'_>) -> Option<CollectionItems> {
    let (CollectionItems::Set(keys), CollectionItems::List(values)) =
        (view.wrapped("keySet")?, view.wrapped("valueList")?)
    else {
        return None;
    };
    Some(CollectionItems::Map(keys.into_iter().zip(values).map(Into::into).collect()))
}

/// The entries are a ring that comes back to the set itself.
fn value_set(view: CollectionView<'_>) -> Option<CollectionItems> {
    let size = usize::try_from(view.this.int("size")?)
        .ok()
        .filter(|&size| size <= view.jvm.records.index.count())?;
    let (mut link, mut values) = (view.this.get("firstEntry")?, Vec::new());
    while values.len() < size {
        let entry = view.jvm.instance(link)?;
        values.push(entry.get("value")?);
        link = entry.get("successorInValueSet")?;
    }
    Some(CollectionItems::Set(values))
}

fn counted_keys(view: CollectionView<'_>, field: &str) -> Option<CollectionItems> {
    let CollectionItems::Map(entries) = view.wrapped(field)? else { return None };
    repeated(entries.into_iter().map(|[item, count]| Some((item, view.jvm.instance(count)?.int("value")?))))
}

fn repeated(counted: impl Iterator<Item = Option<(HprofValue, i64)>>) -> Option<CollectionItems> {
    let mut items = Vec::new();
    for entry in counted {
        let (item, count) = entry?;
        let count = usize::try_from(count).ok().filter(|&count| count <= LARGEST_MULTISET - items.len())?;
        items.resize(items.len() + count, item);
    }
    Some(CollectionItems::List(items))
}
