"""Decoders for numbers, characters, Booleans and plain enums."""

import struct
from collections.abc import Callable

import gdb
from embee_agent.scalars import float_text, int_text, quote

from . import layout
from .graph import Decoder, string_text
from .memory import Memory

_FLOATS = {4: struct.Struct("<f"), 8: struct.Struct("<d")}
_WHOLE = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL, gdb.TYPE_CODE_ENUM)
_LAST_CODE_POINT = 0x10FFFF


def is_scalar(kind: gdb.Type) -> bool:
    """Whether a type is one of those that this module reads."""
    return layout.bare(kind).code in (*_WHOLE, gdb.TYPE_CODE_FLT)


def is_text(kind: gdb.Type) -> bool:
    """Whether a type is C's `char`. With `signed` or `unsigned` it is a small number."""
    return layout.bare(kind).name in ("char", "char8_t") and kind.sizeof == 1


def decoder(memory: Memory, kind: gdb.Type) -> Decoder:
    """Reads a scalar."""
    size = kind.sizeof
    if size == 0:
        return lambda _: '{"tuple":[]}'
    if kind.code == gdb.TYPE_CODE_FLT and size in _FLOATS:
        return lambda address: float_text(_FLOATS[size].unpack(memory.read(address, size))[0])
    if kind.code == gdb.TYPE_CODE_FLT:
        return lambda address: float_text(float(gdb.Value(memory.read(address, size), kind)))
    signed, show = _is_signed(kind), _shown(kind)
    return lambda address: show(memory.integer(address, size, signed))


def bit_field(memory: Memory, kind: gdb.Type, first_bit: int, width: int) -> Decoder:
    """Reads a bit field, given the address of its first byte."""
    signed, show, size = _is_signed(kind), _shown(kind), (first_bit + width + 7) // 8

    def decode(address: int) -> str:
        value = memory.integer(address, size) >> first_bit & (1 << width) - 1
        return show(value - (1 << width) if signed and value >> width - 1 else value)

    return decode


def _is_signed(kind: gdb.Type) -> bool:
    return bool(kind.is_signed)


def _shown(kind: gdb.Type) -> Callable[[int], str]:
    if kind.code == gdb.TYPE_CODE_BOOL:
        return lambda value: "true" if value else "false"
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = {
            field.enumval: f'{{"enum":{quote((field.name or "").rpartition("::")[2])}}}'
            for field in reversed(kind.fields())
        }
        return lambda value: names.get(value) or int_text(value)
    if is_text(kind):
        return lambda value: string_text(bytes([value & 0xFF]))
    if kind.code == gdb.TYPE_CODE_CHAR and kind.sizeof > 1:
        return lambda value: quote(chr(value)) if value <= _LAST_CODE_POINT else int_text(value)
    return int_text
