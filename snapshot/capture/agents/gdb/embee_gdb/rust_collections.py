"""The collections of Rust's standard library, and of some crates."""

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator

import gdb

from . import containers, layout
from .decoders import Decoders
from .graph import Decoder, Kind
from .layout import find
from .memory import UnreadableError

_BTREE_CAPACITY = 11
_BTREE_TALLEST = 64
_EMPTY_BUCKET = 0x80
# Collections whose content is not read. It is unknown, so that none passes for a single item.
_UNREAD = re.compile(
    r"(hashbrown|indexmap|smallvec|arrayvec|tinyvec|thin_vec|heapless|im|im_rc|imbl|rpds|dashmap"
    r"|slab|slotmap|bitvec|bit_set|bit_vec|fixedbitset|roaring|linked_hash_map|hashlink|bytes"
    r"|crossbeam_\w+|ndarray|vec_map|multimap|bimap|priority_queue|generational_arena)::(\w+::)*"
    r"(\w*(Map|Set|Vec|Vector|List|Deque|Queue|Slab|Arena|Bitmap)|HashTable|ArrayBase|Bytes(Mut)?)"
)


def string(decoders: Decoders, record: gdb.Type) -> Decoder:
    """Any type that holds text in a `Vec<u8>`."""
    word, start, length = decoders.memory.word, _buffer(record), find(record, "len").offset
    return lambda address: decoders.text(word(address + start), word(address + length))


def _buffer(record: gdb.Type) -> int:
    return find(record, "buf", "pointer", "pointer").offset


def _vec(decoders: Decoders, record: gdb.Type) -> Kind:
    word, start, length = decoders.memory.word, _buffer(record), find(record, "len").offset
    element = record.template_argument(0)
    return containers.sequence(
        decoders,
        record,
        element,
        lambda at: decoders.spread(word(at + start), word(at + length), element.sizeof),
    )


def _deque(decoders: Decoders, record: gdb.Type) -> Kind:
    element = record.template_argument(0)
    offsets = [_buffer(record), *(find(record, name).offset for name in ("head", "len", "cap"))]

    def places(address: int) -> Iterator[int]:
        start, head, length, capacity = (decoders.memory.word(address + at) for at in offsets)
        size = element.sizeof
        front = min(length, capacity - head) if size else length
        yield from decoders.spread(start + head * size, front, size)
        yield from decoders.spread(start, length - front, size)

    return containers.sequence(decoders, record, element, places)


def _linked_list(decoders: Decoders, record: gdb.Type) -> Kind:
    word, head = decoders.memory.word, find(record, "head")
    node = layout.first_pointer(head.type).type.target()
    following, element = find(node, "next").offset, find(node, "element")

    def places(address: int) -> Iterator[int]:
        for at in containers.chain(word(address + head.offset), lambda at: word(at + following)):
            yield at + element.offset

    return containers.sequence(decoders, record, element.type, places)


def _hash_table(decoders: Decoders, record: gdb.Type) -> Kind:
    """Entries lie below the control bytes, the first one highest."""
    memory, entry = decoders.memory, find(record, "table").type.template_argument(0)
    # Before version 0.8, hashbrown kept them in an array of their own, the first one lowest.
    is_old = any(field.name == "data" for field in layout.fields(find(record, "table").type))
    data = find(record, "table", "data").offset if is_old else None
    control, mask = find(record, "ctrl").offset, find(record, "bucket_mask").offset
    key, value = (layout.Member(f.bitpos // 8, f.type) for f in layout.fields(entry))

    def places(address: int) -> Iterator[int]:
        start = memory.word(address + control)
        for index, tag in enumerate(memory.read(start, memory.word(address + mask) + 1)):
            if tag < _EMPTY_BUCKET and data is None:
                yield start - (index + 1) * entry.sizeof
            elif tag < _EMPTY_BUCKET and data is not None:
                yield memory.word(address + data) + index * entry.sizeof

    if layout.without_arguments(record.name or "").endswith("Set"):
        return containers.set_of(decoders, record, key.type, places)
    return containers.map_of_pairs(decoders, record, key, value, places)


def _btree(decoders: Decoders, record: gdb.Type) -> Kind:
    memory, root = decoders.memory, find(record, "root", "node")
    leaf, height = layout.first_pointer(root.type).type.target(), find(record, "height").offset
    key, value = leaf.template_argument(0), leaf.template_argument(1)
    keys, values, length = (find(leaf, name).offset for name in ("keys", "vals", "len"))
    edges = layout.aligned(leaf.sizeof, memory.word_size)

    def entries(node: int, levels: int) -> Iterator[tuple[int, int]]:
        count = memory.integer(node + length, 2)
        if count > _BTREE_CAPACITY or levels > _BTREE_TALLEST:
            raise UnreadableError(node)
        for index in range(count + 1):
            if levels:
                yield from entries(memory.word(node + edges + index * memory.word_size), levels - 1)
            if index < count:
                yield node + keys + index * key.sizeof, node + values + index * value.sizeof

    def places(address: int) -> Iterator[tuple[int, int]]:
        if node := memory.word(address + root.offset):
            yield from entries(node, memory.word(address + height))

    if layout.without_arguments(record.name or "").endswith("Set"):
        return containers.set_of(decoders, record, key, lambda at: (pair[0] for pair in places(at)))
    return containers.map_of(decoders, record, (key, value), places)


def _index_map(decoders: Decoders, record: gdb.Type) -> Kind:
    word, entries = decoders.memory.word, find(record, "entries")
    start = entries.offset + _buffer(entries.type)
    length, bucket = find(record, "entries", "len").offset, entries.type.template_argument(0)
    key, value = find(bucket, "key"), find(bucket, "value")

    def places(address: int) -> Iterable[int]:
        return decoders.spread(word(address + start), word(address + length), bucket.sizeof)

    if layout.without_arguments(record.name or "").endswith("Set"):
        return containers.set_of(
            decoders, record, key.type, lambda at: (place + key.offset for place in places(at))
        )
    return containers.map_of_pairs(decoders, record, key, value, places)


def _small_vec(decoders: Decoders, record: gdb.Type) -> Kind:
    """Up to the room that it has inline, `capacity` is the length."""
    word, array = decoders.memory.word, record.template_argument(0)
    element, room = array.target(), array.range()[1] + 1
    capacity, data = find(record, "capacity").offset, find(record, "data")
    if data.type.code == gdb.TYPE_CODE_UNION:
        paths = [("inline",), ("heap", "__0"), ("heap", "__1")]
    else:
        paths = [("Inline", "__0"), ("Heap", "ptr"), ("Heap", "len")]
    inline, start, length = (data.offset + find(data.type, *path).offset for path in paths)

    def places(at: int) -> Iterable[int]:
        if word(at + capacity) <= room:
            return decoders.spread(at + inline, word(at + capacity), element.sizeof)
        return decoders.spread(word(at + start), word(at + length), element.sizeof)

    return containers.sequence(decoders, record, element, places)


def of_crate(decoders: Decoders, record: gdb.Type) -> Kind | None:
    """How a collection of a well-known crate is dumped; nothing for any other type."""
    name = layout.without_arguments(record.name or "")
    if not _UNREAD.fullmatch(name):
        return None
    content, build = None, _CRATES.get((name.partition("::")[0], name.rpartition("::")[2]))
    # In a version whose insides are not the known ones, the content is unknown.
    with contextlib.suppress(LookupError, RuntimeError, ValueError):
        content = build(decoders, record) if build else None
    return containers.with_fields(decoders, record, content)


_CRATES = {
    **dict.fromkeys((("hashbrown", "HashMap"), ("hashbrown", "HashSet")), _hash_table),
    **dict.fromkeys((("indexmap", "IndexMap"), ("indexmap", "IndexSet")), _index_map),
    ("smallvec", "SmallVec"): _small_vec,
}

BUILDERS: dict[str, Callable[[Decoders, gdb.Type], Decoder | Kind]] = {
    "String": string,
    "Vec": _vec,
    "BinaryHeap": _vec,
    "VecDeque": _deque,
    "LinkedList": _linked_list,
    **dict.fromkeys(("HashMap", "HashSet"), _hash_table),
    **dict.fromkeys(("BTreeMap", "BTreeSet"), _btree),
}
