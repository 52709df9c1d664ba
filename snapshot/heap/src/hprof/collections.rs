//! The items of the JDK's collections, from their private fields.
//!
//! A decoder gives `None` where the fields are not as it expects, or are linked in a circle. The
//! contents are then unknown, and never empty.

use super::guava;
use super::jvm::{Jvm, JvmInstance, JvmRole};
use super::records::HprofValue;

pub(super) enum CollectionItems {
    List(Vec<HprofValue>),
    Set(Vec<HprofValue>),
    Map(Vec<[HprofValue; 2]>),
}

pub(super) type CollectionDecoder = fn(CollectionView<'_>) -> Option<CollectionItems>;

/// How many views may wrap one another.
const MAX_WRAPPERS: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct CollectionView<'a> {
    pub jvm: &'a Jvm<'a>,
    pub this: JvmInstance<'a>,
    wrappers: usize,
}

pub(super) fn decode(
    jvm: &Jvm<'_>,
    this: JvmInstance<'_>,
    decoder: CollectionDecoder,
) -> Option<CollectionItems> {
    decoder(CollectionView { jvm, this, wrappers: 0 })
}

/// For a class, given with its superclasses.
pub(super) fn decoder(lineage: &[String]) -> Option<CollectionDecoder> {
    let unknown: CollectionDecoder = |_| None;
    let known = lineage.iter().find_map(|class| own_decoder(class).or_else(|| guava::decoder(class)));
    known.or_else(|| lineage.iter().any(|class| is_other_collection(class)).then_some(unknown))
}

fn own_decoder(class: &str) -> Option<CollectionDecoder> {
    Some(match class.strip_prefix("java.util.")? {
        "ArrayList" => |view| view.prefix("elementData", "size"),
        "Vector" => |view| view.prefix("elementData", "elementCount"),
        "PriorityQueue" | "concurrent.PriorityBlockingQueue" => |view| view.prefix("queue", "size"),
        "Arrays$ArrayList" => |view| view.array("a").map(CollectionItems::List),
        "concurrent.CopyOnWriteArrayList" => |view| view.array("array").map(CollectionItems::List),
        "ArrayDeque" => |view| view.ring("elements", "head"),
        "concurrent.ArrayBlockingQueue" => |view| view.ring("items", "takeIndex"),
        "LinkedList" | "concurrent.LinkedBlockingDeque" => {
            |view| view.linked_items("first").map(CollectionItems::List)
        }
        "concurrent.ConcurrentLinkedDeque" => |view| view.concurrent_deque(),
        "concurrent.atomic.AtomicIntegerArray"
        | "concurrent.atomic.AtomicLongArray"
        | "concurrent.atomic.AtomicReferenceArray" => |view| view.array("array").map(CollectionItems::List),
        "BitSet" => |view| view.bits(),
        "concurrent.ConcurrentLinkedQueue" | "concurrent.LinkedBlockingQueue" => {
            |view| view.linked_items("head").map(|items| CollectionItems::List(without_nulls(items)))
        }
        "HashMap" | "Hashtable" => |view| view.buckets("table", "value"),
        "concurrent.ConcurrentHashMap" => |view| view.buckets("table", "val"),
        "LinkedHashMap" => |view| entries(&view.chain(view.this.get("head")?, "after")?, "value"),
        "TreeMap" => |view| view.tree(),
        "concurrent.ConcurrentSkipListMap" => |view| view.skip_list(),
        "IdentityHashMap" | "ImmutableCollections$MapN" => |view| view.probed_table(),
        "EnumMap" => |view| view.enum_map(),
        "RegularEnumSet" => |view| view.enum_set(),
        "HashSet" => |view| view.wrapped("map").map(keys),
        "TreeSet" | "concurrent.ConcurrentSkipListSet" | "Collections$SetFromMap" => {
            |view| view.wrapped("m").map(keys)
        }
        "concurrent.ConcurrentHashMap$KeySetView" => |view| view.wrapped("map").map(keys),
        "concurrent.CopyOnWriteArraySet" => |view| view.wrapped("al").map(keys),
        "Collections$UnmodifiableCollection" | "Collections$SynchronizedCollection" => {
            |view| view.wrapped("c")
        }
        "Collections$UnmodifiableMap" | "Collections$SynchronizedMap" => |view| view.wrapped("m"),
        "Properties" => |view| view.wrapped("map"),
        "Collections$EmptyList" => |_| Some(CollectionItems::List(Vec::new())),
        "Collections$EmptySet" => |_| Some(CollectionItems::Set(Vec::new())),
        "Collections$EmptyMap" => |_| Some(CollectionItems::Map(Vec::new())),
        "Collections$SingletonList" => |view| Some(CollectionItems::List(vec![view.this.get("element")?])),
        "Collections$SingletonSet" => |view| Some(CollectionItems::Set(vec![view.this.get("element")?])),
        "Collections$SingletonMap" => {
            |view| Some(CollectionItems::Map(vec![[view.this.get("k")?, view.this.get("v")?]]))
        }
        "ImmutableCollections$Map1" => {
            |view| Some(CollectionItems::Map(vec![[view.this.get("k0")?, view.this.get("v0")?]]))
        }
        "ImmutableCollections$List12" => |view| view.one_or_two().map(CollectionItems::List),
        "ImmutableCollections$Set12" => |view| view.one_or_two().map(CollectionItems::Set),
        "ImmutableCollections$ListN" => |view| view.array("elements").map(CollectionItems::List),
        "ImmutableCollections$SetN" => {
            |view| view.array("elements").map(without_nulls).map(CollectionItems::Set)
        }
        _ => return None,
    })
}

/// A class that has items, or may have. HPROF records no interfaces, so only its name can tell.
fn is_other_collection(class: &str) -> bool {
    const ENDINGS: [&str; 10] =
        ["List", "Set", "Map", "Queue", "Deque", "Stack", "Collection", "Bag", "Multimap", "Multiset"];
    const LIBRARY_ENDINGS: [&str; 7] = ["Values", "View", "Table", "Array", "Seq", "Cache", "Iterable"];
    const LIBRARIES: [&str; 8] = [
        "java.util.",
        "com.google.common.",
        "com.github.benmanes.caffeine.",
        "io.vavr.collection.",
        "kotlin.collections.",
        "org.apache.commons.collections",
        "org.eclipse.collections.",
        "scala.collection.",
    ];
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| class.ends_with(ending));
    let is_librarys = LIBRARIES.iter().any(|package| guava::unshaded(class).starts_with(package));
    ends_with(&ENDINGS) || is_librarys && ends_with(&LIBRARY_ENDINGS)
}

fn without_nulls(mut items: Vec<HprofValue>) -> Vec<HprofValue> {
    items.retain(|&item| item != HprofValue::NULL);
    items
}

pub(super) fn keys(items: CollectionItems) -> CollectionItems {
    match items {
        CollectionItems::Map(entries) => CollectionItems::Set(entries.iter().map(|entry| entry[0]).collect()),
        CollectionItems::List(items) | CollectionItems::Set(items) => CollectionItems::Set(items),
    }
}

pub(super) fn entries(nodes: &[JvmInstance<'_>], value: &str) -> Option<CollectionItems> {
    nodes
        .iter()
        .map(|node| Some([node.get("key")?, node.get(value)?]))
        .collect::<Option<_>>()
        .map(CollectionItems::Map)
}

impl<'a> CollectionView<'a> {
    pub fn array(self, field: &str) -> Option<Vec<HprofValue>> {
        self.jvm.array(self.this.get(field)?)
    }

    fn prefix(self, array: &str, len: &str) -> Option<CollectionItems> {
        Some(CollectionItems::List(
            self.array(array)?.get(..usize::try_from(self.this.int(len)?).ok()?)?.to_vec(),
        ))
    }

    fn ring(self, array: &str, head: &str) -> Option<CollectionItems> {
        let items = self.array(array)?;
        let (last, first) = items.split_at_checked(usize::try_from(self.this.int(head)?).ok()?)?;
        Some(CollectionItems::List(without_nulls([first, last].concat())))
    }

    pub fn wrapped(self, field: &str) -> Option<CollectionItems> {
        let this = self.jvm.instance(self.this.get(field)?).filter(|_| self.wrappers < MAX_WRAPPERS)?;
        let JvmRole::Collection(decoder) = this.class.role else { return None };
        decoder(Self { this, wrappers: self.wrappers + 1, ..self })
    }

    /// More nodes than there are objects can only come from a circle.
    pub fn chain(self, mut link: HprofValue, next: &str) -> Option<Vec<JvmInstance<'a>>> {
        let mut nodes = Vec::new();
        while link != HprofValue::NULL {
            let node = self.jvm.instance(link).filter(|_| nodes.len() < self.jvm.records.index.count())?;
            link = node.get(next)?;
            nodes.push(node);
        }
        Some(nodes)
    }

    fn linked_items(self, first: &str) -> Option<Vec<HprofValue>> {
        self.chain(self.this.get(first)?, "next")?.iter().map(|node| node.get("item")).collect()
    }

    /// The `head` may lag behind the first node, which is then found through `prev`.
    fn concurrent_deque(self) -> Option<CollectionItems> {
        let head = self.this.get("head")?;
        let earlier = self.chain(self.jvm.instance(head)?.get("prev")?, "prev")?;
        let nodes = earlier.into_iter().rev().chain(self.chain(head, "next")?);
        Some(CollectionItems::List(without_nulls(nodes.map(|node| node.get("item")).collect::<Option<_>>()?)))
    }

    fn bits(self) -> Option<CollectionItems> {
        let mut members = Vec::new();
        for (word, first) in self.array("words")?.into_iter().zip((0..).step_by(64)) {
            let HprofValue::Int(word) = word else { return None };
            members
                .extend((0..64).filter(|bit| word >> bit & 1 == 1).map(|bit| HprofValue::Int(first + bit)));
        }
        Some(CollectionItems::Set(members))
    }

    fn buckets(self, table: &str, value: &str) -> Option<CollectionItems> {
        let buckets = if self.this.get(table)? == HprofValue::NULL { Vec::new() } else { self.array(table)? };
        let mut nodes = Vec::new();
        for bucket in without_nulls(buckets) {
            let head = self.jvm.instance(bucket)?;
            // A concurrent map that is being resized has some of its entries in another table.
            if head.get("nextTable").is_some() || nodes.len() > self.jvm.records.index.count() {
                return None;
            }
            nodes.extend(self.chain(head.get("first").unwrap_or(bucket), "next")?);
        }
        entries(&nodes, value)
    }

    fn tree(self) -> Option<CollectionItems> {
        let (mut link, mut above, mut entries) = (self.this.get("root")?, Vec::new(), Vec::new());
        while above.len() + entries.len() <= self.jvm.records.index.count() {
            if link != HprofValue::NULL {
                let node = self.jvm.instance(link)?;
                link = node.get("left")?;
                above.push(node);
            } else if let Some(node) = above.pop() {
                entries.push([node.get("key")?, node.get("value")?]);
                link = node.get("right")?;
            } else {
                return Some(CollectionItems::Map(entries));
            }
        }
        None
    }

    /// The first node, markers and deleted nodes have no value.
    fn skip_list(self) -> Option<CollectionItems> {
        let head = self.this.get("head")?;
        let first = if head == HprofValue::NULL { head } else { self.jvm.instance(head)?.get("node")? };
        let mut nodes = self.chain(first, "next")?;
        nodes.retain(|node| node.get("val") != Some(HprofValue::NULL));
        entries(&nodes, "val")
    }

    fn probed_table(self) -> Option<CollectionItems> {
        let table = self.array("table")?;
        let filled = table.as_chunks().0.iter().filter(|[key, _]| *key != HprofValue::NULL);
        Some(CollectionItems::Map(filled.map(|&[key, value]| [self.unmask(key), value]).collect()))
    }

    fn enum_map(self) -> Option<CollectionItems> {
        let filled = self
            .array("keyUniverse")?
            .into_iter()
            .zip(self.array("vals")?)
            .filter(|entry| entry.1 != HprofValue::NULL);
        Some(CollectionItems::Map(filled.map(|(key, value)| [key, self.unmask(value)]).collect()))
    }

    fn enum_set(self) -> Option<CollectionItems> {
        let bits = self.this.int("elements")?;
        let members = self.array("universe")?.into_iter().zip(0..64).filter(|(_, bit)| bits >> bit & 1 == 1);
        Some(CollectionItems::Set(members.map(|(member, _)| member).collect()))
    }

    /// A missing second item is null or a bare object, by the JDK's version.
    fn one_or_two(self) -> Option<Vec<HprofValue>> {
        let second = self.this.get("e1")?;
        let is_missing =
            second == HprofValue::NULL || self.is_static(second, "java.util.ImmutableCollections", "EMPTY");
        Some([self.this.get("e0")?].into_iter().chain((!is_missing).then_some(second)).collect())
    }

    /// Two maps store a marker in place of null.
    fn unmask(self, value: HprofValue) -> HprofValue {
        let is_marker = self.is_static(value, "java.util.IdentityHashMap", "NULL_KEY")
            || self.is_static(value, "java.util.EnumMap", "NULL");
        if is_marker { HprofValue::NULL } else { value }
    }

    fn is_static(self, value: HprofValue, class: &str, name: &str) -> bool {
        self.jvm
            .class_named(class)
            .is_some_and(|class| class.statics.iter().any(|held| held.1 == value && held.0 == name))
    }
}
