"""Shows the checker's memory over many insertions and removals on a small structure: `churn.py OPERATIONS`.

Each operation replaces the oldest of 100 entries with a new object, which has a new string and a new long number.
It talks to the `embee serve` on the PATH as a hook would, and prints a table. It needs Linux.
"""

import sys
import tempfile
from pathlib import Path

from recheck import Server

SPEC = """open embee/string
one sig Table { entries: String -> lone Entry }
sig Entry { name: String, serial: Int }
fact Indexed { all e: Entry | Table.entries[e.name] = e }
fact Distinct { all disj a, b: Entry | lower[a.name] != lower[b.name] }
fact Positive { all e: Entry | mul[e.serial, 3] > 0 }
"""
SIZE = 100
# An agent sends a whole dump now and then, which drops its garbage.
WHOLE_EVERY = 2000
AT_A_TIME = 100
CHECK = '{"op":"check","handle":0,"dumps":1}'
ROOTS = '"roots":{"this":{"ref":1}}'


def entry(number: int) -> str:
    fields = f'"name":"Entry {number}","serial":{10**30 + number}'
    return f'{{"id":{number + 3},"type":"Entry","fields":{{{fields}}}}}'


def item(number: int) -> str:
    return f'["Entry {number}",{{"ref":{number + 3}}}]'


def whole(first: int) -> str:
    numbers = range(first, first + SIZE)
    table = '{"id":1,"type":"Table","fields":{"entries":{"ref":2}}}'
    entries = f'{{"id":2,"type":"dict","value":{{"map":[{",".join(map(item, numbers))}]}}}}'
    return f'{{"embee":1,"base":0,{ROOTS},"objects":[{",".join([table, entries, *map(entry, numbers)])}]}}'


def change(first: int) -> str:
    newest = first + SIZE - 1
    entries = f'{{"id":2,"type":"dict","edits":[[0,1,[]],[{SIZE},0,[{item(newest)}]]]}}'
    return f'{{"change":0,{ROOTS},"objects":[{entries},{entry(newest)}]}}'


def main(operations: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "table.als")
        spec.write_text(SPEC)
        server = Server(spec)
    print("| Operations | MB | Processor seconds |\n|--:|--:|--:|")
    for done in range(AT_A_TIME, operations + 1, AT_A_TIME):
        lines = [change(n) if n % WHOLE_EVERY else whole(n) for n in range(done - AT_A_TIME, done)]
        server.ask("\n".join(f"{CHECK}\n{line}" for line in lines), AT_A_TIME)
        if done % max(operations // 10, AT_A_TIME) == 0:
            print(
                f"| {done:,} | {server.megabytes()} | {server.processor_seconds():.1f} |",
                flush=True,
            )
    server.process.communicate()


if __name__ == "__main__":
    main(int(sys.argv[1]))
