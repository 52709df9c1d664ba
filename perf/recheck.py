"""Times the checker's part of a recheck after one field has changed: `recheck.py SIZE [WORKLOAD...]`.

It talks to the `embee serve` on the PATH as a hook would, and prints a table. It needs Linux.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

WORKLOADS = Path(__file__).resolve().parent / "workloads"
# For each workload, a type and its field to which 1 may be added without breaking a fact.
CHANGES = {"dlist": ("Node", "value"), "rbtree": ("Node", "key"), "shop": ("Product", "stock")}
# The first changes are checked whole, until it pays to keep the state.
WARM_UP = 40
TIMED = 2000


class Server:
    """One `embee serve`, with one specification."""

    def __init__(self, spec: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(["embee", "serve"], stdin=pipe, stdout=pipe, text=True)
        self.ask(json.dumps({"op": "load", "spec": str(spec)}))

    def ask(self, lines: str, requests: int = 1) -> None:
        assert self.process.stdin and self.process.stdout
        print(lines, file=self.process.stdin, flush=True)
        for _ in range(requests):
            reply = json.loads(self.process.stdout.readline())
            if not reply["ok"] or reply.get("verdict", "conforms") != "conforms":
                sys.exit(reply.get("error") or reply["text"])

    def check(self, dump: dict[str, Any]) -> None:
        self.ask('{"op":"check","handle":0,"dumps":1}\n' + json.dumps(dump, separators=(",", ":")))

    def processor_seconds(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def megabytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) // 1024


def load(workload: str, size: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "dump.json")
        script = str(WORKLOADS / "make_dump.py")
        subprocess.run([sys.executable, "-B", script, workload, str(size), "-o", path], check=True)
        objects: list[dict[str, Any]] = json.loads(Path(path).read_text())["objects"]
    return objects


def measure(workload: str, size: int) -> str:
    objects, (kind, field) = load(workload, size), CHANGES[workload]
    changeable = [record for record in objects if record["type"].endswith(kind)]
    # This leaves room between the keys of a search tree.
    for record in changeable:
        record["fields"][field] *= 2 * (WARM_UP + TIMED)
    # A hook's root is one object that holds all the others.
    holder = {"id": 1 << 50, "type": "list", "value": [{"ref": record["id"]} for record in objects]}
    roots = {"this": {"ref": holder["id"]}}
    server, generator = Server(WORKLOADS / f"specs/{workload}.als"), random.Random(1)
    server.check({"embee": 1, "base": 0, "roots": roots, "objects": [holder, *objects]})

    def change(count: int) -> tuple[float, float]:
        started, spent = time.perf_counter(), server.processor_seconds()
        for record in generator.choices(changeable, k=count):
            record["fields"][field] += 1
            server.check({"change": 0, "roots": roots, "objects": [record]})
        return server.processor_seconds() - spent, time.perf_counter() - started

    (start_up, _), (spent, waited) = change(WARM_UP), change(TIMED)
    figures = f"{spent / TIMED * 1e6:.0f} | {waited / TIMED * 1e6:.0f} | {start_up:.1f}"
    row = f"| {workload} | `{kind}.{field}` | {figures} | {server.megabytes()} |"
    server.process.communicate()
    return row


if __name__ == "__main__":
    print("| Workload | Changed | Processor µs | Round trip µs | Processor seconds to start | MB |")
    print("|---|---|--:|--:|--:|--:|")
    for name in sys.argv[2:] or CHANGES:
        print(measure(name, int(sys.argv[1])), flush=True)
