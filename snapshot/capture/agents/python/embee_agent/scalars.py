"""The JSON text of values that have no identity: numbers, strings, dates and the like."""

import gc
import math
import sys
import weakref
from collections.abc import Callable
from json.encoder import encode_basestring_ascii as quote
from typing import Any

from . import classes

__all__ = ["CONVERSIONS", "decimal_text", "enum_text", "float_text", "int_text", "quote"]

_INT64 = 1 << 63
_CLOCK_PARTS = ("hour", "minute", "second", "microsecond")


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


def decimal_text(value: Any) -> str:
    """A `Decimal`: exact if it is whole, else the nearest float."""
    exact = sys.modules["decimal"].Decimal(value)
    if exact.is_nan():
        return float_text(math.nan)
    if exact.is_finite() and exact == exact.to_integral_value():
        return int_text(int(exact))
    return float_text(float(exact))


def enum_text(member: object) -> str:
    """An enum member by its name; a combination of flags has only its number."""
    read = classes.dict_reader(type(member))
    attributes = read(member) if read else {}
    name, number = attributes.get("_name_"), attributes.get("_value_")
    if type(name) is not str:
        name = str(number) if type(number) is int else ""
    return f'{{"enum":{quote(name)}}}'


def _moment(base: Any, value: object) -> str:
    """A `datetime` in ISO form: in UTC if its zone is the standard library's."""
    zone = base.tzinfo.__get__(value)
    day, clock = base.date(value), base.time(value)
    local = base.combine(day, clock)
    if classes.full_name(type(zone)) in ("datetime.timezone", "zoneinfo.ZoneInfo"):
        try:
            return f"{(local - base.utcoffset(value)).isoformat()}+00:00"
        except OverflowError:
            return str(base.isoformat(value))
    return str(local.isoformat())


def _proxied(_base: type, proxy: object) -> object:
    """The object behind a `weakref.proxy`, which forwards every question to that object."""
    import ctypes

    argument = ctypes.py_object(proxy)
    if sys.version_info >= (3, 13):
        found = ctypes.py_object()
        if ctypes.pythonapi.PyWeakref_GetRef(argument, ctypes.byref(found)) != 1:
            return None
        target = found.value
        ctypes.pythonapi.Py_DecRef(found)
        return target
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)
    address = prototype(("PyWeakref_GetObject", ctypes.pythonapi))(argument)
    return ctypes.cast(address, ctypes.py_object).value


def _numpy_item(base: Any, value: object) -> object:
    item = base.item(value)
    return float(item) if issubclass(type(item), base) else item


# Types that stand for a simpler value, by name so that their modules need not be imported.
# Each conversion gets the named base class, whose methods a subclass cannot have replaced.
CONVERSIONS: dict[str, Callable[[Any, Any], object]] = {
    "int": lambda base, value: base.__int__(value),
    "float": lambda base, value: base.__float__(value),
    "str": lambda base, value: base.__str__(value),
    "bytes": lambda base, value: base.decode(value, "latin-1"),
    "complex": lambda base, value: (base.real.__get__(value), base.imag.__get__(value)),
    "range": lambda _, value: (value.start, value.stop, value.step),
    "mappingproxy": lambda _, value: gc.get_referents(value)[0],
    "datetime.datetime": _moment,
    "datetime.date": lambda base, value: base.isoformat(value),
    "datetime.time": lambda base, value: base.isoformat(
        base(*(getattr(base, part).__get__(value) for part in _CLOCK_PARTS))
    ),
    "datetime.timedelta": lambda base, value: base.total_seconds(value),
    "uuid.UUID": lambda base, value: str(base(int=base.int.__get__(value))),
    "numpy.generic": _numpy_item,
    classes.full_name(weakref.ReferenceType): lambda base, value: base.__call__(value),
    classes.full_name(weakref.ProxyType): _proxied,
    classes.full_name(weakref.CallableProxyType): _proxied,
}
