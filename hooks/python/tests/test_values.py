"""Each value is read exactly, or is unknown. None of the program's code runs unless asked for."""

import array
import asyncio
import collections
import dataclasses
import datetime as dt
import enum
import functools
import ipaddress
import json
import pathlib
import queue
import random
import sys
import weakref
import zoneinfo
from decimal import Decimal
from fractions import Fraction

import pytest
from subjects import cases, need, verdict

import embee
from embee._agent.hints import Hints
from embee._agent.walker import Walker

UNKNOWN = {"unknown": True}
NOON = dt.datetime(2026, 7, 1, 12)
TEN_UTC = "2026-07-01T10:00:00+00:00"


def dump(value, **hints):
    walker = Walker(Hints(hints))
    with walker.exclusive():
        return json.loads(f"{{{walker.walk({'this': value}).members}}}", parse_float=Decimal)


def written(value, **hints):
    return dump(value, **hints)["roots"]["this"]


def content(value, **hints):
    return dump(value, **hints)["objects"][0]["value"]


class Holder:
    def __init__(self, held):
        self.held = held


def test_numbers_and_durations_are_exact():
    rng = random.Random(15)
    for _ in range(300):
        decimal = Decimal(f"{rng.randint(-(10**40), 10**40)}E-{rng.randint(1, 60)}")
        fraction = Fraction(
            rng.randint(-999, 999), 2 ** rng.randint(0, 70) * 5 ** rng.randint(0, 9)
        )
        micros = rng.randint(-(10**19), 10**19)
        assert written(decimal) in (decimal, {"int": str(int(decimal))})
        assert Fraction(written(fraction)["number"]) == fraction
        assert Fraction(written(dt.timedelta(microseconds=micros))) == Fraction(micros, 10**6)
    assert written(Fraction(1, 3))["number"] == UNKNOWN
    assert content(array.array("f", [0.1])) == [Decimal("0.1")]


class Fixed(dt.tzinfo):
    def __init__(self, hours):
        self.hours = hours

    def utcoffset(self, when):
        return dt.timedelta(hours=self.hours) + self.dst(when)

    def dst(self, when):
        return dt.timedelta(hours=1 if 4 <= when.month <= 9 else 0)


ZONES = {
    "timezone": lambda: NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=2))),
    "zoneinfo": lambda: NOON.replace(tzinfo=zoneinfo.ZoneInfo("Europe/Paris")),
    "the program's": lambda: NOON.replace(tzinfo=Fixed(1)),
    "pytz": lambda: need("pytz").timezone("Europe/Paris").localize(NOON),
    "dateutil": lambda: NOON.replace(tzinfo=need("dateutil.tz").gettz("Europe/Paris")),
    "pydantic": lambda: (
        need("pydantic").TypeAdapter(dt.datetime).validate_python("2026-07-01T12:00+02:00")
    ),
}


@pytest.mark.parametrize("zone", cases(ZONES, ["pytz", "dateutil", "pydantic"]))
def test_a_time_keeps_its_offset(zone):
    assert written(ZONES[zone]()) == {"instant": TEN_UTC, "plain": TEN_UTC}


def test_a_zone_that_could_have_an_effect_is_not_asked():
    class Counting(Fixed):
        def dst(self, when):
            self.hours += 1

    class Logging(Fixed):
        def dst(self, when):
            self.hours.append(when)

    for zone, hours in ((Counting(1), 1), (Logging([]), [])):
        assert (written(NOON.replace(tzinfo=zone)), zone.hours) == (UNKNOWN, hours)


@pytest.mark.packages
def test_numpy_keeps_its_precision():
    numpy = need("numpy")
    assert content(numpy.array([[0.1]], "float32")) == [[Decimal("0.1")]]
    moment = "2026-07-01T12:00:00.000000001"
    assert written(numpy.datetime64(moment))["instant"] == moment
    assert written(numpy.timedelta64(1, "ns")) == {"number": Decimal("1e-9"), "plain": 1}


def test_money_and_times_fill_their_columns(spec):
    path = spec("""open embee/decimal open embee/time
        sig Loan { owed, paid, term: Decimal, start, end: Instant }
        fact { all l: Loan | plus[l.owed, l.paid] = 0.3 and elapsed[l.start, l.end] = l.term }""")
    loan = dataclasses.make_dataclass("Loan", ["owed", "paid", "term", "start", "end"])
    times = (dt.timedelta(hours=2), ZONES["zoneinfo"](), NOON.replace(tzinfo=dt.timezone.utc))
    assert verdict(path, loan(Decimal("0.1"), Fraction(1, 5), *times)) == "conforms"
    assert verdict(path, loan(Decimal("0.10000000000000000001"), 0.2, *times)) == "violation"


@dataclasses.dataclass(frozen=True)
class Sku:
    code: str

    @functools.cached_property
    def size(self):
        return len(self.code)


class OrderId:
    __slots__ = ("_hash", "number")

    def __init__(self, number):
        self.number, self._hash = number, None

    def __eq__(self, other):
        return self.number == other.number

    def __hash__(self):
        self._hash = hash(self.number)
        return self._hash


VALUES = {
    "by hand": OrderId,
    "path": pathlib.Path,
    "address": lambda n: ipaddress.ip_address(f"10.0.0.{n}"),
    "network": lambda n: ipaddress.ip_network(f"10.{n}.0.0/16"),
    "fraction": lambda n: Fraction(int(n), 3),
    "dataclass": Sku,
    "attrs": lambda n: attrs_class()(n),
    "pydantic": lambda n: pydantic_class()(code=n),
    "url": lambda n: need("pydantic").HttpUrl(f"https://example.org/{n}"),
}


@functools.cache
def attrs_class():
    return need("attrs").make_class("Code", ["code"], frozen=True, slots=True)


@functools.cache
def pydantic_class():
    return need("pydantic").create_model("Code", code=(str, ...), __config__={"frozen": True})


@pytest.mark.parametrize("kind", cases(VALUES, ["attrs", "pydantic", "url"]))
def test_value_types_are_equal_by_value(spec, kind):
    path = spec("sig Thing {} sig Holder { held: Thing } fact { held in Holder lone -> Thing }")
    one, same, other = map(VALUES[kind], "112")
    getattr(one, "size", None)
    hash(one)
    assert verdict(path, [Holder(one), Holder(other)]) == "conforms"
    assert verdict(path, [Holder(one), Holder(same)]) == "violation"


def test_equality_by_hand_needs_a_hash_of_the_fields():
    class Mutable(Holder):
        def __eq__(self, other):
            return self.held == other.held

    class Unique(Holder):
        def __eq__(self, other):
            return self is other

        def __hash__(self):
            return id(self)

    for cls in (Mutable, Unique):
        assert '"equality"' not in json.dumps(dump(cls(1))["types"])


def filled(made, put="put"):
    for item in (0, 1, 2):
        getattr(made, put)(item)
    made.get_nowait()
    return made


def test_the_common_collections_are_read():
    pairs, kept = {1: 5, 2: 6}, Holder(None)
    sequences = [pairs.keys(), {5: 1, 6: 2}.values(), collections.UserList([1, 2])]
    sequences += [filled(queue.Queue()), filled(queue.SimpleQueue()), memoryview(b"\1\2")]
    sequences.append(filled(asyncio.Queue(), "put_nowait"))
    assert [content(one) for one in sequences] == [[1, 2]] * len(sequences)
    maps = [collections.UserDict(pairs)]
    if sys.version_info >= (3, 15):
        maps.append(vars(sys.modules["builtins"])["frozendict"](pairs))
    assert [content(one) for one in maps] == [{"map": [[1, 5], [2, 6]]}] * len(maps)
    assert content(collections.OrderedDict(pairs).keys()) == {"set": [1, 2]}
    assert content(collections.UserDict(pairs).keys()) == {"set": [1, 2]}
    assert len(content(weakref.WeakSet([kept]))["set"]) == 1
    assert written(range(1, 3)) == {"tuple": [1, 2]}


@pytest.mark.packages
def test_the_frozendict_package_is_read():
    assert content(need("frozendict").frozendict(tea=3)) == {"map": [["tea", 3]]}


def test_a_collection_that_cannot_be_read_is_unknown(spec):
    class Bag:
        def __iter__(self):
            return iter("abc")

    path = spec("sig Item {} sig Holder { held: set Item } fact { #Holder.held <= 2 }")
    for bag in (Bag(), (item for item in "abc"), collections.ChainMap({1: 1, 2: 2, 3: 3})):
        assert verdict(path, Holder(bag)) == "undecided"


def test_redaction_hides_buffers_and_addresses():
    for buffer in (bytearray(b"key"), array.array("B", b"key"), memoryview(b"key")):
        assert content(buffer, redact=True) == UNKNOWN
    assert content(array.array("i", [1]), redact=True) == [1]
    assert written(ipaddress.ip_address("10.0.0.1"), redact=True)["plain"] == UNKNOWN


class Node:
    def __init__(self, next=None):
        if next:
            self.next = next


class ByProperty(Node):
    next = property(lambda self: self)


class ByGetattr(Node):
    def __getattr__(self, name):
        return self


class ByDefault(Node):
    pass


ByDefault.next = ByDefault()
ACYCLIC = "sig Node { next: lone Node } fact { no n: Node | n in n.^next }"


@pytest.mark.parametrize("cls", [ByProperty, ByGetattr])
def test_what_would_be_computed_is_unknown_unless_the_mapping_calls_it(spec, cls):
    assert verdict(spec(ACYCLIC), Node(cls())) == "undecided"
    assert verdict(spec(ACYCLIC, '[field]\nNode.next = { call = "next" }'), cls()) == "violation"


def test_a_default_on_the_class_is_the_value(spec):
    assert verdict(spec(ACYCLIC), Node(ByDefault())) == "violation"


def test_a_method_that_raises_gives_unknown():
    class Order:
        def total(self):
            return 3

        def tax(self):
            raise ValueError

    calls = [{"owner": "Order", "name": "total"}, {"owner": None, "name": "tax"}]
    assert dump(Order(), calls=calls)["objects"][0]["fields"] == {"total()": 3, "tax()": UNKNOWN}


def test_an_adapter_stands_for_its_type(spec):
    class Packed:
        def __init__(self, text):
            self.text = text

    path = spec("sig Holder { held: set Int } fact { all n: Holder.held | n > 0 }")
    try:
        embee.adapt(Packed, lambda packed: [int(word) for word in packed.text.split()])
        assert [verdict(path, Holder(Packed(t))) for t in ("1 2", "1 0")] == [
            "conforms",
            "violation",
        ]
        embee.adapt(Packed, lambda packed: {"size": len(packed.text)})
        assert (
            verdict(spec("sig Packed { size: Int } fact { Packed.size = 1 }"), Packed("a"))
            == "conforms"
        )
    finally:
        embee.adapt(Packed, None)


def test_a_string_with_attributes_is_an_object_and_a_string(spec):
    class Word(str):
        pass

    first, second = Word("to"), Word("to")
    first.next, second.next = second, None
    linked = "sig Word { next: lone Word } fact { #Word = 2 and no w: Word | w in w.^next }"
    assert verdict(spec(linked), first) == "conforms"
    assert (
        verdict(spec('sig Holder { held: String } fact { Holder.held = "to" }'), Holder(first))
        == "conforms"
    )
    assert written(Word("bare")) == "bare"


def test_enums_have_their_values_and_flags_their_members(spec):
    status = enum.Enum("Status", {"VOID": "void"})
    right = enum.IntFlag("Right", "READ WRITE")
    assert written(status.VOID) == {"enum": "VOID", "value": "void", "object": {"ref": 1}}
    rights = "enum Right { READ, WRITE } sig Holder { held: set Right } fact { #Holder.held = %d }"
    for flags, count in ((right(0), 0), (right.READ, 1), (right.READ | right.WRITE, 2)):
        assert verdict(spec(rights % count), Holder(flags)) == "conforms"
    assert (
        verdict(spec("sig Holder { held: Int } fact { Holder.held = 3 }"), Holder(right(3)))
        == "conforms"
    )


def test_a_slot_that_a_default_hides_is_not_the_field(spec):
    class Named:
        __slots__ = ("size",)

    class Part(Named):
        size = 0

    path, part = spec("sig Part { size: Int } fact { Part.size = 0 }"), Part()
    assert verdict(path, part) == "conforms"
    part.size = 1
    assert verdict(path, part) == "violation"
