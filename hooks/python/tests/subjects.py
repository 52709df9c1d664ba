"""What the tests share. Each of the classes has a planted bug."""

import asyncio
import importlib
import os
from pathlib import Path

import pytest

import embee

ROOT = Path(__file__).resolve().parents[3]
STACK = ROOT / "fixtures/hooks/stack.als"
CONTRACT = ROOT / "fixtures/hooks/contract.als"
ACCOUNT = ROOT / "fixtures/python/account.als"
SEEDS = range(2 * int(os.environ.get("EMBEE_TEST_SCALE", 1)))


def need(package):
    """A package that the test is skipped without, except in CI."""
    return importlib.import_module(package) if os.getenv("CI") else pytest.importorskip(package)


def cases(names, needing):
    """Parameters for a test, of which some need other packages."""
    marks = {name: [pytest.mark.packages] for name in needing}
    return [pytest.param(name, marks=marks.get(name, [])) for name in names]


def verdict(spec, root):
    try:
        embee.assert_conforms(spec, root)
    except embee.ConformanceError as failure:
        print(failure)
        return failure.result.verdict
    return "conforms"


class Node:
    def __init__(self, value, below):
        self.value, self.next = value, below


class Stack:
    """`remove` forgets to count when the value is not on top."""

    def __init__(self, *values):
        self._top, self._size = None, 0
        for value in values:
            self.push(value)

    def push(self, value):
        self._size += 1
        self._top = Node(value, self.peek())

    def peek(self):
        return self._top

    async def push_later(self, value):
        await asyncio.sleep(0)
        self.push(value)

    def remove(self, value):
        above, node = None, self._top
        while node and node.value != value:
            above, node = node, node.next
        if node and above:
            above.next = node.next
        elif node:
            self._top, self._size = node.next, self._size - 1


class Counter:
    """Adding 13 adds 14, and adding -2 changes the count before it fails."""

    def __init__(self):
        self.count = 0

    def add(self, amount=1):
        if amount < 0:
            self.count += amount + 1
            raise ValueError(amount)
        self.count += amount + (amount == 13)
        return self.count


def broken_stack():
    stack = Stack(1, 2)
    stack.remove(1)
    return stack
