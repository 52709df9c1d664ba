"""Questions about types. Members are found by name at any depth, because the standard libraries
keep their names from one version to the next more faithfully than their nesting.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import gdb

RECORDS = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
REFERENCES = (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF)


class Member(NamedTuple):
    """A part of a type, and its distance from the start."""

    offset: int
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


def aligned(offset: int, alignment: int) -> int:
    """The first offset from here on that has an alignment."""
    return -(-offset // max(alignment, 1)) * max(alignment, 1)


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
