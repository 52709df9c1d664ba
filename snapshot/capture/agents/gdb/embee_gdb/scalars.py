"""Decoders for numbers, characters, Booleans and plain enums."""

from collections.abc import Callable

import gdb
from embee_agent.scalars import int_text, quote

from . import floats, layout, poison
from .graph import Decoder, string_text, unknown
from .memory import UNKNOWN, Memory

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


def decoder(memory: Memory, kind: gdb.Type, rust: bool) -> Decoder:
    """Reads a scalar. One that holds the pattern of unwritten memory is unknown."""
    size = kind.sizeof
    if size == 0:
        return lambda _: '{"tuple":[]}'
    show = floats.reader(kind) if kind.code == gdb.TYPE_CODE_FLT else _whole_number(kind)
    if show is None:
        return unknown
    # Safe Rust leaves no member unwritten, so there a chance match would only be a nuisance.
    patterns = frozenset() if rust and size < len(poison.FRESH_WORD) else poison.patterns(size)
    # One byte in 256 matches by chance, so its neighbours must match too.
    is_sure = size > 1 or kind.code == gdb.TYPE_CODE_BOOL

    def decode(address: int) -> str:
        data = memory.read(address, size)
        is_unwritten = data in patterns and (is_sure or _is_in_unwritten_word(memory, address))
        return UNKNOWN if is_unwritten else show(data)

    return decode


def c_string(data: bytes) -> str:
    """The characters before a NUL, unless some were never written."""
    return UNKNOWN if poison.is_in_text(data) else string_text(data)


def bit_field(memory: Memory, kind: gdb.Type, first_bit: int, width: int) -> Decoder:
    """Reads a bit field, given the address of its first byte."""
    signed, show, size = _is_signed(kind), _shown(kind), (first_bit + width + 7) // 8

    def decode(address: int) -> str:
        if _is_in_unwritten_word(memory, address):
            return UNKNOWN
        value = memory.integer(address, size) >> first_bit & (1 << width) - 1
        return show(value - (1 << width) if signed and value >> width - 1 else value)

    return decode


def enum_text(name: str, value: int) -> str:
    """An enumerator, which can be read by its name or by its number."""
    return f'{{"enum":{quote(name)},"value":{value}}}'


def _whole_number(kind: gdb.Type) -> Callable[[bytes], str]:
    signed, show = _is_signed(kind), _shown(kind)
    return lambda data: show(int.from_bytes(data, "little", signed=signed))


def _is_in_unwritten_word(memory: Memory, address: int) -> bool:
    size = len(poison.FRESH_WORD)
    return memory.read(address - address % size, size) == poison.FRESH_WORD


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
