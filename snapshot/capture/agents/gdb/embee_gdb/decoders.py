"""Compiles each type, once, into a function from an address to JSON text.

Structs and containers are queued as objects, so decoders nest only as deep as types do.
"""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import gdb
from embee_agent.scalars import quote

from . import layout, lengths, poison, readings, scalars
from .getters import Getters
from .graph import Decoder, Graph, Kind, string_text, unknown
from .memory import UNKNOWN, UnreadableError, invalid
from .pointers import Pointers

# Knows a language's own types: gives a decoder for a value, a kind for an object, or nothing.
Library = Callable[["Decoders", gdb.Type], Decoder | Kind | None]

# Past these the walk would take in the runtime. They are dumped with no fields.
_OPAQUE = re.compile(
    r"_IO_FILE|__dirstream|pthread_\w+_t|sem_t|std::(thread|fs|io|net|process)(::.*)?"
    r"|std::(jthread|\w*mutex|condition_variable|function|(__cxx11::)?basic_\w*stream)"
)
_NON_NULL = re.compile(r"(core::option::Option<)?core::ptr::non_null::NonNull<")
_STRING = re.compile(r"std::(__cxx11::)?basic_string(_view)?|alloc::string::String|&str")
_MOST_EMPTY_ITEMS = 1 << 20


class Decoders:
    """The compiled types of one language."""

    def __init__(
        self, graph: Graph, library: Library, request: Mapping[str, Any], rust: bool
    ) -> None:
        self.graph = graph
        self.memory = graph.memory
        self.pointers = Pointers(self)
        self._library = library
        self._getters = Getters(self, request["calls"])
        self._lengths = request["lengths"]
        self._redact: bool = request["redact"]
        self.rust = rust
        self._records: dict[object, Decoder | Kind] = {}

    def of(self, declared: gdb.Type) -> Decoder:
        """Reads a value of any type."""
        kind = layout.bare(declared)
        if scalars.is_scalar(kind):
            return scalars.decoder(self.memory, kind, self.rust)
        if kind.code == gdb.TYPE_CODE_PTR and not self.rust:
            return self.pointers.raw(_target(declared))
        if kind.code in (gdb.TYPE_CODE_PTR, *layout.REFERENCES):
            if _is_raw(kind) and self.hides(_target(declared)):
                return unknown
            is_box = (kind.name or "").startswith("alloc::boxed::Box<")
            return self.pointers.transparent(_target(declared), owns=is_box)
        if kind.code == gdb.TYPE_CODE_ARRAY:
            return self._array(kind)
        if kind.code not in layout.RECORDS:
            return unknown
        record = self.record(declared)
        return self.graph.referrer(record) if isinstance(record, Kind) else record

    def hides(self, element: gdb.Type) -> bool:
        """Whether `--redact` leaves out the arrays of a type."""
        return self._redact and scalars.is_byte_or_character(element)

    def note_movable(self, kind: gdb.Type) -> None:
        """Values of a type can change places, so the address of one may not identify it."""
        self.graph.movable.update(map(layout.label, layout.records_within(kind)))

    def lazily(self, declared: gdb.Type) -> Decoder:
        """Like `of`, but compiled on first use: a type may lead back to itself."""
        compiled = functools.cache(lambda: self.of(declared))
        return lambda address: compiled()(address)

    def record(self, declared: gdb.Type) -> Decoder | Kind:
        """How a struct, class or union is dumped."""
        kind, aliases = layout.bare(declared), _aliases(declared)
        name = kind.name or (aliases[-1] if aliases else "(anonymous)")
        # Two files may each have a type of one name.
        key = (name, kind.sizeof, *(f"{f.name}:{f.type}" for f in layout.fields(kind)))
        if key not in self._records:
            self._records[key] = self._compile(name, kind, aliases)
        found = self._records[key]
        if isinstance(found, Kind) and found.record is not None:
            found.supers += [alias for alias in aliases if alias not in (name, *found.supers)]
        return found

    def items(self, element: gdb.Type) -> Callable[[Iterable[int]], str]:
        """Writes the values at some addresses as an array."""
        if self.hides(element):
            return lambda _: UNKNOWN
        decode = self.lazily(element)
        return lambda addresses: f"[{','.join(map(decode, addresses))}]"

    def spread(self, start: int, count: int, size: int) -> Iterable[int]:
        """The addresses of an array's items."""
        if count < 0 or not self.memory.readable(start, count * size):
            raise UnreadableError(start)
        if not size:
            return [start] * min(count, _MOST_EMPTY_ITEMS)
        return range(start, start + count * size, size)

    def text(self, start: int, length: int) -> str:
        """A string of known length."""
        if not self.memory.readable(start, length):
            raise UnreadableError(start)
        return string_text(self.memory.read(start, length))

    def tuple_of(self, parts: Sequence[layout.Member]) -> Decoder:
        """Reads some members as one value."""
        decoders = [(offset, self.of(kind)) for offset, kind in parts]
        return lambda address: (
            f'{{"tuple":[{",".join([decode(address + at) for at, decode in decoders])}]}}'
        )

    def inner(self, member: layout.Member) -> Decoder:
        """Sees through a wrapper to one of its members."""
        offset, decode = member.offset, self.of(member.type)
        return (lambda address: decode(address + offset)) if offset else decode

    def plain(self, name: str, record: gdb.Type, aliases: Sequence[str] = ()) -> Kind:
        """A struct as an object with its members for fields."""
        kind = Kind(name, record)
        kind.supers = [alias for alias in aliases if alias != name]
        kind.fields = []
        self._add_members(kind, record, 0, in_union=False)
        kind.is_wrapper = _is_wrapper(record)
        kind.is_value = kind.is_wrapper and _is_positional(record)
        for getter, decode in self._getters.of(record, [name, *kind.supers]).items():
            # The getter of a virtual base is there already, as unknown.
            if all(label != f"{quote(getter)}:" for label, _, _ in kind.fields):
                kind.fields.append((f"{quote(getter)}:", 0, decode))
        readings.attach(self.memory, kind, record, self._redact)
        return kind

    def _compile(self, name: str, record: gdb.Type, aliases: list[str]) -> Decoder | Kind:
        if any(_OPAQUE.fullmatch(layout.without_arguments(known)) for known in (name, *aliases)):
            return Kind(name)
        try:
            return self._library(self, record) or self.plain(name, record, aliases)
        except (LookupError, RuntimeError):
            # A version of the standard library whose insides are not the known ones.
            return unknown

    def _add_members(self, kind: Kind, record: gdb.Type, offset: int, in_union: bool) -> None:
        in_union = in_union or record.code == gdb.TYPE_CODE_UNION
        # A class's own members come first, and so keep their plain names.
        for field in sorted(layout.fields(record), key=lambda field: field.is_base_class):
            at, inner = offset + (field.bitpos or 0) // 8, layout.bare(field.type)
            if field.artificial or (inner.name or "").startswith("core::marker::Phantom"):
                continue
            if field.is_base_class:
                self._add_base(kind, field, at)
            elif not field.name:
                self._add_members(kind, inner, at, in_union)
            elif kind.fields is not None:
                label = f"{quote(field.name)}:"
                if any(label == taken for taken, _, _ in kind.fields):
                    label = f"{quote(f'{layout.name_parts(str(record))[-1]}.{field.name}')}:"
                kind.fields.append((label, at, self._member(kind, record, field, in_union)))

    def _add_base(self, kind: Kind, field: Any, at: int) -> None:
        base = self.record(field.type)
        if not isinstance(base, Kind):
            return
        kind.supers += [name for name in (base.name, *base.supers) if name not in kind.supers]
        if field.bitpos is None:
            # A virtual base has no fixed place.
            kind.fields = (kind.fields or []) + [
                (label, 0, unknown) for label, _, _ in base.fields or []
            ]
        elif base.record is not None:
            kind.bases += [(at + offset, part) for offset, part in [(0, base), *base.bases]]
            self._add_members(kind, base.record, at, in_union=False)
        if (content := base.content) is not None:
            kind.content = lambda address: content(address + at)

    def _member(self, kind: Kind, record: gdb.Type, field: Any, in_union: bool) -> Decoder:
        if field.bitsize:
            bare = layout.bare(field.type)
            return scalars.bit_field(self.memory, bare, field.bitpos % 8, field.bitsize)
        owners = [kind.name, *kind.supers, record.name or ""]
        count = lengths.counter(self.memory, self._lengths, owners, record, field.name)
        if count and (counted := self._counted(field.type, field.bitpos // 8, count)):
            return counted
        if self._may_lead_to_array(field.type):
            kind.pointers.append(field.name)
        if in_union and not layout.is_plain_data(field.type):
            # Nothing says which member is in use, so a pointer may be any bits.
            is_pointer = layout.bare(field.type).code == gdb.TYPE_CODE_PTR
            return self.pointers.doubtful() if is_pointer else unknown
        if layout.bare(field.type).code in layout.RECORDS:
            inner = self.record(field.type)
            if isinstance(inner, Kind) and inner.is_wrapper:
                inner.is_value = True
        return self.of(field.type)

    def _may_lead_to_array(self, member: gdb.Type) -> bool:
        member = layout.bare(member)
        if not self.rust:
            return member.code == gdb.TYPE_CODE_PTR and not scalars.is_text(member.target())
        is_thin = member.sizeof == self.memory.word_size
        return is_thin and (_is_raw(member) or _NON_NULL.match(member.name or "") is not None)

    def _counted(
        self, holder: gdb.Type, offset: int, count: Callable[[int], int]
    ) -> Decoder | None:
        """Reads the first items of an array, or of those behind a pointer."""
        holder, pointer = layout.bare(holder), None
        if holder.code != gdb.TYPE_CODE_ARRAY:
            if holder.code in layout.RECORDS and isinstance(self.record(holder), Kind):
                return None
            pointer = layout.first_pointer(holder)
        element = _target(pointer.type if pointer else holder)
        if (element.name or "").startswith("core::mem::maybe_uninit::MaybeUninit<"):
            element = element.template_argument(0)
        items = self.items(element)
        self.note_movable(element)

        def decode(address: int) -> str:
            start = self.memory.word(address + pointer.offset) if pointer else address
            length = count(address - offset)
            if not start and not length:
                return "null"
            if poison.is_in_number(length):
                return UNKNOWN
            if length < 0 or (not pointer and 0 < holder.sizeof < length * element.sizeof):
                return invalid(start)
            if pointer:
                self.graph.trail.borrowed_values.append(start)
            if scalars.is_text(element):
                return self._characters(start, length)
            return items(self.spread(start, length, element.sizeof))

        return decode

    def _characters(self, start: int, length: int) -> str:
        text = self.text(start, length)
        return UNKNOWN if poison.is_in_text(self.memory.read(start, length)) else text

    def _array(self, array: gdb.Type) -> Decoder:
        element, size = array.target(), array.sizeof
        first, last = array.range()
        if scalars.is_text(element) and not size:
            return lambda address: scalars.c_string(self.memory.until_nul(address))
        if scalars.is_text(element):
            return lambda address: scalars.c_string(
                self.memory.read(address, size).partition(b"\0")[0]
            )
        if not size and not self.rust:
            return lambda _: UNKNOWN
        if self.rust:
            self.note_movable(element)
        items = self.items(element)
        return lambda address: items(self.spread(address, last - first + 1, element.sizeof))


def _target(pointer: gdb.Type) -> gdb.Type:
    return pointer.strip_typedefs().target()


def _is_raw(pointer: gdb.Type) -> bool:
    """Whether a type is Rust's `*const T` or `*mut T`."""
    return (pointer.name or "").startswith("*")


def _is_positional(record: gdb.Type) -> bool:
    """Whether a type is a tuple struct of Rust's, or such a variant."""
    return [field.name for field in layout.fields(record)][:1] == ["__0"]


def _is_wrapper(record: gdb.Type) -> bool:
    """Whether a struct only gives a name to some numbers or strings, as `OrderId(u64)` does."""

    def is_data(member: gdb.Type) -> bool:
        is_string = _STRING.fullmatch(layout.without_arguments(layout.bare(member).name or ""))
        return bool(is_string) or layout.is_plain_data(member) or _is_wrapper(member)

    members = [field.type for field in layout.fields(record) if field.type.sizeof]
    return (len(members) == 1 or _is_positional(record)) and all(map(is_data, members))


def _aliases(declared: gdb.Type) -> list[str]:
    """The typedef names that lead to a type."""
    names = []
    while declared.code == gdb.TYPE_CODE_TYPEDEF:
        # A library's own typedefs, such as `value_type`, say nothing about the program.
        names += [declared.name] if declared.name and "<" not in declared.name else []
        declared = declared.target()
    return names
