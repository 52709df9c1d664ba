"""The JSON text of times, dates and durations.

Each function gets the library's own class, whose methods a subclass cannot have replaced.
"""

import types
from typing import Any

from . import classes, zones
from .scalars import UNKNOWN, int_text, quote, ratio_text

_CLOCK_PARTS = ("hour", "minute", "second", "microsecond")
_BILLION = 10**9
# The length of NumPy's units in attoseconds. Months and years have no fixed length.
_NUMPY_UNITS = {
    **{unit: 1000**power for power, unit in enumerate(("as", "fs", "ps", "ns", "us", "ms", "s"))},
    **{unit: size * 10**18 for unit, size in (("m", 60), ("h", 3600), ("D", 86400), ("W", 604800))},
}


def _instant(text: str, plain: str = "") -> str:
    return f'{{"instant":"{text}","plain":{plain or quote(text)}}}'


def _part(base: Any, value: object, name: str) -> Any:
    """A part of a time. pandas keeps some of them in fields of its own, written in C."""
    member = classes.inherited(type(value), name)
    if type(member) is not types.GetSetDescriptorType:
        member = classes.members(base).get(name)
    return 0 if member is None else member.__get__(value)


def _offset(base: Any, value: object, when: object) -> Any:
    """How far a time's zone is ahead of UTC: a `timedelta`, None if it has none, or `UNKNOWN`."""
    zone = base.tzinfo.__get__(value)
    if zone is None:
        return None
    try:
        return base.utcoffset(when) if zones.can_ask(zone) else UNKNOWN
    except Exception:
        return UNKNOWN


def datetime_text(base: Any, value: object) -> str:
    """A `datetime` in ISO form: in UTC if it has a zone, so that equal ones have one text."""
    exact = base.combine(base.date(value), base.timetz(value))
    offset = _offset(base, value, exact)
    if isinstance(offset, str):
        return UNKNOWN
    local = exact.replace(tzinfo=None)
    try:
        shown, zone = (local, "") if offset is None else (local - offset, "+00:00")
    except OverflowError:
        return _instant(exact.isoformat())
    if nanoseconds := _part(base, value, "nanosecond"):
        return _instant(f"{shown.isoformat(timespec='microseconds')}{nanoseconds:03}{zone}")
    return _instant(shown.isoformat() + zone)


def date_text(base: Any, value: object) -> str:
    """A `date` in ISO form."""
    return _instant(base.isoformat(value))


def time_text(base: Any, value: object) -> str:
    """A time of day in ISO form, with its offset if it has one."""
    parts = [getattr(base, part).__get__(value) for part in _CLOCK_PARTS]
    exact = base(*parts, tzinfo=base.tzinfo.__get__(value))
    return UNKNOWN if _offset(base, value, exact) is UNKNOWN else quote(exact.isoformat())


def timedelta_text(base: Any, value: object) -> str:
    """A duration as its exact number of seconds."""
    days, seconds, micro, nano = (
        _part(base, value, name) for name in ("days", "seconds", "microseconds", "nanoseconds")
    )
    return ratio_text((days * 86400 + seconds) * _BILLION + micro * 1000 + nano, _BILLION)


def numpy_datetime_text(base: Any, value: Any) -> str:
    """A `datetime64`. Below a microsecond NumPy gives a count, which still fills an `Int`."""
    item = base.item(value)
    if item is None:
        return "null"
    if type(item) is not int:
        return _instant(item.isoformat())
    is_readable = value.dtype.name == "datetime64[ns]"
    return _instant(base.__str__(value), int_text(item)) if is_readable else int_text(item)


def numpy_timedelta_text(base: Any, value: Any) -> str:
    """A `timedelta64` in seconds. As for a `datetime64`, a count still fills an `Int`."""
    item = base.item(value)
    if item is None:
        return "null"
    if type(item) is not int:
        return timedelta_text(type(item), item)
    size = _NUMPY_UNITS.get(value.dtype.name.partition("[")[2].rstrip("]"))
    seconds = UNKNOWN if size is None else ratio_text(item * size, 10**18)
    return f'{{"number":{seconds},"plain":{int_text(item)}}}'
