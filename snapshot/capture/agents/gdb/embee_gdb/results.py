"""Reads a call's result from the registers. Where the convention is not certain, it is unknown.

gdb's `FinishBreakpoint` would do this, but it is deleted whenever another thread stops, and it
takes Rust's convention for C's.
"""

from typing import NamedTuple

import gdb

from . import layout, rust
from .decoders import Decoders
from .frames import Root, constant, of_bytes
from .graph import read
from .memory import UNKNOWN

_MOST_IN_REGISTERS = 16
_ADDRESS_LIKE = (gdb.TYPE_CODE_PTR, gdb.TYPE_CODE_INT)


class Registers(NamedTuple):
    """A calling convention."""

    arguments: tuple[str, str]
    results: tuple[str, str]
    floats: tuple[str, str]


_CONVENTIONS = {
    "i386:x86-64": Registers(("rdi", "rsi"), ("rax", "rdx"), ("xmm0", "xmm1")),
    "aarch64": Registers(("x0", "x1"), ("x0", "x1"), ("v0", "v1")),
}


def register_argument(frame: gdb.Frame, index: int) -> int | None:
    """The first or second argument as it was passed, if the machine's convention is known."""
    convention = _CONVENTIONS.get(frame.architecture().name())
    return int(frame.read_register(convention.arguments[index])) % (1 << 64) if convention else None


def register_result(frame: gdb.Frame) -> int:
    """The pointer that a call has just returned; 0 if the machine's convention is not known."""
    convention = _CONVENTIONS.get(frame.architecture().name())
    return int(frame.read_register(convention.results[0])) % (1 << 64) if convention else 0


def buffer_of(frame: gdb.Frame) -> int | None:
    """Where the caller of a function that has just started may have asked for its result.

    That address goes before the arguments, so it is the first register if no parameter is.
    """
    first = register_argument(frame, 0)
    for symbol in frame.block():
        is_whole = symbol.type is not None and layout.bare(symbol.type).code in _ADDRESS_LIKE
        if symbol.is_argument and is_whole:
            value = frame.read_var(symbol)
            if not value.is_optimized_out and int(value) == first:
                return None
    return first


def result(decoders: Decoders, frame: gdb.Frame, declared: gdb.Type, buffer: int | None) -> Root:
    """What a call has just returned. `buffer` is where its caller asked for a large result."""
    kind = layout.bare(declared)
    convention = _CONVENTIONS.get(frame.architecture().name())
    if kind.code == gdb.TYPE_CODE_VOID or not kind.sizeof:
        return constant("null")
    if convention is None:
        return constant(UNKNOWN)
    whole = [_register_bytes(frame.read_register(name)) for name in convention.results]
    floats = [_register_bytes(frame.read_register(name)) for name in convention.floats]
    if kind.code not in layout.RECORDS:
        is_float = kind.code == gdb.TYPE_CODE_FLT
        if is_float and kind.sizeof > len(floats[0]):
            return constant(UNKNOWN)
        return of_bytes(decoders, declared, floats[0] if is_float else b"".join(whole))
    if kind.sizeof > _MOST_IN_REGISTERS and frame.architecture().name() == "i386:x86-64":
        # Here the function hands the address back, which is surer than what it was seen to get.
        buffer = int.from_bytes(whole[0], "little")
    # Only C++ returns a small value through memory, if it has a destructor.
    may_be_stored = kind.sizeof > _MOST_IN_REGISTERS or frame.language() == "c++"
    is_stored = may_be_stored and buffer == int.from_bytes(whole[0], "little")
    if buffer and is_stored and decoders.memory.readable(buffer, 1):
        return lambda: read(decoders.of(declared), buffer)
    if kind.sizeof > _MOST_IN_REGISTERS:
        return constant(UNKNOWN)
    if frame.language() == "rust":
        return _rust_struct(decoders, kind, whole, floats, buffer) or _rust_result(
            decoders, kind, whole
        )
    has_floats = any(part.type.code == gdb.TYPE_CODE_FLT for _, part in layout.members(kind))
    return constant(UNKNOWN) if has_floats else _lodged(decoders, declared, b"".join(whole))


def _lodged(decoders: Decoders, kind: gdb.Type, data: bytes) -> Root:
    """A struct that is in registers. It has one address, and so one id, in all walks of this stop."""
    address = decoders.memory.lodge(data)
    return lambda: read(decoders.of(kind), address)


def _rust_struct(
    decoders: Decoders, kind: gdb.Type, whole: list[bytes], floats: list[bytes], buffer: int | None
) -> Root | None:
    """A struct of one or two scalars has a register for each, in the order in which it stores them.

    One with more is stored in the caller's buffer, if the function hands that address back.
    """
    members = [field for field in layout.fields(kind) if field.type.sizeof]
    members.sort(key=lambda field: field.bitpos)
    if rust.variants(kind):
        return None
    if len(members) > len(whole):
        if buffer and kind.sizeof > len(whole[0]) and buffer == int.from_bytes(whole[0], "little"):
            return lambda: read(decoders.of(kind), buffer)
        return None
    data, free = bytearray(kind.sizeof), {False: iter(whole), True: iter(floats)}
    for field in members:
        scalar = _only_scalar(field.type, len(whole[0]))
        if scalar is None:
            return None
        register, start = next(free[scalar.code == gdb.TYPE_CODE_FLT]), field.bitpos // 8
        # Of a Boolean's register only the lowest bit counts.
        bits = bytes([register[0] & 1]) if scalar.code == gdb.TYPE_CODE_BOOL else register
        data[start : start + scalar.sizeof] = bits[: scalar.sizeof]
    return _lodged(decoders, kind, bytes(data))


def _only_scalar(kind: gdb.Type, word: int) -> gdb.Type | None:
    """The scalar or the thin pointer that is all there is in a type, through wrappers."""
    kind = layout.bare(kind)
    if kind.code in (*layout.SCALARS, gdb.TYPE_CODE_PTR):
        return kind if kind.sizeof <= word else None
    if (kind.name or "").startswith("core::option::Option<"):
        inner = [layout.find(kind, "Some", "__0").type]
    else:
        inner = [field.type for field in layout.fields(kind) if field.type.sizeof]
    if len(inner) != 1 or inner[0].sizeof != kind.sizeof:
        return None
    found = _only_scalar(inner[0], word)
    # An enum that hides its tag in a Boolean's other bits is returned as a whole byte.
    return None if found is None or (found.code == gdb.TYPE_CODE_BOOL and kind.dynamic) else found


def _rust_result(decoders: Decoders, kind: gdb.Type, whole: list[bytes]) -> Root:
    """Rust promises no convention, so only its settled cases are read."""
    word = len(whole[0])
    if (kind.name or "").startswith("core::option::Option<"):
        payload = layout.find(kind, "Some", "__0").type
        if payload.code == gdb.TYPE_CODE_INT and 0 < payload.sizeof <= word:
            return of_bytes(decoders, payload, whole[1]) if whole[0][0] & 1 else constant("null")
        if kind.sizeof != payload.sizeof or not _is_pointer(payload, word):
            return constant(UNKNOWN)
        return of_bytes(decoders, payload, b"".join(whole)) if any(whole[0]) else constant("null")
    if _is_pointer(kind, word):
        return _lodged(decoders, kind, b"".join(whole))
    return constant(UNKNOWN)


def _is_pointer(kind: gdb.Type, word: int) -> bool:
    parts = [kind, *(member.type for _, member in layout.members(kind))]
    is_thin = kind.sizeof == word and any(part.code == gdb.TYPE_CODE_PTR for part in parts)
    return (is_thin and not kind.dynamic) or rust.is_wide(kind)


def _register_bytes(register: gdb.Value) -> bytes:
    """The low eight bytes of a register."""
    if register.type.code == gdb.TYPE_CODE_UNION:
        names = [field.name for field in register.type.fields()]
        register = register["v2_int64"][0] if "v2_int64" in names else register["d"]["u"][0]
    return (int(register) % (1 << 64)).to_bytes(8, "little")
