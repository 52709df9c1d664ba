"""Finds the functions that a breakpoint names, in every template instance and overload."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import gdb
from embee_agent.channel import Breakpoint

from . import layout

_LIBRARIES = ("std", "core", "alloc", "hashbrown", "__gnu_cxx")
_RECEIVERS = ("this", "self")
_LISTED_FILE = re.compile(r"File (.*):")
_LISTED_LINE = re.compile(r"(\d+):\t")


class Function(NamedTuple):
    """A function with debug information."""

    linkage_name: str
    # Without template arguments, and with the type that a trait is implemented for.
    parts: list[str]
    parameter_types: list[str]
    is_method: bool
    # Whether its receiver is unfinished at entry, or gone at exit.
    constructs: bool
    destroys: bool


def matching(place: Breakpoint) -> list[Function]:
    """The loaded functions that a breakpoint watches."""
    typed = layout.name_parts(place.name)
    pattern = re.sub(r"\W.*", "", typed[-1])
    if place.kind == "class":
        return [f for f in _near(pattern) if f.parts[:-1][-len(typed) :] == typed]
    return [
        function
        for function in _near(pattern)
        if function.parts[-len(typed) :] == typed
        # A bare `insert` means the user's function, not every one in the library.
        and (len(typed) > 1 or not (function.is_method or function.parts[0] in _LIBRARIES))
        and (place.params is None or _same_types(place.params, function.parameter_types))
    ]


def known_names() -> set[str]:
    """What a misspelt breakpoint might have meant: the functions beside `main`."""
    found = [f.parts for f in _near(r"\bmain\b") if f.parts and f.parts[0] not in _LIBRARIES]
    return {"::".join(parts) for parts in found}


def _same_types(typed: list[str], actual: list[str]) -> bool:
    def loosely(name: str) -> str:
        name = re.sub(r"\b(const|struct)\b|\w+::|[&\s]", "", layout.without_arguments(name))
        return name.replace("basic_string", "string")

    return list(map(loosely, typed)) == list(map(loosely, actual))


def _near(pattern: str) -> Iterator[Function]:
    """Every function of each compilation unit in which some function's name fits a pattern."""
    blocks, seen = {}, set()
    for table in _symbol_tables(pattern):
        for block in (table.global_block(), table.static_block()):
            blocks[block.start, block.end, block.is_global] = block
    for block in blocks.values():
        for symbol in block:
            if symbol.is_function and symbol.linkage_name not in seen:
                seen.add(symbol.linkage_name)
                yield _describe(symbol)


def _symbol_tables(pattern: str) -> Iterator[gdb.Symtab]:
    file = ""
    for line in gdb.execute(f"info functions -q -n {pattern}", to_string=True).splitlines():
        if listed := _LISTED_FILE.fullmatch(line):
            file = listed[1]
        elif (listed := _LISTED_LINE.match(line)) and not file.startswith(("/rustc/", "library/")):
            yield from (place.symtab for place in positions(file, int(listed[1])) if place.symtab)


def positions(file: str, line: int) -> list[gdb.Symtab_and_line]:
    """Where the code of a source line is."""
    try:
        return list(gdb.decode_line(f"'{file}':{line}")[1] or ())
    except gdb.error:
        return []


def _describe(symbol: gdb.Symbol) -> Function:
    block = gdb.block_for_pc(layout.address_of(symbol.value()))
    while block is not None and block.superblock is not None and not block.superblock.is_static:
        block = block.superblock
    arguments = [variable for variable in block or () if variable.is_argument]
    parts = layout.name_parts(symbol.name)
    is_method = bool(arguments) and arguments[0].name in _RECEIVERS and len(parts) > 1
    consumes = False
    if is_method and arguments[0].type is not None:
        receiver = layout.bare(arguments[0].type)
        consumes = receiver.code != gdb.TYPE_CODE_PTR
        if parts[-2].startswith("{impl#"):
            consumes |= parts[-1] == "drop"
            parts[:-1] = layout.name_parts(
                str((receiver if receiver.code != gdb.TYPE_CODE_PTR else receiver.target()).name)
            )
    return Function(
        symbol.linkage_name,
        [part for part in parts if not part.startswith("{impl#")],
        [str(variable.type) for variable in arguments[is_method:]],
        is_method,
        constructs=is_method and len(parts) > 1 and parts[-1] == parts[-2],
        destroys=is_method and (consumes or parts[-1].startswith("~")),
    )
