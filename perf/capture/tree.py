"""Builds a tree of N nodes, and prints how fast a capture at `checkpoint` walks it."""

import sys
import time


class Node:
    def __init__(self, key: int, left: "Node | None", right: "Node | None") -> None:
        self.key, self.left, self.right = key, left, right


def build(low: int, high: int) -> Node | None:
    middle = (low + high) // 2
    return Node(middle, build(low, middle), build(middle + 1, high)) if low < high else None


def checkpoint(root: Node | None) -> None:
    pass


size = int(sys.argv[1])
tree = build(0, size)
start = time.perf_counter()
checkpoint(tree)
print(f"{size / (time.perf_counter() - start):.0f} objects a second")
