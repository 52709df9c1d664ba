"""Structures whose operations are checked as steps or as calls: `programs.py NAME SIZE OPERATIONS`.

It prints its own processor time in seconds.
"""

from __future__ import annotations

import random
import sys
import time


class Client:
    def __init__(self) -> None:
        self.phase = "Idle"


class Lock:
    """Clients ask for one lock, and take turns at it."""

    def __init__(self, size: int) -> None:
        self.clients = [Client() for _ in range(size)]
        self.holder: Client | None = None

    def operate(self, number: int) -> None:
        client = self.clients[number]
        if self.holder:
            self.holder.phase, self.holder = "Idle", None
        elif client.phase == "Idle":
            client.phase = "Waiting"
        else:
            client.phase, self.holder = "Holding", client


class Account:
    def __init__(self) -> None:
        self.balance = 1_000_000


class Bank:
    def __init__(self, size: int) -> None:
        self.accounts = [Account() for _ in range(size)]

    def transfer(self, source: Account, target: Account, amount: int) -> None:
        source.balance -= amount
        target.balance += amount

    def operate(self, number: int) -> None:
        self.transfer(self.accounts[number], self.accounts[number - 1], 1 + number % 9)


class Item:
    pass


class Stack:
    def __init__(self, size: int) -> None:
        self.items = [Item() for _ in range(size)]

    def push(self, item: Item) -> None:
        self.items.append(item)

    def pop(self) -> Item:
        return self.items.pop()

    def operate(self, number: int) -> None:
        if number % 2:
            self.push(Item())
        else:
            self.pop()


class Index:
    def __init__(self, size: int) -> None:
        self.entries = {key: Item() for key in range(size)}

    def put(self, key: int, item: Item) -> None:
        self.entries[key] = item

    def remove(self, key: int) -> None:
        self.entries.pop(key, None)

    def operate(self, number: int) -> None:
        if number % 2:
            self.put(number, Item())
        else:
            self.remove(number + 1)


def main(name: str, size: int, operations: int) -> None:
    kinds: dict[str, type[Lock | Bank | Stack | Index]]
    kinds = {"Lock": Lock, "Bank": Bank, "Stack": Stack, "Index": Index}
    structure, generator = kinds[name](size), random.Random(1)
    for _ in range(operations):
        structure.operate(generator.randrange(size))
    print(time.process_time(), file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
