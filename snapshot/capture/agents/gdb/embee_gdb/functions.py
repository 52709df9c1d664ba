"""Finds the functions that a breakpoint names, in every template instance and overload."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import gdb
from embee_agent.channel import Breakpoint

from . import layout

_LIBRARIES = ("std", "core", "alloc", "hashbrown", "__gnu_cxx")
_RUST_LIBRARY = ("/rustc/", "library/")
_RECEIVERS = ("this", "self")
_LISTED_FILE = re.compile(r"File (.*):")
_LISTED_LINE = re.compile(r"(\d+):\t")


class Function(NamedTuple):
    """A function with debug information."""

    linkage_name: str
    # Without template arguments, and with the type that a trait is implemented for.
    parts: list[str]
    parameter_types: list[str]
    result_name: str
    # The struct that its first parameter points to, which for a method is the receiver.
    owner: gdb.Type | None
    # Whether it borrows a receiver. A Rust method that consumes one only has it.
    is_method: bool
    has_receiver: bool
    is_library: bool
    implements_trait: bool
    # Whether its receiver is unfinished at entry, or gone at exit.
    constructs: bool
    destroys: bool
    # Which parameter points to the owner. Only for a struct of C can that be a later one.
    receiver_index: int = 0

    @property
    def is_member(self) -> bool:
        """Whether it is a method by its language's rules, and not a function of C that acts as one."""
        return self.is_method and len(self.parts) > 1

    @property
    def name(self) -> str:
        """As the account lists it."""
        if self.implements_trait and not self.has_receiver and "::" in self.result_name:
            # Such as `From::from`, whose own name does not have its type's in it.
            return "::".join([*layout.name_parts(self.result_name), self.parts[-1]])
        return "::".join(self.parts)

    def can_be_hit(self, when: str) -> bool:
        """Whether a call from outside is a hit of `Class.*`, which needs an instance that is whole."""
        return not self.destroys and (when == "exit" or (self.is_method and not self.constructs))


# By linkage name, source file and object file.
_described: dict[tuple[str, str, str | None], Function] = {}


def is_library(parts: list[str]) -> bool:
    """Whether a name is one of the standard library's."""
    return bool(parts) and parts[0] in _LIBRARIES


def of_frame(frame: gdb.Frame) -> Function | None:
    """The function that a frame runs, if it has debug information and was not inlined."""
    symbol = frame.function()
    return None if symbol is None or frame.type() == gdb.INLINE_FRAME else _describe(symbol)


def subject(frame: gdb.Frame, function: Function) -> layout.Located | None:
    """The object that a frame works on: its receiver, or what its first argument points to."""
    if function.owner is None:
        return None
    block = frame.block()
    while block.function is None and block.superblock is not None:
        block = block.superblock
    try:
        value = frame.read_var([s for s in block if s.is_argument][function.receiver_index])
        is_reference = layout.bare(value.type).code == gdb.TYPE_CODE_REF
        address = layout.address_of(value.referenced_value()) if is_reference else int(value)
    except (gdb.error, IndexError):
        return None
    return layout.Located(address, function.owner) if address else None


def has_own_rust_allocator() -> bool:
    """`#[global_allocator]` defines these functions in a crate. The default ones have no source."""
    return "fn " in gdb.execute("info functions -q -n __r[ustg]*_dealloc", to_string=True)


def matching(place: Breakpoint) -> list[Function]:
    """The loaded functions that a breakpoint on one function or method watches."""
    typed = layout.name_parts(place.name)
    return [
        function
        for function in near(typed[-1])
        if function.parts[-len(typed) :] == typed
        # A bare `insert` means the user's function, not every one in the library.
        and (len(typed) > 1 or not (function.has_receiver or is_library(function.parts)))
        and (place.params is None or _same_types(place.params, function.parameter_types))
    ]


def known_names() -> set[str]:
    """What a misspelt breakpoint might have meant: the functions beside `main`."""
    found = [f.parts for f in _in_units(r"\bmain\b") if f.parts and not is_library(f.parts)]
    return {"::".join(parts) for parts in found}


def _same_types(typed: list[str], actual: list[str]) -> bool:
    def loosely(name: str) -> str:
        name = re.sub(r"\b(const|struct)\b|\w+::|[&\s]", "", layout.without_arguments(name))
        return name.replace("basic_string", "string")

    return list(map(loosely, typed)) == list(map(loosely, actual))


def near(name: str) -> Iterator[Function]:
    """Every function of each compilation unit in which some function's name has this in it."""
    return _in_units(re.sub(r"\W.*", "", name))


def taking(name: str) -> Iterator[Function]:
    """Like `near`, for the names of parameters' types. It is slow, so only Rust's are searched."""
    is_rust = "rust_" in gdb.execute("info functions -q rust_eh_personality", to_string=True)
    return _in_units(f"-t {name} impl#") if is_rust and name.isidentifier() else iter(())


def exported_from_c() -> Iterator[tuple[Function, gdb.Type]]:
    """The functions of all C files that are not static, each with its type."""
    lines: dict[str, int] = {}
    for file, line in _listed(""):
        if file.endswith(".c"):
            lines.setdefault(file, line)
    for file, line in lines.items():
        for table in (place.symtab for place in positions(file, line)):
            for symbol in table.global_block():
                if symbol.is_function and symbol.type is not None:
                    yield _describe(symbol), symbol.type


def getters(name: str) -> Iterator[tuple[gdb.Type, gdb.Value]]:
    """The functions of a name that take only a pointer to a struct, each after that struct."""
    for symbol in _symbols(re.sub(r"\W.*", "", name)):
        function = _describe(symbol)
        is_unary = len(function.parameter_types) + function.has_receiver == 1
        if function.parts[-1:] == [name] and function.owner is not None and is_unary:
            yield function.owner, symbol.value()


def _in_units(query: str) -> Iterator[Function]:
    return map(_describe, _symbols(query))


def _symbols(query: str) -> Iterator[gdb.Symbol]:
    blocks, seen = {}, set()
    for table in _symbol_tables(query):
        for block in (table.global_block(), table.static_block()):
            blocks[block.start, block.end, block.is_global] = block
    for block in blocks.values():
        for symbol in block:
            if symbol.is_function and symbol.linkage_name not in seen:
                seen.add(symbol.linkage_name)
                yield symbol


def _symbol_tables(query: str) -> Iterator[gdb.Symtab]:
    for file, line in _listed(query):
        yield from (place.symtab for place in positions(file, line) if place.symtab)


def _listed(query: str) -> Iterator[tuple[str, int]]:
    """The file and the line of each function that gdb finds for a query."""
    file = ""
    for line in gdb.execute(f"info functions -q -n {query}", to_string=True).splitlines():
        if listed := _LISTED_FILE.fullmatch(line):
            file = listed[1]
        elif (listed := _LISTED_LINE.match(line)) and not file.startswith(_RUST_LIBRARY):
            yield file, int(listed[1])


def positions(file: str, line: int) -> list[gdb.Symtab_and_line]:
    """Where the code of a source line is, in the selected process."""
    try:
        found = gdb.decode_line(f"'{file}':{line}")[1] or ()
    except gdb.error:
        return []
    space = gdb.current_progspace()
    return [place for place in found if place.symtab and place.symtab.objfile.progspace == space]


def _describe(symbol: gdb.Symbol) -> Function:
    key = (symbol.linkage_name, symbol.symtab.filename, symbol.symtab.objfile.filename)
    if key not in _described:
        _described[key] = _examine(symbol)
    return _described[key]


def _examine(symbol: gdb.Symbol) -> Function:
    block = gdb.block_for_pc(layout.address_of(symbol.value()))
    while block is not None and block.superblock is not None and not block.superblock.is_static:
        block = block.superblock
    arguments = [variable for variable in block or () if variable.is_argument]
    parts = layout.name_parts(symbol.name)
    in_library = is_library(parts) or symbol.symtab.filename.startswith(_RUST_LIBRARY)
    implements_trait = len(parts) > 1 and parts[-2].startswith("{impl#")
    is_method = bool(arguments) and arguments[0].name in _RECEIVERS and len(parts) > 1
    first = arguments[0].type if arguments else None
    owner, consumes = None, False
    if first is not None:
        first = layout.bare(first)
        is_pointer = first.code in (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_REF)
        target = layout.bare(first.target()) if is_pointer else first
        consumes = is_method and (not is_pointer or (first.name or "").startswith("alloc::boxed::"))
        owner = target if is_pointer and not consumes and target.code in layout.RECORDS else None
        if is_method and implements_trait:
            parts[:-1] = layout.name_parts(str(target.name))
    # A constructor that is inherited with `using` has the name of the base class.
    classes = [] if owner is None else [base.type.name or "" for base in layout.lineage(owner)]
    constructors = {part for name in classes for part in layout.name_parts(name)[-1:]}
    result = symbol.type.target() if symbol.type is not None else None
    return Function(
        symbol.linkage_name,
        [part for part in parts if not part.startswith("{impl#")],
        [str(variable.type) for variable in arguments[is_method:]],
        "" if result is None else str(layout.bare(result)),
        owner,
        is_method=is_method and not consumes,
        is_library=in_library,
        implements_trait=implements_trait,
        constructs=is_method and parts[-1] in constructors,
        destroys=is_method
        and (parts[-1].startswith("~") or (implements_trait and parts[-1] == "drop")),
        has_receiver=is_method,
    )
