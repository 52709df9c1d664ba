"""Decoders for numbers, characters, Booleans and plain enums."""

from collections.abc import Callable

import gdb
from embee_agent.scalars import int_text, quote

from . import floats, layout
from .graph import Decoder, string_text, unknown
from .memory import Memory

_LAST_CODE_POINT = 0x10FFFF


def is_scalar(kind: gdb.Type) -> bool:
    """Whether a type is one of those that this module reads."""
    return layout.bare(kind).code in layout.SCALARS


def is_text(kind: gdb.Type) -> bool:
    """Whether a type is C's `char`. With `signed` or `unsigned` it is a small number."""
    return layout.bare(kind).name in ("char", "char8_t") and kind.sizeof == 1


def is_byte_or_character(kind: gdb.Type) -> bool:
    """Whether an array of this type could spell out a secret."""
    bare = layout.bare(kind)
    is_byte = bare.sizeof == 1 and (bare.code == gdb.TYPE_CODE_INT or bare.name == "std::byte")
    is_wide = "wchar_t" in (kind.name, bare.name) or kind.name in ("char16_t", "char32_t")
    return is_byte or is_wide or bare.code == gdb.TYPE_CODE_CHAR


def decoder(memory: Memory, kind: gdb.Type) -> Decoder:
    """Reads a scalar."""
    size = kind.sizeof
    if size == 0:
        return lambda _: '{"tuple":[]}'
    if kind.code == gdb.TYPE_CODE_FLT:
        text = floats.reader(kind)
        return (lambda address: text(memory.read(address, size))) if text else unknown
    signed, show = _is_signed(kind), _shown(kind)
    return lambda address: show(memory.integer(address, size, signed))


def bit_field(memory: Memory, kind: gdb.Type, first_bit: int, width: int) -> Decoder:
    """Reads a bit field, given the address of its first byte."""
    signed, show, size = _is_signed(kind), _shown(kind), (first_bit + width + 7) // 8

    def decode(address: int) -> str:
        value = memory.integer(address, size) >> first_bit & (1 << width) - 1
        return show(value - (1 << width) if signed and value >> width - 1 else value)

    return decode


def enum_text(name: str, value: int) -> str:
    """An enumerator, which can be read by its name or by its number."""
    return f'{{"enum":{quote(name)},"value":{value}}}'


def _is_signed(kind: gdb.Type) -> bool:
    return bool(kind.is_signed)


def _shown(kind: gdb.Type) -> Callable[[int], str]:
    if kind.code == gdb.TYPE_CODE_BOOL:
        return lambda value: "true" if value else "false"
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = {
            field.enumval: enum_text((field.name or "").rpartition("::")[2], field.enumval)
            for field in reversed(kind.fields())
        }
        return lambda value: names.get(value) or int_text(value)
    if is_text(kind):
        return lambda value: string_text(bytes([value & 0xFF]))
    if kind.code == gdb.TYPE_CODE_CHAR and kind.sizeof > 1:
        return lambda value: quote(chr(value)) if value <= _LAST_CODE_POINT else int_text(value)
    return int_text
