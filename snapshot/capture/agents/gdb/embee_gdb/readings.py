"""Structs that stand for an instant, a number or a text, such as `timespec` and `Ipv4Addr`.

Each stays an object, and a reference to it gains a second reading:
`{"number": 1.5, "plain": {"ref": 7}}`. A reading is exact, or it is unknown.
"""

import datetime
import ipaddress
import re
import uuid
from collections.abc import Callable
from fractions import Fraction

import gdb
from embee_agent.scalars import quote

from . import floats, layout
from .graph import Kind, string_text, unknown
from .layout import find
from .memory import UNKNOWN, Memory

# Each is given the address of the struct.
Integer = Callable[[int], int]
Quantity = Callable[[int], Fraction | None]
Text = Callable[[int], str]
# The tag of a reading, and what gives its JSON text.
Reading = tuple[str, Text]

_NANOSECONDS = 10**9
_DAY = 86_400
_EPOCH = datetime.datetime(1970, 1, 1)
_UTC = "+00:00"


def attach(memory: Memory, kind: Kind, record: gdb.Type, redact: bool) -> None:
    """Gives a kind its readings, if it is one of the known types in a known layout."""
    name = layout.without_arguments(kind.name)
    build = next((build for pattern, build in _BUILDERS if re.fullmatch(pattern, name)), None)
    try:
        kind.readings = build(memory, record) if build else []
    except (LookupError, RuntimeError):
        return
    if redact and any(tag != "number" for tag, _ in kind.readings):
        # The fields would give away, as numbers, what the launcher hides in the reading.
        kind.fields = [(label, offset, unknown) for label, offset, _ in kind.fields or []]


def _integer(memory: Memory, record: gdb.Type, *path: str) -> Integer:
    """Reads an integer member, through wrappers such as `NonZero`."""
    outer = find(record, *path)
    parts = [layout.Member(0, outer.type), *(part for _, part in layout.members(outer.type))]
    for offset, kind in parts:
        if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR):
            start, size, signed = outer.offset + offset, kind.sizeof, kind.is_signed
            return lambda address: memory.integer(address + start, size, signed)
    raise LookupError(path)


def _number(quantity: Quantity) -> Reading:
    def text(address: int) -> str:
        value = quantity(address)
        # A fraction has a finite decimal form if its denominator divides a power of ten.
        places = 0 if value is None else value.denominator.bit_length()
        if value is None or 10**places % value.denominator:
            return UNKNOWN
        whole, rest = divmod(int(abs(value) * 10**places), 10**places)
        return f"{'-' * (value < 0)}{whole}.{rest:0{places}}".rstrip("0").rstrip(".")

    return "number", text


def _instant(since_epoch: Quantity, zone: str) -> Reading:
    def text(address: int) -> str:
        seconds = since_epoch(address)
        if seconds is None or _NANOSECONDS % seconds.denominator:
            return UNKNOWN
        whole, rest = divmod(int(seconds * _NANOSECONDS), _NANOSECONDS)
        try:
            moment = _EPOCH + datetime.timedelta(seconds=whole)
        except OverflowError:
            return UNKNOWN
        return quote(moment.isoformat() + f".{rest:09}".rstrip("0").rstrip(".") + zone)

    return "instant", text


def _date(year: Integer, month: Integer, day: Integer, days_later: Integer) -> Reading:
    def text(at: int) -> str:
        try:
            first = datetime.date(year(at), month(at), day(at))
            return quote((first + datetime.timedelta(days_later(at))).isoformat())
        except (ValueError, OverflowError):
            return UNKNOWN

    return "instant", text


def _seconds(memory: Memory, record: gdb.Type, whole: str, part: str, parts: int) -> Quantity:
    seconds, rest = _integer(memory, record, whole), _integer(memory, record, part)
    return lambda address: seconds(address) + Fraction(rest(address), parts)


def _c_time(part: str, parts: int) -> Callable[[Memory, gdb.Type], list[Reading]]:
    """C has one type for a time and a duration, so the specification's column chooses."""

    def build(memory: Memory, record: gdb.Type) -> list[Reading]:
        seconds = _seconds(memory, record, "tv_sec", part, parts)
        return [_number(seconds), _instant(seconds, _UTC)]

    return build


def _ticks(memory: Memory, duration: gdb.Type) -> Quantity:
    """A `std::chrono::duration` in seconds."""
    count = find(duration, "__r")
    ratio = re.search(r"std::ratio<(\d+)\w*, (\d+)\w*>", duration.name or "")
    if ratio is None:
        raise LookupError(duration.name)
    period = Fraction(int(ratio[1]), int(ratio[2]))
    read = floats.reader(count.type) if count.type.code == gdb.TYPE_CODE_FLT else None
    if read is None:
        whole = _integer(memory, duration, "__r")
        return lambda address: whole(address) * period

    def seconds(address: int) -> Fraction | None:
        text = read(memory.read(address + count.offset, count.type.sizeof))
        return None if text.startswith("{") else Fraction(text) * period

    return seconds


def _time_point(memory: Memory, record: gdb.Type) -> list[Reading]:
    seconds = _ticks(memory, find(record, "__d").type)
    clock = layout.name_parts(str(layout.bare(record.template_argument(0))))[-1]
    zone = {"system_clock": _UTC, "local_t": ""}.get(clock)
    # Other clocks count from a moment of their own, which only orders their times.
    return [_number(seconds) if zone is None else _instant(seconds, zone)]


def _year_month_day(memory: Memory, record: gdb.Type) -> list[Reading]:
    year, month, day = (_integer(memory, record, name) for name in ("_M_y", "_M_m", "_M_d"))
    return [_date(year, month, day, lambda _: 0)]


def _packed_date(memory: Memory, record: gdb.Type) -> tuple[Integer, Integer]:
    """chrono keeps a year from bit 13 up, and the day of the year in the nine bits below."""
    names = {name for name, _ in layout.members(record)}
    packed = _integer(memory, record, "yof" if "yof" in names else "ymdf")
    return lambda at: packed(at) >> 13, lambda at: (packed(at) >> 4 & 0x1FF) - 1


def _naive_date(memory: Memory, record: gdb.Type) -> list[Reading]:
    year, days = _packed_date(memory, record)
    return [_date(year, lambda _: 1, lambda _: 1, days)]


def _date_time(zone: str) -> Callable[[Memory, gdb.Type], list[Reading]]:
    """chrono's `DateTime` holds its time in UTC, whatever its zone."""

    def build(memory: Memory, record: gdb.Type) -> list[Reading]:
        year, days = _packed_date(memory, record)
        second, fraction = (_integer(memory, record, "time", name) for name in ("secs", "frac"))

        def since_epoch(at: int) -> Fraction | None:
            is_leap_second = fraction(at) >= _NANOSECONDS
            if is_leap_second or not datetime.MINYEAR <= year(at) <= datetime.MAXYEAR:
                return None
            day = (datetime.datetime(year(at), 1, 1) - _EPOCH).days + days(at)
            return day * _DAY + second(at) + Fraction(fraction(at), _NANOSECONDS)

        return [_instant(since_epoch, zone)]

    return build


def _rust_decimal(memory: Memory, record: gdb.Type) -> list[Reading]:
    """A 96-bit integer. `flags` has the number of decimal places in its third byte, and the sign."""
    flags, high, middle, low = (_integer(memory, record, n) for n in ("flags", "hi", "mid", "lo"))

    def value(at: int) -> Fraction:
        digits = high(at) << 64 | middle(at) << 32 | low(at)
        return Fraction(-digits if flags(at) >> 31 else digits, 10 ** (flags(at) >> 16 & 0xFF))

    return [_number(value)]


def _path(memory: Memory, record: gdb.Type) -> list[Reading]:
    start, length = (find(record, "_M_pathname", n).offset for n in ("_M_p", "_M_string_length"))
    word = memory.word
    return [("text", lambda at: string_text(memory.read(word(at + start), word(at + length))))]


def _host(data: bytes) -> str:
    address = ipaddress.ip_address(data)
    mapped = address.ipv4_mapped if isinstance(address, ipaddress.IPv6Address) else None
    return str(address) if mapped is None else f"::ffff:{mapped}"


def _whole(show: Callable[[bytes], str]) -> Callable[[Memory, gdb.Type], list[Reading]]:
    """For a struct that is nothing but the 4 or 16 bytes of an address or a UUID."""

    def build(memory: Memory, record: gdb.Type) -> list[Reading]:
        size = record.sizeof
        return [("text", lambda at: quote(show(memory.read(at, size))))] if size in (4, 16) else []

    return build


def _rust_address(memory: Memory, record: gdb.Type) -> list[Reading]:
    """An address of Rust's, with or without a port, or an enum's variant that holds one."""
    octets, names = find(record, "octets"), {name for name, _ in layout.members(record)}
    port, scope = (
        _integer(memory, record, name) if name in names else None for name in ("port", "scope_id")
    )

    def text(at: int) -> str:
        host = _host(memory.read(at + octets.offset, octets.type.sizeof))
        if scope:
            host = f"[{host}%{scope(at)}]" if scope(at) else f"[{host}]"
        return quote(f"{host}:{port(at)}" if port else host)

    return [("text", text)]


def _rust_seconds(whole: str, part: str) -> Callable[[Memory, gdb.Type], list[Reading]]:
    return lambda memory, record: [_number(_seconds(memory, record, whole, part, _NANOSECONDS))]


def _system_time(memory: Memory, record: gdb.Type) -> list[Reading]:
    return [_instant(_seconds(memory, record, "tv_sec", "tv_nsec", _NANOSECONDS), _UTC)]


_BUILDERS: list[tuple[str, Callable[[Memory, gdb.Type], list[Reading]]]] = [
    ("timespec", _c_time("tv_nsec", _NANOSECONDS)),
    ("timeval", _c_time("tv_usec", 10**6)),
    ("in6?_addr", _whole(_host)),
    ("std::chrono::duration", lambda memory, record: [_number(_ticks(memory, record))]),
    ("std::chrono::time_point", _time_point),
    ("std::chrono::year_month_day", _year_month_day),
    ("std::filesystem::(__cxx11::)?path", _path),
    ("std::time::SystemTime", _system_time),
    ("std::time::Instant", _rust_seconds("tv_sec", "tv_nsec")),
    (r"core::time::Duration|chrono::\w+::(TimeDelta|Duration)", _rust_seconds("secs", "nanos")),
    (r"core::net::\w+::(Ipv[46]Addr|SocketAddrV[46]|(Ip|Socket)Addr::V[46])", _rust_address),
    ("chrono::naive::date::NaiveDate", _naive_date),
    ("chrono::naive::datetime::NaiveDateTime", _date_time("")),
    ("chrono::datetime::DateTime", _date_time(_UTC)),
    ("rust_decimal::decimal::Decimal", _rust_decimal),
    ("uuid::Uuid", _whole(lambda data: str(uuid.UUID(bytes=data)))),
]
