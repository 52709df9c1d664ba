"""Times every reader and every report at a size and at ten times that: `tenfold.py SIZE`.

It runs the `embee` on the PATH, and prints a table. Heap dumps need `java` and `node`.
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

BIG_TREE_MAP = Path(__file__).resolve().parent / "capture/BigTreeMap.java"
CHAIN = "sig Node { next: lone Node } fact { no n: Node | n in n.^next }"
COUNTER = "one sig Root { var n: Int } fact { always Root.n' > Root.n }"
SNAPSHOT = """class Node { constructor(next) { this.next = next; } }
for (let n = +process.argv[1]; n > 0; n--) globalThis.first = new Node(globalThis.first ?? null);
require("v8").writeHeapSnapshot("input");"""

# Writes `spec.als` and `input` in the current folder.
Maker = Callable[[int], None]


def write(spec: str, content: str | bytes) -> None:
    Path("spec.als").write_text(spec)
    Path("input").write_bytes(content.encode() if isinstance(content, str) else content)


def chain(size: int, last: object = None) -> str:
    links = [{"ref": n + 1} for n in range(size - 1)] + [last]
    nodes = [{"id": n, "type": "Node", "fields": {"next": link}} for n, link in enumerate(links)]
    return json.dumps({"embee": 1, "objects": nodes})


def dump(size: int) -> None:
    write(CHAIN, chain(size))


def gzipped(size: int) -> None:
    write(CHAIN, gzip.compress(chain(size).encode(), compresslevel=1))


def utf_16(size: int) -> None:
    write(CHAIN, chain(size).encode("utf-16"))


def plain_json(size: int) -> None:
    write(
        "sig Root { n: Int } fact { #Root = #Root.n }", json.dumps([{"n": n} for n in range(size)])
    )


def json_lines(size: int) -> None:
    write("one sig Root { n: Int }", "\n".join(json.dumps({"n": n}) for n in range(size)))


def itf(size: int) -> None:
    states = [{"n": {"#bigint": str(n)}} for n in range(size)]
    write(COUNTER, json.dumps({"#meta": {"format": "ITF"}, "vars": ["n"], "states": states}))


def xml(size: int) -> None:
    atoms = [f'<atom label="Node${n}"/>' for n in range(size)]
    tuples = "".join(f"<tuple>{atoms[n - 1]}{atoms[n]}</tuple>" for n in range(1, size))
    sig = f'<sig label="this/Node" ID="4" parentID="2">{"".join(atoms)}</sig>'
    field = f'<field label="next" ID="5" parentID="4">{tuples}</field>'
    univ = '<sig label="univ" ID="2" builtin="yes"/>'
    write(CHAIN, f'<alloy><instance bitwidth="4" maxseq="3">{sig}{field}{univ}</instance></alloy>')


def hprof(size: int) -> None:
    write("sig Entry { left: lone Entry } fact { no e: Entry | e in e.^left }", "")
    Path("spec.toml").write_text('[sig]\nEntry = "TreeMap$Entry"')
    subprocess.run(["java", BIG_TREE_MAP, str(size), "input.hprof"], check=True)
    Path("input.hprof").replace("input")


def v8(size: int) -> None:
    write(CHAIN, "")
    subprocess.run(["node", "-e", SNAPSHOT, str(size)], check=True)


def specification(size: int) -> None:
    facts = (
        f"pred p{n}[x: Node] {{ #x.next < {n + 2} }} fact {{ p{n}[Node] or some Node }}"
        for n in range(size)
    )
    write("\n".join([CHAIN, *facts]), chain(3))


def mapping(size: int) -> None:
    write("\n".join([CHAIN, *(f"sig S{n} in Node {{}}" for n in range(size))]), chain(3))
    Path("spec.toml").write_text(
        "\n".join(["[sig]", *(f'S{n} = "Node.next"' for n in range(size))])
    )


def violations(size: int) -> None:
    write(CHAIN, "\n".join([chain(20, last={"ref": 0})] * size))


def measure(make: Maker, size: int, options: list[str]) -> tuple[float, int]:
    """Seconds and megabytes. A child makes the files, since the peak of memory is inherited."""
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if not (child := os.fork()):
            make(size)
            os._exit(0)
        os.waitpid(child, 0)
        started = time.monotonic()
        with open("report", "w") as report:
            check = subprocess.Popen(
                ["embee", "check", "spec.als", "input", *options], stdout=report
            )
        _, status, usage = os.wait4(check.pid, 0)
        if os.waitstatus_to_exitcode(status) != (1 if make is violations else 0):
            raise SystemExit(f"{make.__name__} of {size} got the wrong verdict")
        return time.monotonic() - started, usage.ru_maxrss // 1024


def row(name: str, size: int, unit: str, run: Callable[[int], tuple[float, int]]) -> None:
    (seconds, megabytes), (more_seconds, more_megabytes) = run(size), run(10 * size)
    figures = f"{seconds:.2f}, {more_seconds:.2f} | {megabytes}, {more_megabytes}"
    print(f"| {name} | {size:,} {unit} | {figures} |", flush=True)


def main() -> None:
    size = int(sys.argv[1])
    readers: list[tuple[str, Maker, int, str]] = [
        ("Dump", dump, size, "objects"),
        ("Dump, gzipped", gzipped, size, "objects"),
        ("Dump, UTF-16", utf_16, size, "objects"),
        ("Plain JSON", plain_json, size, "objects"),
        ("JSON Lines", json_lines, size // 10, "lines"),
        ("ITF", itf, size // 10, "states"),
        ("Alloy XML", xml, size, "atoms"),
        ("HPROF", hprof, size, "entries"),
        ("V8 snapshot", v8, size, "objects"),
        ("Specification", specification, size // 100, "facts"),
        ("Mapping", mapping, max(size // 1000, 1), "expressions"),
    ]
    print("| What | Size | Seconds at 1 and 10 times | MB |\n|---|--:|--:|--:|")
    for name, make, count, unit in readers:
        row(name, count, unit, partial(measure, make, options=[]))
    for form in ["text", "json", "junit", "sarif", "html"]:
        run = partial(measure, violations, options=["--format", form])
        row(f"`--format {form}`", size // 100, "failing dumps", run)


if __name__ == "__main__":
    main()
