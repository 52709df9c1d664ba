"""Questions about types. Members are found by name at any depth, because the standard libraries
keep their names from one version to the next more faithfully than their nesting.
"""

import functools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import gdb

RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
SCALARS = (
    gdb.TYPE_CODE_INT,
    gdb.TYPE_CODE_CHAR,
    gdb.TYPE_CODE_BOOL,
    gdb.TYPE_CODE_ENUM,
    gdb.TYPE_CODE_FLT,
)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


class Member(NamedTuple):
    """A part of a type, and its distance from the start."""

    offset: int
    type: gdb.Type


class Located(NamedTuple):
    """An object in the program's memory."""

    address: int
    type: gdb.Type


def bare(kind: gdb.Type) -> gdb.Type:
    """A type without typedefs and qualifiers."""
    return kind.strip_typedefs().unqualified()


def address_of(value: gdb.Value) -> int:
    """Where a value that is known to be in memory lies."""
    return int(value.address if value.address is not None else 0)


def fields(kind: gdb.Type) -> list[Any]:
    """The members and base classes that take up room in each instance."""
    kind = bare(kind)
    return [f for f in kind.fields() if hasattr(f, "bitpos")] if kind.code in RECORDS else []


def members(kind: gdb.Type) -> Iterator[tuple[str, Member]]:
    """Everything that is stored inside a type, the shallowest first."""
    level = [Member(0, kind)]
    while level:
        named = [
            (field.name or "", Member(offset + (field.bitpos or 0) // 8, bare(field.type)))
            for offset, outer in level
            for field in fields(outer)
        ]
        yield from named
        level = [member for _, member in named]


def label(record: gdb.Type) -> str:
    """What tells a struct from others: its name, or its members' names if it has none."""
    return bare(record).name or " ".join(str(field.name) for field in fields(record))


def records_within(kind: gdb.Type) -> Iterator[gdb.Type]:
    """The structs that a value of a type is, or stores within its own bytes."""
    kind = bare(kind)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        yield from records_within(kind.target())
    elif kind.code in RECORDS:
        yield kind
        for field in fields(kind):
            yield from records_within(field.type)


def find(kind: gdb.Type, *path: str) -> Member:
    """The member at the end of a path with gaps; `LookupError` if there is none."""
    found = Member(0, kind)
    for wanted in path:
        inner = next((member for name, member in members(found.type) if name == wanted), None)
        if inner is None:
            raise LookupError(wanted)
        found = Member(found.offset + inner.offset, inner.type)
    return found


def first_pointer(kind: gdb.Type) -> Member:
    """The pointer inside some wrappers."""
    for _, member in [("", Member(0, bare(kind))), *members(kind)]:
        if member.type.code == gdb.TYPE_CODE_PTR:
            return member
    raise LookupError(str(kind))


def lineage(kind: gdb.Type) -> list[Member]:
    """A class and all its base classes. A virtual one has no fixed place, and is given as at 0."""
    found = [Member(0, bare(kind))]
    for offset, outer in found:
        bases = (field for field in fields(outer) if field.is_base_class)
        found += [Member(offset + (base.bitpos or 0) // 8, bare(base.type)) for base in bases]
    return found


def overlap(first: Located, second: Located) -> bool:
    """Whether two objects are the same, or one is a base class's part of the other."""

    def has_part(whole: Located, part: Located) -> bool:
        distance = part.address - whole.address
        return 0 <= distance <= whole.type.sizeof and any(
            (offset, kind.name) == (distance, bare(part.type).name)
            for offset, kind in lineage(whole.type)
        )

    return has_part(first, second) or has_part(second, first)


def enclosing(outer: Located, part: Located) -> Iterator[Located]:
    """An object and each of its members or items that holds a part's address, the outermost first."""
    address, kind = outer.address, bare(outer.type)
    if not address <= part.address < address + kind.sizeof:
        return
    yield Located(address, kind)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        start = part.address - (part.address - address) % kind.target().sizeof
        yield from enclosing(Located(start, kind.target()), part)
    elif kind.code == gdb.TYPE_CODE_STRUCT:
        for field in fields(kind):
            yield from enclosing(Located(address + (field.bitpos or 0) // 8, field.type), part)


def has_virtual_table(record: gdb.Type) -> bool:
    """Whether the instances of a C++ class say which class they have."""
    return any(
        has_virtual_table(field.type) if field.is_base_class else "_vptr" in (field.name or "")
        for field in fields(record)
    )


def is_plain_data(kind: gdb.Type) -> bool:
    """Whether a type holds no pointer of any sort."""
    kind = bare(kind)
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return is_plain_data(kind.target())
    if kind.code in RECORDS:
        return all(is_plain_data(field.type) for field in fields(kind))
    return kind.code in SCALARS


def aligned(offset: int, alignment: int) -> int:
    """The first offset from here on that has an alignment."""
    return -(-offset // max(alignment, 1)) * max(alignment, 1)


@functools.cache
def without_arguments(name: str) -> str:
    """`a::Tree::insert` for `a::Tree<int>::insert(int) const`."""
    name = re.sub(r"\(anonymous namespace\)::|\[abi:\w+\]", "", name)
    name, *operator = re.split(r"\b(operator(?:\(\)|[^\w(]+))", name, maxsplit=1)[:2]
    kept: list[str] = []
    depth = 0
    for character in name.replace("->", ""):
        if character == "(" and not depth:
            return "".join(kept)
        depth += character == "<"
        kept += [] if depth else [character]
        depth -= character == ">"
    return "".join([*kept, *operator]).strip()


def name_parts(name: str) -> list[str]:
    """The parts of a name, whichever separator it was written with."""
    return [part for part in re.split(r"::|[./]", without_arguments(name)) if part]
