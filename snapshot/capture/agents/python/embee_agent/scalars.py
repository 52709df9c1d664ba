"""The JSON text of numbers and strings. The gdb agent uses it too."""

import math
from json.encoder import encode_basestring_ascii as quote

__all__ = ["UNKNOWN", "float_text", "int_text", "quote", "ratio_text"]

UNKNOWN = '{"unknown":true}'

_INT64 = 1 << 63


def int_text(value: int) -> str:
    """An integer of any size."""
    if -_INT64 <= value < _INT64:
        return repr(value)
    # `repr` refuses integers of more than 4,300 digits.
    from decimal import Decimal

    return f'{{"int":"{Decimal(value):f}"}}'


def float_text(value: float) -> str:
    """A float, including those that JSON has no number for."""
    return repr(value) if math.isfinite(value) else f'{{"float":"{value!r}"}}'


def ratio_text(numerator: int, denominator: int) -> str:
    """A fraction as an exact decimal, or unknown if it has none: 3/4 is 0.75, and 1/3 unknown."""
    common = math.gcd(numerator, denominator)
    numerator, denominator = numerator // common, denominator // common
    if denominator == 1:
        return int_text(numerator)
    # A denominator of 2^a * 5^b divides 10^max(a, b), and has more bits than that exponent.
    places = denominator.bit_length()
    digits, rest = divmod(abs(numerator) * 10**places, denominator)
    if rest:
        return UNKNOWN
    from decimal import Decimal

    text = f"{Decimal(digits):f}".rjust(places + 1, "0")
    return f"{'-' if numerator < 0 else ''}{text[:-places]}.{text[-places:].rstrip('0')}"
