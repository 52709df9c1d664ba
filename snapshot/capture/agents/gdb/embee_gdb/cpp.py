"""The containers, strings and smart pointers of libstdc++."""

import re
from collections.abc import Callable, Iterator

import gdb

from . import containers, layout, scalars
from .decoders import Decoders
from .graph import Decoder, Kind, read, unknown
from .layout import Member, find
from .memory import UNKNOWN, Memory, UnreadableError

_STANDARD = re.compile(r"std::(?:__\w+::)?(\w+)")
# Collections whose content is not read. It is unknown, so that none passes for a single item.
_UNREAD = re.compile(
    r"std::(__\w+::)?(bitset|valarray|flat_\w+|inplace_vector|mdspan|ranges::\w+_view)"
    r"|(absl|boost|folly|llvm|phmap|tsl|ankerl|robin_hood|tbb|eastl|__gnu_cxx|__gnu_pbds)::(\w+::)*"
    r"\w*(?i:map|set|vector|list|deque|queue|stack|array|buffer|table|tree|span|container)"
    r"|Q(List|Vector|Map|MultiMap|Hash|MultiHash|Set|Queue|Stack|VarLengthArray)"
)
_DEQUE_BLOCK = 512

_Builder = Callable[[Decoders, gdb.Type], Decoder | Kind]


def library(decoders: Decoders, record: gdb.Type) -> Decoder | Kind | None:
    """How a library's type is dumped; nothing for any other."""
    name = layout.without_arguments(record.name or "")
    match = _STANDARD.fullmatch(name)
    build = _BUILDERS.get(match[1]) if match else None
    if build:
        return build(decoders, record)
    return containers.with_fields(decoders, record, None) if _UNREAD.fullmatch(name) else None


def _view(build: _Builder) -> _Builder:
    """A view does not own what it shows."""

    def build_view(decoders: Decoders, record: gdb.Type) -> Decoder | Kind:
        built, graph = build(decoders, record), decoders.graph
        pointer = layout.first_pointer(record).offset
        decode = (built.content or unknown) if isinstance(built, Kind) else built

        def noted(address: int) -> str:
            graph.trail.borrowed_values.append(graph.memory.word(address + pointer))
            return decode(address)

        if not isinstance(built, Kind):
            return noted
        built.content = noted
        return built

    return build_view


def _span(decoders: Decoders, record: gdb.Type) -> Decoder | Kind:
    """A span with a fixed extent stores no length: that is its second template argument."""
    if any(name == "_M_extent_value" for name, _ in layout.members(record)):
        return _counted("_M_ptr", "_M_extent_value")(decoders, record)
    word, element = decoders.memory.word, record.template_argument(0)
    start, length = find(record, "_M_ptr").offset, int(record.template_argument(1))  # type: ignore[call-overload]
    if scalars.is_text(element):
        return lambda address: decoders.text(word(address + start), length)
    return containers.sequence(
        decoders,
        record,
        element,
        lambda at: decoders.spread(word(at + start), length, element.sizeof),
    )


def _counted(pointer: str, length: str) -> _Builder:
    """Strings and views: a pointer and a number of items."""

    def build(decoders: Decoders, record: gdb.Type) -> Decoder | Kind:
        start, size = find(record, pointer).offset, find(record, length).offset
        word, element = decoders.memory.word, record.template_argument(0)
        if scalars.is_text(element):
            return lambda address: decoders.text(word(address + start), word(address + size))
        return containers.sequence(
            decoders,
            record,
            element,
            lambda at: decoders.spread(word(at + start), word(at + size), element.sizeof),
        )

    return build


def _vector(decoders: Decoders, record: gdb.Type) -> Kind:
    word, element = decoders.memory.word, record.template_argument(0)
    start, finish = find(record, "_M_start").offset, find(record, "_M_finish").offset
    if layout.bare(element).code == gdb.TYPE_CODE_BOOL:
        return _bit_vector(decoders.memory, record, start, finish)

    def places(address: int) -> Iterator[int]:
        first, size = word(address + start), element.sizeof
        yield from decoders.spread(first, (word(address + finish) - first) // size, size)

    return containers.sequence(decoders, record, element, places)


def _bit_vector(memory: Memory, record: gdb.Type, start: int, finish: int) -> Kind:
    spare = find(record, "_M_finish", "_M_offset").offset

    def content(address: int) -> str:
        first = memory.word(address + start)
        count = (memory.word(address + finish) - first) * 8 + memory.integer(address + spare, 4)
        data = memory.read(first, (count + 7) // 8) if count else b""
        bits = ("true" if data[index // 8] >> index % 8 & 1 else "false" for index in range(count))
        return f"[{','.join(bits)}]"

    kind = Kind(str(record.name))
    kind.content = content
    return kind


def _deque(decoders: Decoders, record: gdb.Type) -> Kind:
    memory, element = decoders.memory, record.template_argument(0)
    size = element.sizeof
    block_size = max(_DEQUE_BLOCK // size, 1) * size
    offsets = [
        find(record, end, part).offset
        for end in ("_M_start", "_M_finish")
        for part in ("_M_node", "_M_cur")
    ]

    def places(address: int) -> Iterator[int]:
        first_block, first, last_block, end = (memory.word(address + at) for at in offsets)
        for block in range(first_block, last_block + 1, memory.word_size):
            start = memory.word(block)
            stop = end if block == last_block else start + block_size
            yield from range(first if block == first_block else start, stop, size)

    return containers.sequence(decoders, record, element, places)


def _payloads(
    decoders: Decoders, element: gdb.Type, links: int, nodes: containers.Places
) -> containers.Places:
    """The items of nodes that start with so many words of links."""
    offset = layout.aligned(links * decoders.memory.word_size, element.alignof)
    item = decoders.lazily(element)

    def places(address: int) -> Iterator[int]:
        for node in nodes(address):
            decoders.graph.nodes[node] = (item, node + offset)
            yield node + offset

    return places


def _list(decoders: Decoders, record: gdb.Type) -> Kind:
    word, element = decoders.memory.word, record.template_argument(0)
    head = find(record, "_M_node").offset
    places = _payloads(
        decoders, element, 2, lambda at: containers.chain(word(at + head), word, at + head)
    )
    return containers.sequence(decoders, record, element, places)


def _forward_list(decoders: Decoders, record: gdb.Type) -> Kind:
    word, element = decoders.memory.word, record.template_argument(0)
    head = find(record, "_M_head").offset
    places = _payloads(decoders, element, 1, lambda at: containers.chain(word(at + head), word))
    return containers.sequence(decoders, record, element, places)


def _tree(decoders: Decoders, record: gdb.Type) -> Kind:
    memory, element = decoders.memory, find(record, "_M_t").type.template_argument(1)
    header = find(record, "_M_header")
    root, left, right = (
        find(header.type, link).offset for link in ("_M_parent", "_M_left", "_M_right")
    )

    def in_order(address: int) -> Iterator[int]:
        path: list[int] = []
        seen, node = set(), memory.word(address + header.offset + root)
        while node or path:
            if node in seen:
                raise UnreadableError(node)
            if node:
                seen.add(node)
                path.append(node)
                node = memory.word(node + left)
            else:
                yield path[-1]
                node = memory.word(path.pop() + right)

    return _associative(decoders, record, element, _payloads(decoders, element, 4, in_order))


def _hash_table(decoders: Decoders, record: gdb.Type) -> Kind:
    word, element = decoders.memory.word, find(record, "_M_h").type.template_argument(1)
    head = find(record, "_M_before_begin").offset
    places = _payloads(decoders, element, 1, lambda at: containers.chain(word(at + head), word))
    return _associative(decoders, record, element, places)


def _associative(
    decoders: Decoders, record: gdb.Type, element: gdb.Type, places: containers.Places
) -> Kind:
    name = layout.without_arguments(record.name or "")
    if name.endswith("map"):
        key, value = find(element, "first"), find(element, "second")
        return containers.map_of_pairs(decoders, record, key, value, places)
    build = containers.sequence if name.endswith("multiset") else containers.set_of
    return build(decoders, record, element, places)


def _iterator(decoders: Decoders, _record: gdb.Type) -> Decoder:
    """An iterator stands for its item. At `end()`, or outside the dump, it has no known one."""
    graph = decoders.graph

    def decode(address: int) -> str:
        node = graph.memory.word(address)
        if not node:
            return "null"
        graph.trail.borrowed_values.append(node)
        return graph.defer(lambda: read(*graph.nodes[node]) if node in graph.nodes else UNKNOWN)

    return decode


def _unique_ptr(decoders: Decoders, record: gdb.Type) -> Decoder:
    if record.template_argument(0).code == gdb.TYPE_CODE_ARRAY:
        return lambda _: UNKNOWN
    # A deleter that is a function pointer is stored before the object's pointer.
    pointer = _tuple_members(find(record, "_M_t").type)[0]
    follow = decoders.pointers.transparent(record.template_argument(0), owns=True)
    return lambda address: follow(address + pointer.offset)


def _shared_ptr(decoders: Decoders, record: gdb.Type) -> Decoder:
    if record.template_argument(0).code == gdb.TYPE_CODE_ARRAY:
        return lambda _: UNKNOWN
    memory, follow = decoders.memory, decoders.pointers.shared(record.template_argument(0))
    pointer, counts = find(record, "_M_ptr").offset, find(record, "_M_pi").offset
    return lambda at: follow(memory.word(at + pointer), memory.word(at + counts) + memory.word_size)


def _weak_ptr(decoders: Decoders, record: gdb.Type) -> Decoder:
    memory, counts, follow = decoders.memory, find(record, "_M_pi"), _shared_ptr(decoders, record)

    def decode(address: int) -> str:
        block = memory.word(address + counts.offset)
        if block:
            decoders.graph.trail.borrowed_values.append(block)
        # The count of owners follows the control block's virtual table.
        return follow(address) if block and memory.integer(block + memory.word_size, 4) else "null"

    return decode


def _optional(decoders: Decoders, record: gdb.Type) -> Decoder:
    engaged, value = find(record, "_M_engaged").offset, decoders.of(record.template_argument(0))
    return lambda at: value(at) if decoders.memory.integer(at + engaged, 1) else "null"


def _variant(decoders: Decoders, record: gdb.Type) -> Decoder:
    index = find(record, "_M_index")
    choices = [
        member.type.template_argument(0)
        for name, member in layout.members(find(record, "_M_u").type)
        if name == "_M_first" and member.offset == 0
    ]
    values = [None if kind.name == "std::monostate" else decoders.of(kind) for kind in choices]

    def decode(address: int) -> str:
        chosen = decoders.memory.integer(address + index.offset, index.type.sizeof)
        value = values[chosen] if chosen < len(values) else None
        return value(address) if value else "null"

    return decode


def _tuple_members(record: gdb.Type) -> list[Member]:
    found: dict[int, Member] = {}
    for name, member in layout.members(record):
        if match := re.match(r"std::_Head_base<(\d+)", name):
            found.setdefault(int(match[1]), Member(member.offset, member.type.template_argument(1)))
    return [found[index] for index in sorted(found)]


def _wrapper(member: str) -> Callable[[Decoders, gdb.Type], Decoder]:
    return lambda decoders, record: decoders.inner(find(record, member))


_BUILDERS: dict[str, _Builder] = {
    "basic_string": _counted("_M_p", "_M_string_length"),
    "basic_string_view": _view(_counted("_M_str", "_M_len")),
    "span": _view(_span),
    "initializer_list": _view(_counted("_M_array", "_M_len")),
    "vector": _vector,
    "deque": _deque,
    "list": _list,
    "forward_list": _forward_list,
    **dict.fromkeys(("map", "multimap", "set", "multiset"), _tree),
    **{f"unordered_{name}": _hash_table for name in ("map", "multimap", "set", "multiset")},
    **dict.fromkeys(("_List_iterator", "_List_const_iterator"), _iterator),
    **dict.fromkeys(("_Rb_tree_iterator", "_Rb_tree_const_iterator"), _iterator),
    **dict.fromkeys(("stack", "queue", "priority_queue"), _wrapper("c")),
    "array": _wrapper("_M_elems"),
    "reference_wrapper": lambda of, record: of.pointers.transparent(record.template_argument(0)),
    "atomic": lambda of, record: of.of(record.template_argument(0)),
    "unique_ptr": _unique_ptr,
    "shared_ptr": _shared_ptr,
    "weak_ptr": _weak_ptr,
    "optional": _optional,
    "variant": _variant,
    "pair": lambda of, record: of.tuple_of([find(record, "first"), find(record, "second")]),
    "tuple": lambda of, record: of.tuple_of(_tuple_members(record)),
    # Its one member points back at the object itself.
    "enable_shared_from_this": lambda _of, _record: lambda _: UNKNOWN,
}
