#!/usr/bin/env python3
"""Types into a specification through `embee lsp`, and times each edit until its diagnostics arrive."""

import argparse
import json
import os
import random
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

TYPED = "\nfact { all x: univ | some x.iden }\n"


class Server:
    def __init__(self, program: str) -> None:
        self.process = subprocess.Popen(
            [program, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def send(self, method: str, params: object, **more: int) -> None:
        assert self.process.stdin
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self) -> Any:
        assert self.process.stdout
        length = int(self.process.stdout.readline().split(b":")[1])
        self.process.stdout.readline()
        return json.loads(self.process.stdout.read(length))

    def await_diagnostics(self, version: int) -> None:
        while self.receive().get("params", {}).get("version") != version:
            pass

    def processor_ms(self) -> float:
        """The time of all its threads, as Linux counts it."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spec", type=Path)
    parser.add_argument("--edits", type=int, default=300)
    options = parser.parse_args()
    text, uri = options.spec.read_text(), options.spec.resolve().as_uri()
    server = Server(os.environ.get("EMBEE_BIN", "embee"))
    server.send("initialize", {"capabilities": {}}, id=1)
    server.receive()
    server.send("initialized", {})
    opened = {"uri": uri, "languageId": "alloy", "version": 0, "text": text}
    server.send("textDocument/didOpen", {"textDocument": opened})
    server.await_diagnostics(0)
    waits, work, choices = [], [], random.Random(1)
    for version in range(1, options.edits + 1):
        # In turn: a sound text, a fact that is partly typed, and a character lost somewhere.
        lost = choices.randrange(len(text))
        texts = [
            text + TYPED,
            text + TYPED[: choices.randrange(len(TYPED))],
            text[:lost] + text[lost + 1 :],
        ]
        change = {
            "textDocument": {"uri": uri, "version": version},
            "contentChanges": [{"text": texts[version % 3]}],
        }
        used, started = server.processor_ms(), time.perf_counter()
        server.send("textDocument/didChange", change)
        server.await_diagnostics(version)
        waits.append((time.perf_counter() - started) * 1000)
        work.append(server.processor_ms() - used)
    server.send("shutdown", None, id=2)
    server.send("exit", None)
    server.process.communicate()
    print(f"{options.edits} edits of {len(text.splitlines())} lines")
    for name, times in ("wait", waits), ("processor", work):
        print(f"{name}: median {statistics.median(times):.1f} ms, worst {max(times):.1f} ms")


if __name__ == "__main__":
    main()
