"""Times a check of orders with decimals and instants against the same with integers: `orders.py COUNT`.

It runs the `embee` on the PATH, and prints a table. Both inputs hold the same amounts and times: one as
19.99 and ISO 8601, the other as cents and milliseconds. Both are timed as plain JSON and as a dump.
"""

import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path

RUNS = 5
ORDERS_PER_CUSTOMER = 10
START = datetime(2026, 1, 1, tzinfo=timezone.utc)
START_MILLIS = int(START.timestamp()) * 1000
DAY_MILLIS = 86_400_000

SPEC = """{opens}
sig customers {{ id: Int, spent: {money} }}
sig orders {{ customer: Int, net, tax, total: {money}, created, shipped: {time} }}
fact AddsUp {{ all o: orders | o.total = plus[o.net, o.tax] }}
fact Positive {{ all o: orders | o.total > 0 }}
fact Spent {{ all c: customers | c.spent = (sum o: customer.(c.id) | o.total) }}
fact InOrder {{ all o: orders | o.created < o.shipped }}
fact Prompt {{ all o: orders | {waited} <= {two_days} }}
fact Apart {{ all disj a, b: orders | a.created != b.created }}
"""
WITH_INTEGERS = SPEC.format(
    opens="", money="Int", time="Int", waited="minus[o.shipped, o.created]", two_days=2 * DAY_MILLIS
)
WITH_DECIMALS = SPEC.format(
    opens="open embee/time",
    money="Decimal",
    time="Instant",
    waited="elapsed[o.created, o.shipped]",
    two_days="days[2]",
)


def records(count: int, has_decimals: bool) -> Iterator[tuple[str, str]]:
    """Each object's type, and its fields as JSON. The orders come first."""

    def money(cents: int) -> str:
        return f"{cents // 100}.{cents % 100:02}" if has_decimals else str(cents)

    def instant(millis: int) -> str:
        if not has_decimals:
            return str(START_MILLIS + millis)
        return json.dumps(
            (START + timedelta(milliseconds=millis)).isoformat(timespec="milliseconds")
        )

    draw = random.Random(1)
    spent = [0] * max(count // ORDERS_PER_CUSTOMER, 1)
    created = 0
    for _ in range(count):
        customer, net = draw.randrange(len(spent)), draw.randrange(100, 50_000)
        tax = net // 5
        spent[customer] += net + tax
        created += draw.randrange(1, 60_000)
        shipped = created + draw.randrange(1, 2 * DAY_MILLIS)
        amounts = f'"net":{money(net)},"tax":{money(tax)},"total":{money(net + tax)}'
        times = f'"created":{instant(created)},"shipped":{instant(shipped)}'
        yield "orders", f'{{"customer":{customer},{amounts},{times}}}'
    for customer, cents in enumerate(spent):
        yield "customers", f'{{"id":{customer},"spent":{money(cents)}}}'


def as_plain_json(objects: list[tuple[str, str]]) -> str:
    def listed(name: str) -> str:
        return f'"{name}":[' + ",\n".join(fields for kind, fields in objects if kind == name) + "]"

    return "{" + listed("orders") + "," + listed("customers") + "}"


def as_dump(objects: list[tuple[str, str]]) -> str:
    lines = (
        f'{{"id":{at},"type":"{kind}","fields":{fields}}}'
        for at, (kind, fields) in enumerate(objects)
    )
    return '{"embee":1,"objects":[' + ",\n".join(lines) + "]}"


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(spec: Path, state: Path) -> float:
    """Processor time, which other work on the machine disturbs less than the time on the clock."""
    start = processor_seconds()
    subprocess.run(["embee", "check", spec, state], check=True, stdout=subprocess.DEVNULL)
    return processor_seconds() - start


def main() -> None:
    count = int(sys.argv[1])
    variants = [
        (WITH_INTEGERS, list(records(count, False))),
        (WITH_DECIMALS, list(records(count, True))),
    ]
    print("| Input | Integers, s | Decimals and instants, s | Ratio |\n|---|--:|--:|--:|")
    for name, text_of in [("Plain JSON", as_plain_json), ("Dump", as_dump)]:
        with tempfile.TemporaryDirectory() as folder:
            files = [(Path(folder, f"{at}.als"), Path(folder, f"{at}.json")) for at in range(2)]
            for (spec, state), (spec_text, objects) in zip(files, variants, strict=True):
                spec.write_text(spec_text)
                state.write_text(text_of(objects))
            # The two take turns, so that a busy moment slows both.
            runs = [[seconds(spec, state) for spec, state in files] for _ in range(RUNS)]
        integers, decimals = (statistics.median(times) for times in zip(*runs, strict=True))
        print(
            f"| {name} | {integers:.2f} | {decimals:.2f} | {decimals / integers:.2f} |", flush=True
        )


if __name__ == "__main__":
    main()
