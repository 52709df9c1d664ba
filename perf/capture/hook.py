"""Prints what checking a 40-node list costs through the Python hook, and by hand."""

import statistics
import timeit
from pathlib import Path

import embee

SPEC = Path(__file__).resolve().parents[2] / "fixtures/hooks/stack.als"


class Node:
    def __init__(self, value: int, below: "Node | None") -> None:
        self.value, self.next = value, below


class Stack:
    def __init__(self, size: int) -> None:
        self.size = size
        self.top: Node | None = None
        for value in range(size):
            self.top = Node(value, self.top)


def by_hand(stack: Stack) -> None:
    seen, node = set(), stack.top
    while node:
        assert id(node) not in seen
        seen.add(id(node))
        node = node.next
    assert len(seen) == stack.size


forty = Stack(40)
checks = {"embee": lambda: embee.assert_conforms(SPEC, forty), "by hand": lambda: by_hand(forty)}
for name, check in checks.items():
    print(f"{name}: {statistics.median(timeit.repeat(check, number=1, repeat=1000)) * 1e6:.1f} µs")
