"""The roots of a dump: arguments, locals and globals."""

import contextlib
import functools
from collections.abc import Callable

import gdb
from embee_agent.names import root_name

from . import layout, scalars
from .decoders import Decoders
from .graph import read
from .memory import UNKNOWN

# Gives a root's JSON text, at whichever later stop it is asked.
Root = Callable[[], str]

# On x86-64, a function that calls no other may keep its variables this far below the stack pointer.
RED_ZONE = 128


def constant(text: str) -> Root:
    """A root that is known already."""
    return lambda: text


def of_bytes(decoders: Decoders, kind: gdb.Type, data: bytes) -> Root:
    """A root that is not, or no longer, in the program's memory."""
    return lambda: read(decoders.of(kind), decoders.memory.lodge(data))


def _of_value(decoders: Decoders, value: gdb.Value) -> Root:
    """A pointer or a scalar is copied now, since the function may assign to its parameter."""
    kind = layout.bare(value.type)
    if value.is_optimized_out:
        return constant(UNKNOWN)
    if kind.code in layout.REFERENCES:
        target = layout.address_of(value.referenced_value())
        follow = decoders.pointers.follower(kind.target())
        return lambda: read(follow, target)
    if value.address is None:
        is_whole = kind.code == gdb.TYPE_CODE_PTR or scalars.is_scalar(kind)
        if not is_whole or kind.code == gdb.TYPE_CODE_FLT:
            return constant(UNKNOWN)
        data = (int(value) % (1 << 8 * kind.sizeof)).to_bytes(kind.sizeof, "little")
        return of_bytes(decoders, value.type, data)
    address = int(value.address)
    if kind.code == gdb.TYPE_CODE_PTR or scalars.is_scalar(kind):
        return of_bytes(decoders, value.type, decoders.memory.read(address, kind.sizeof))
    return lambda: read(decoders.of(value.type), address)


def _variable(decoders: Decoders, frame: gdb.Frame, symbol: gdb.Symbol) -> Root:
    try:
        value = frame.read_var(symbol)
        if value.type.dynamic or not symbol.type or not symbol.type.dynamic or not value.address:
            return _of_value(decoders, value)
    except gdb.error:
        return constant(UNKNOWN)
    # gdb has narrowed an enum's type to the variant that it holds now.
    declared, address = symbol.type, int(value.address)
    return lambda: read(decoders.of(declared), address)


def _blocks(frame: gdb.Frame) -> list[gdb.Block]:
    """The blocks of a frame's function that hold its position, from the outermost inwards."""
    blocks = [frame.block()]
    while blocks[0].function is None and blocks[0].superblock is not None:
        blocks.insert(0, blocks[0].superblock)
    return blocks


def _parameters(frame: gdb.Frame) -> list[tuple[str, gdb.Symbol]]:
    symbols = [s for s in _blocks(frame)[0] if s.is_argument and not s.name.startswith("__")]
    return [("this" if s.name in ("this", "self") else root_name(s.name), s) for s in symbols]


def arguments(decoders: Decoders, frame: gdb.Frame) -> dict[str, Root]:
    """The receiver, as `this`, and the arguments."""
    return {name: _variable(decoders, frame, symbol) for name, symbol in _parameters(frame)}


def lasting(decoders: Decoders, frame: gdb.Frame, given: dict[str, Root]) -> dict[str, Root]:
    """The arguments as they can be read at exit.

    A Rust function owns what it was given by value, and will have moved or freed it. A C++
    function may have moved from an rvalue reference, which leaves an object that nothing may use.
    """
    kept = dict(given)
    for name, symbol in _parameters(frame):
        if _is_movable(symbol):
            del kept[name]
    for name, symbol in _parameters(frame) if frame.language() == "rust" else ():
        kind = symbol.type
        is_borrowed = kind is None or (kind.name or "").startswith(("&", "core::pin::Pin<&"))
        if kind is not None and kind.code in layout.RECORDS and not is_borrowed:
            text = decoders.graph.value_alone(given[name])
            kept.pop(name)
            kept.update({name: constant(text)} if text else {})
    return kept


def moved_types(frame: gdb.Frame) -> list[gdb.Type]:
    """The types of a Rust function's parameters and of its result. What it gets or gives by value moves."""
    function = frame.function()
    types = [symbol.type for _, symbol in _parameters(frame)]
    types += [function.type.target()] if function is not None and function.type is not None else []
    return [kind for kind in types if kind is not None]


def consumed(frame: gdb.Frame) -> layout.Located | None:
    """The receiver that a Rust method has taken by value."""
    for name, symbol in _parameters(frame):
        if name == "this" and symbol.type is not None and symbol.type.code in layout.RECORDS:
            address = frame.read_var(symbol).address
            return None if address is None else layout.Located(int(address), symbol.type)
    return None


def moved_from(frame: gdb.Frame) -> list[layout.Located]:
    """The objects that a C++ function was given by rvalue reference."""
    movable = [symbol for _, symbol in _parameters(frame) if _is_movable(symbol)]
    values = [frame.read_var(symbol) for symbol in movable]
    targets = [value.referenced_value() for value in values if not value.is_optimized_out]
    return [layout.Located(layout.address_of(value), layout.bare(value.type)) for value in targets]


def _is_movable(parameter: gdb.Symbol) -> bool:
    kind = None if parameter.type is None else layout.bare(parameter.type)
    is_rvalue = kind is not None and kind.code == gdb.TYPE_CODE_RVALUE_REF
    return kind is not None and is_rvalue and not layout.is_plain_data(kind.target())


def variables(decoders: Decoders, frame: gdb.Frame) -> dict[str, Root]:
    """The arguments, and the locals that are declared above the frame's line."""
    found, line = arguments(decoders, frame), frame.find_sal().line
    for block in _blocks(frame):
        for symbol in block:
            if symbol.is_variable and 0 < symbol.line < line and not symbol.name.startswith("__"):
                found[root_name(symbol.name)] = _variable(decoders, frame, symbol)
    return found


def global_named(decoders: Decoders, frame: gdb.Frame, name: str) -> Root:
    """A global or a static, or a member of one, as a frame's code sees it."""
    qualified, crate = name.replace(".", "::"), layout.name_parts(frame.name() or "?")[0]
    for spelling in (name, qualified, f"{crate}::{qualified}"):
        with contextlib.suppress(gdb.error):
            value = gdb.parse_and_eval(spelling)
            symbol = gdb.lookup_symbol(spelling, frame.block())[0]
            if value.address is None:
                return _of_value(decoders, value)
            decode = decoders.of(symbol.type if symbol and symbol.type else value.type)
            return functools.partial(read, decode, int(value.address))
    raise LookupError(f"--root {name}: no global or static has that name")
