"""Binary floats of any width, as the shortest decimal that reads back to the same bits.

The C `float` nearest to 0.1 is 0.100000001490116…, but it is written `0.1`, as the program
would print it and as the same number arrives from JSON.
"""

import decimal
import itertools
import math
import struct
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import gdb
from embee_agent.scalars import float_text


class _Format(NamedTuple):
    exponent_bits: int
    fraction_bits: int
    # The x87 format stores the 1 before the binary point, where IEEE 754 implies it.
    stores_leading_bit: bool = False


_DOUBLE = struct.Struct("<d")
_SINGLE = struct.Struct("<f")
_SINGLE_DIGITS = 9
_FORMATS = (_Format(5, 10), _Format(8, 7), _Format(15, 63, True), _Format(15, 112))


def reader(kind: gdb.Type) -> Callable[[bytes], str] | None:
    """Gives the JSON text for the bytes of a float; nothing if its format is not known."""
    if kind.sizeof == _DOUBLE.size:
        return lambda data: float_text(_DOUBLE.unpack(data)[0])
    if kind.sizeof == _SINGLE.size:
        return _single_text
    # Formats of one size differ in how they write any number, so gdb's reading of one tells which.
    for known in _FORMATS:
        one = (1 << known.exponent_bits - 1) - 1 << known.fraction_bits + known.stores_leading_bit
        one |= known.stores_leading_bit << known.fraction_bits
        fits = one.bit_length() in range(8 * kind.sizeof - 50, 8 * kind.sizeof)
        if fits and float(gdb.Value(one.to_bytes(kind.sizeof, "little"), kind)) == 1:
            return lambda data: _text(known, int.from_bytes(data, "little"))
    return None


def _single_text(data: bytes) -> str:
    """Nine digits always identify a 32-bit float, and most need far fewer."""
    (value,) = _SINGLE.unpack(data)
    if not math.isfinite(value) or not value:
        return float_text(value)
    for digits in range(1, _SINGLE_DIGITS + 1):
        shorter = float(f"{value:.{digits}g}")
        try:
            if _SINGLE.pack(shorter) == data:
                return float_text(shorter)
        except OverflowError:
            continue
    return float_text(value)


def _text(form: _Format, bits: int) -> str:
    stored = form.fraction_bits + form.stores_leading_bit
    fraction = bits & (1 << form.fraction_bits) - 1
    all_ones = (1 << form.exponent_bits) - 1
    exponent = bits >> stored & all_ones
    sign = "-" if bits >> stored + form.exponent_bits & 1 else ""
    if exponent == all_ones:
        return float_text(math.nan if fraction else float(f"{sign}inf"))
    significand = fraction | bool(exponent) << form.fraction_bits
    step = Fraction(2) ** (max(exponent, 1) - all_ones // 2 - form.fraction_bits)
    value = significand * step
    # Below a power of two, floats lie twice as close together.
    low = value - step / (4 if not fraction and exponent > 1 else 2)
    for digits in itertools.count(1):
        context = decimal.Context(prec=digits)
        near = context.divide(decimal.Decimal(value.numerator), decimal.Decimal(value.denominator))
        if low < Fraction(near) < value + step / 2:
            break
    return f"{sign}{near}"
