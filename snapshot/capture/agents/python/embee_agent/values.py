"""The JSON text of the types that stand for a value, and not for an object with an identity.

Types are known by name, so that their modules need not be imported. Each reader gets the named
base class, whose methods a subclass cannot have replaced.
"""

import enum
import gc
import math
import sys
import weakref
from collections.abc import Callable
from typing import Any

from . import classes, times, zones
from .scalars import UNKNOWN, float_text, int_text, quote, ratio_text

Reader = Callable[[Any, Any], Any]

# No reader of dumps takes a longer number by default.
_MOST_DIGITS = 10_000
_LONGEST_RANGE = 100_000


class Unknown:
    """The class of `UNREAD`, which stands among a program's values for one that is not known."""


UNREAD = Unknown()


def _decimal_text(base: Any, value: object) -> str:
    exact = base(value)
    if not exact.is_finite():
        return float_text(math.nan if exact.is_nan() else float(exact))
    if exact and abs(exact.adjusted()) >= _MOST_DIGITS:
        return UNKNOWN
    return int_text(int(exact)) if exact == exact.to_integral_value() else f"{exact:f}"


def _fraction_text(_base: type, value: object) -> str:
    return ratio_text(classes.stored(value, "_numerator"), classes.stored(value, "_denominator"))


def _numpy_float_text(base: Any, value: Any) -> str:
    """A float of any width as its shortest decimal: a `float32` of 0.1 is 0.1."""
    if not math.isfinite(value):
        return float_text(float(value))
    return str(sys.modules["numpy"].format_float_scientific(value, trim="0"))


class Constant:
    """Stands for an enum member by its name alone, in the field `$constant` of its object."""

    def __init__(self, member: object) -> None:
        name = classes.attributes(member).get("_name_")
        self.text = f'{{"enum":{quote(name if type(name) is str else "")}}}'


def enum_text(reference: Callable[[Any], str], member: object) -> str:
    """An enum member by its name, with its value if that is a string or a number.

    `reference` gives the text that leads to its object, which has its attributes.
    """
    attributes = classes.attributes(member)
    name = attributes.get("_name_")
    value: Any = attributes.get("_value_")
    is_flag = classes.extends(type(member), enum.Flag) and type(value) is int
    if is_flag and name not in classes.inherited(type(member), "_member_map_"):
        return _flag_text(type(member), value)
    kind = classes.full_name(type(value))
    given = ""
    if kind in ("str", "int", "decimal.Decimal") or (kind == "float" and math.isfinite(value)):
        given = f',"value":{TEXTS[kind](type(value), value)}'
    name = quote(name if type(name) is str else "")
    return f'{{"enum":{name}{given},"object":{reference(member)}}}'


def _flag_text(cls: type, bits: int) -> str:
    """A combination of flags: its number, and the set of its members."""
    members = reversed(classes.inherited(cls, "_member_map_").items())
    names = {classes.stored(flag, "_value_"): name for name, flag in members}
    parts = [1 << place for place in range(bits.bit_length()) if bits >> place & 1]
    flags = [
        f'{{"enum":{quote(names.get(part, str(part)))},"value":{int_text(part)}}}' for part in parts
    ]
    return f'{{"number":{int_text(bits)},"plain":{{"set":[{",".join(flags)}]}}}}'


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
    return UNREAD if issubclass(type(item), base) else item


def _range_items(_base: type, value: range) -> object:
    return UNREAD if value[_LONGEST_RANGE:] else tuple(value)


def _string_of(base: Any, value: object) -> str:
    return quote(base.__str__(value))


# The text of a value.
TEXTS: dict[str, Callable[[Any, Any], str]] = {
    classes.full_name(Unknown): lambda _base, _value: UNKNOWN,
    classes.full_name(Constant): lambda _base, constant: constant.text,
    "int": lambda base, value: int_text(base.__int__(value)),
    "float": lambda base, value: float_text(base.__float__(value)),
    "str": _string_of,
    "bytes": lambda base, value: quote(base.decode(value, "latin-1")),
    "decimal.Decimal": _decimal_text,
    "datetime.datetime": times.datetime_text,
    "datetime.date": times.date_text,
    "datetime.time": times.time_text,
    "datetime.timedelta": times.timedelta_text,
    "uuid.UUID": lambda base, value: quote(str(base(int=base.int.__get__(value)))),
    "numpy.datetime64": times.numpy_datetime_text,
    "numpy.timedelta64": times.numpy_timedelta_text,
    "numpy.float32": _numpy_float_text,
    "numpy.float16": _numpy_float_text,
    "numpy.longdouble": _numpy_float_text,
    "pandas._libs.tslibs.nattype._NaT": lambda _base, _value: "null",
}

# The built-in types whose subclasses are objects as well if they have attributes, and the tag
# under which such an object's plain value is written.
EXTENSIBLE = {"str": "text", "bytes": "text", "int": "number", "float": "number"}

# A simpler value that is written instead.
SUBSTITUTES: dict[str, Reader] = {
    "complex": lambda base, value: (base.real.__get__(value), base.imag.__get__(value)),
    "range": _range_items,
    "mappingproxy": lambda _, value: gc.get_referents(value)[0],
    "numpy.generic": _numpy_item,
}

# The target of a weak reference, which is None once that has been freed.
WEAK_TARGETS: dict[str, Reader] = {
    classes.full_name(weakref.ReferenceType): lambda base, value: base.__call__(value),
    classes.full_name(weakref.ProxyType): _proxied,
    classes.full_name(weakref.CallableProxyType): _proxied,
}

ADDRESSES = frozenset(
    f"ipaddress.IPv{version}{kind}"
    for version in "46"
    for kind in ("Address", "Interface", "Network")
)

# Objects that are equal by a text or a number: the tag of that reading, and its JSON text.
READINGS: dict[str, tuple[str, Reader]] = {
    "fractions.Fraction": ("number", _fraction_text),
    "pathlib.PurePath": ("text", _string_of),
    "pathlib._local.PurePath": ("text", _string_of),
    "pydantic.networks._BaseUrl": ("text", _string_of),
    "pydantic.networks._BaseMultiHostUrl": ("text", _string_of),
    "pydantic_core._pydantic_core.Url": ("text", _string_of),
    "pydantic_core._pydantic_core.MultiHostUrl": ("text", _string_of),
    **dict.fromkeys(ADDRESSES, ("text", _string_of)),
}

KNOWN = frozenset((*TEXTS, *SUBSTITUTES, *WEAK_TARGETS, *READINGS))


def is_text(cls: type) -> bool:
    """Whether the instances of one of the program's or a library's classes are written in place."""
    known = next((name for name in classes.bases_by_name(cls) if name in KNOWN), None)
    return known in TEXTS and classes.module_name(cls) != __name__


def change_test(cls: type, name: str, base: Any) -> Callable[[Any], bool] | None:
    """What tells whether a value's text could change, if that of any instance of a class could.

    `name` and `base` are those of its known base.
    """
    if name in ("datetime.datetime", "datetime.time"):
        return lambda value: not zones.is_fixed(base.tzinfo.__get__(value))
    is_extended = name in EXTENSIBLE and classes.module_name(cls) not in ("builtins", "numpy")
    has_fields = name in READINGS or name == "uuid.UUID" or classes.full_name(cls) == "numpy.void"
    return (lambda _: True) if is_extended or has_fields else None
