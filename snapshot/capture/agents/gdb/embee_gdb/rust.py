"""Rust's enums, tuples, wide pointers, cells and counted pointers. Wrappers are seen through."""

import re
from collections.abc import Callable

import gdb
from embee_agent.scalars import quote

from . import containers, layout, rust_collections
from .decoders import Decoders
from .graph import Decoder, Kind, unknown
from .layout import Member, find
from .memory import UNKNOWN, value_at

_STANDARD = re.compile(r"(?:core|alloc|std)::(?:\w+::)*(\w+)")
_TEXT = re.compile(
    r"(&|&mut |\*\w+ )?(alloc::\w+::\w+<)?(str|std::path::Path|[\w:]+::OsStr)($|[,>])"
)
_WRAPPERS = re.compile(
    r"Cell|RefCell|UnsafeCell|OnceCell|Mutex|RwLock|ManuallyDrop|MaybeDangling|NonNull|Unique|Pin"
    r"|Wrapping|Saturating|NonZero\w*|Atomic\w+|Ref|RefMut|MutexGuard|PathBuf|OsString"
)
_COUNTED = re.compile(r"\*\w+ alloc::\w+::(Rc|Arc)(Inner|Box)<")
_WRAPPED = ("value", "data", "pointer", "__pointer", "lock", "v", "p", "__0", "inner")
# The values that mark an enum's other variants lie outside this range, where pointers lie.
_ADDRESSES = range(1 << 12, 1 << 62)


def library(decoders: Decoders, record: gdb.Type) -> Decoder | Kind | None:
    """How one of the language's or the standard library's types is dumped."""
    name = record.name or ""
    if variants(record):
        return _enum(decoders, record)
    if name.startswith("("):
        return decoders.tuple_of([find(record, field.name) for field in layout.fields(record)])
    if is_wide(record):
        return _wide(decoders, record)
    match = _STANDARD.fullmatch(layout.without_arguments(name))
    if not match:
        return rust_collections.of_crate(decoders, record)
    if _WRAPPERS.fullmatch(match[1]):
        return _wrapper(decoders, record)
    build = _BUILDERS.get(match[1]) or rust_collections.BUILDERS.get(match[1])
    return build(decoders, record) if build else None


def variants(record: gdb.Type) -> list[tuple[str, gdb.Type]]:
    """The variants of an enum that carries data; none for any other type."""
    named = [(field.name, field.type) for field in layout.fields(record) if not field.artificial]
    return named if all(kind.name == f"{record.name}::{name}" for name, kind in named) else []


def is_wide(record: gdb.Type) -> bool:
    """Whether a type is a pointer together with a length or a table of methods."""
    names = [field.name for field in layout.fields(record)]
    is_pointer = (record.name or "").startswith(("&", "*", "alloc::boxed::Box<"))
    return is_pointer and names in (["data_ptr", "length"], ["pointer", "vtable"])


def _enum(decoders: Decoders, record: gdb.Type) -> Decoder:
    choices = {name: _variant(decoders, record, name, kind) for name, kind in variants(record)}
    tag = next((field for field in layout.fields(record) if field.artificial), None)
    if tag is None:
        return next(iter(choices.values()))
    offset, size = tag.bitpos // 8, tag.type.sizeof
    is_niche = any(
        0 <= offset - field.bitpos // 8 < field.type.sizeof
        for _, kind in variants(record)
        for field in layout.fields(kind)
    )
    by_tag: dict[int, Decoder] = {}
    is_option = (record.name or "").startswith("core::option::Option<")
    if is_option and record.sizeof == size and not layout.is_plain_data(record):
        # gdb cannot be asked about a value that was in a register, and a null pointer is `None`.
        by_tag = {0: choices["None"], _ADDRESSES.start: choices["Some"]}

    def decode(address: int) -> str:
        bits = decoders.memory.integer(address + offset, size)
        if is_niche and size == decoders.memory.word_size and bits in _ADDRESSES:
            bits = _ADDRESSES.start
        if bits not in by_tag:
            # Only gdb knows which tag means which variant.
            try:
                active = variants(value_at(address, record).type)
            except (gdb.error, OverflowError):
                return UNKNOWN
            by_tag[bits] = choices[active[0][0]] if len(active) == 1 else unknown
        return by_tag[bits](address)

    return decode


def _variant(decoders: Decoders, enum: gdb.Type, name: str, variant: gdb.Type) -> Decoder:
    is_wrapper = (enum.name or "").startswith(("core::option::Option<", "alloc::borrow::Cow<"))
    if not layout.fields(variant):
        text = "null" if is_wrapper else f'{{"enum":{quote(name)}}}'
        return lambda _: text
    if is_wrapper:
        return decoders.inner(find(variant, "__0"))
    kind = decoders.plain(str(variant.name), variant, [str(enum.name)])
    return decoders.graph.referrer(kind)


def _wrapper(decoders: Decoders, record: gdb.Type) -> Decoder:
    if (record.name or "").endswith("::AtomicBool"):
        return lambda address: "true" if decoders.memory.integer(address, 1) else "false"
    if (record.name or "").endswith("::OsString"):
        return rust_collections.string(decoders, record)
    names = [field.name for field in layout.fields(record)]
    return decoders.inner(find(record, next((name for name in _WRAPPED if name in names), "?")))


def _tail(target: gdb.Type) -> tuple[list[int], gdb.Type]:
    """The offsets that lead through library wrappers to an unsized value, and its type."""
    offsets = []
    while re.match(r"(core|alloc|std)::.*(Inner|Box|Cell|Mutex|RwLock)<", target.name or ""):
        last = layout.fields(target)[-1]
        offsets.append(last.bitpos // 8)
        target = last.type
    return offsets, target


def _wide(decoders: Decoders, record: gdb.Type) -> Decoder | Kind:
    memory, pointer = decoders.memory, layout.first_pointer(record)
    target = pointer.type.target()
    is_counted = _COUNTED.match(record.name or "")
    if layout.fields(record)[1].name == "vtable":
        return _trait_object(decoders, record, _tail(target)[0])
    element = layout.fields(target)[-1].type if is_counted else target
    skip = layout.aligned(2 * memory.word_size, element.alignof) if is_counted else 0

    is_borrowed = not is_counted and not (record.name or "").startswith("alloc::boxed::Box<")

    def extent(address: int) -> tuple[int, int]:
        if is_borrowed:
            decoders.graph.trail.borrowed_values.append(memory.word(address))
        return memory.word(address) + skip, memory.word(address + memory.word_size)

    if _TEXT.match(record.name or ""):
        return lambda address: decoders.text(*extent(address))
    return containers.sequence(
        decoders, record, element, lambda at: decoders.spread(*extent(at), element.sizeof)
    )


def _trait_object(decoders: Decoders, record: gdb.Type, offsets: list[int]) -> Decoder:
    memory = decoders.memory
    by_table: dict[int, tuple[int, Decoder]] = {}

    def learn(address: int, table: int) -> tuple[int, Decoder]:
        gdb.set_convenience_variable(
            "embee_object", gdb.Value(memory.read(address, record.sizeof), record)
        )
        try:
            concrete = gdb.parse_and_eval("*$embee_object").type
        except gdb.error:
            return 0, unknown
        # A table starts with the destructor, the size and the alignment.
        alignment = memory.word(table + 2 * memory.word_size)
        skip = sum(layout.aligned(offset, alignment) for offset in offsets)
        return skip, decoders.pointers.follower(concrete, owns=(record.name or "")[0] not in "&*")

    def decode(address: int) -> str:
        table = memory.word(address + memory.word_size)
        if table not in by_table:
            by_table[table] = learn(address, table)
        skip, follow = by_table[table]
        if offsets and _COUNTED.match(record.name or ""):
            decoders.graph.trail.counts[memory.word(address) + skip] = memory.word(address)
        return follow(memory.word(address) + skip)

    return decode


def _counted(decoders: Decoders, record: gdb.Type) -> Decoder:
    """`Rc`, `Arc` and their `Weak`s: a block of two counts and the value."""
    memory, pointer = decoders.memory, find(record, "ptr", "pointer")
    nowhere = (1 << 8 * memory.word_size) - 1
    if is_wide(pointer.type):
        whole = decoders.inner(pointer)
    else:
        last = layout.fields(pointer.type.target())[-1]
        value = Member(last.bitpos // 8, last.type)
        follow = decoders.pointers.shared(value.type)

        def whole(address: int) -> str:
            block = memory.word(address + pointer.offset)
            return follow(block + value.offset, block)

    is_weak = layout.without_arguments(record.name or "").endswith("::Weak")

    def decode(address: int) -> str:
        block = memory.word(address + pointer.offset)
        if is_weak and block != nowhere:
            decoders.graph.trail.borrowed_values.append(block)
        return whole(address) if block != nowhere and memory.word(block) else "null"

    return decode


_BUILDERS: dict[str, Callable[[Decoders, gdb.Type], Decoder | Kind]] = {
    **dict.fromkeys(("Rc", "Arc", "Weak"), _counted),
    # From Rust 1.96, an atomic holds its value in a wrapper that only aligns it.
    "Atomic": lambda decoders, record: decoders.of(record.template_argument(0)),
    "MaybeUninit": lambda _decoders, _record: unknown,
}
