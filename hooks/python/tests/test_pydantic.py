import datetime as dt

import pytest
from subjects import need, verdict
from test_values import dump

pydantic = need("pydantic")


class Booking(pydantic.BaseModel):
    start: dt.datetime
    end: dt.datetime


class Extra(pydantic.BaseModel, extra="allow"):
    name: str
    _secret: int = pydantic.PrivateAttr(default=3)

    @pydantic.computed_field
    @property
    def size(self) -> int:
        return 2


@pytest.mark.parametrize(
    ("zone", "start", "expected"),
    [
        ("", "10:00", "violation"),
        ("Z", "12:00+02:00", "violation"),
        ("Z", "10:00-02:00", "conforms"),
    ],
)
def test_bookings_overlap_across_zones(spec, zone, start, expected):
    path = spec("""open embee/time sig Booking { start, end: Instant }
        fact { no disj a, b: Booking | a.start < b.end and b.start < a.end }""")
    first = Booking(start=f"2026-03-01T09:00{zone}", end=f"2026-03-01T11:00{zone}")
    second = Booking(start=f"2026-03-01T{start}", end=f"2026-03-01T18:00{zone}")
    assert verdict(path, [first, second]) == expected


def test_extra_and_private_attributes_are_fields():
    state = dump(Extra(name="a", level=-1))
    (only,) = state["objects"]
    assert only["fields"] == {"name": "a", "level": -1, "_secret": 3}
    assert (state["types"][only["type"]]["computed"], "value" in only) == (["size"], False)


def test_a_computed_field_is_unknown_unless_the_mapping_calls_it(spec):
    text = "sig Extra { size: Int } fact { Extra.size = 2 }"
    assert verdict(spec(text), Extra(name="a")) == "undecided"
    called = spec(text, '[field]\nExtra.size = { call = "size" }')
    assert verdict(called, Extra(name="a")) == "conforms"
