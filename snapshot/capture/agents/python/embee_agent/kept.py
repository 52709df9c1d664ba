"""The keeper's table: the objects that it holds, and the number by which each walker knows them.

The accelerator has a faster one with the same methods.
"""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from . import garbage


class Table(Protocol):
    """A key is an object's `id`. A user is a number that stands for one walker."""

    def count(self) -> int:
        """How many objects it holds."""

    def get(self, key: int, /) -> object:
        """The object, or None."""

    def copy(self) -> dict[int, object]:
        """All the objects, by their keys."""

    def watch(self, value: object, /) -> None:
        """Holds an object, which `sweep` does not let go by itself."""

    def known_number(self, value: object, user: int, /) -> int | None:
        """An object's number, if it has one."""

    def number(self, value: object, user: int, fresh: Callable[[], int], /) -> int:
        """Holds an object, and gives its number. `fresh` must be written in C."""

    def drop(self, keys: Iterable[int], /) -> None:
        """Lets go of those that it holds."""

    def sweep(self, release: Callable[[int], None], /) -> None:
        """Lets go of each object to which nothing else refers, or calls `release` if it is watched.

        It goes in the order of discovery, so that a container goes before what only it refers to.
        """


class PlainTable(Table):
    """The table of an agent that has no accelerator."""

    def __init__(self) -> None:
        self._objects: dict[int, object] = {}
        self._watched: set[int] = set()
        self._numbers: dict[int, dict[int, int]] = {}

    def __iter__(self) -> Iterator[int]:
        return iter(list(self._objects))

    def count(self) -> int:
        return len(self._objects)

    def get(self, key: int, /) -> object:
        return self._objects.get(key)

    def copy(self) -> dict[int, object]:
        return self._objects.copy()

    def watch(self, value: object, /) -> None:
        self._objects[id(value)] = value
        self._watched.add(id(value))

    def known_number(self, value: object, user: int, /) -> int | None:
        return self._numbers.get(user, {}).get(id(value))

    def number(self, value: object, user: int, fresh: Callable[[], int], /) -> int:
        numbers, key = self._numbers.setdefault(user, {}), id(value)
        if key not in numbers:
            self._objects[key], numbers[key] = value, fresh()
        return numbers[key]

    def drop(self, keys: Iterable[int], /) -> None:
        for key in keys:
            for numbers in list(self._numbers.values()):
                numbers.pop(key, None)
            self._watched.discard(key)
            self._objects.pop(key, None)

    def sweep(self, release: Callable[[int], None], /) -> None:
        objects, ours = self._objects, garbage.count_if_only_in_table()
        if min(map(sys.getrefcount, objects.values()), default=sys.maxsize) > ours:
            return
        for key in self:
            if sys.getrefcount(objects[key]) > ours:
                continue
            if key in self._watched:
                release(key)
            else:
                self.drop([key])

    def move_to(self, other: Table) -> None:
        """Gives another table all that this one has."""
        for key, value in self._objects.items():
            if key in self._watched:
                other.watch(value)
            for user, numbers in self._numbers.items():
                if key in numbers:
                    other.number(value, user, itertools.repeat(numbers[key]).__next__)
        self.drop(self)
