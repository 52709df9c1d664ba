"""Finds the objects that only each other, and the agent, keep alive.

It goes as Python's collector does. Take all that some objects lead to, and count the references
among them. An object with a higher count of its own is referred to from outside, so it is alive,
and so is all that it leads to. The rest is garbage.

    a list and its item refer to each other, and the agent holds the list
    the list:  count 2, of which 1 is the item's and 1 the agent's   -> garbage
    the item:  count 1, which is the list's                          -> garbage

Leaving an object out can only make others look alive, so the search may stop anywhere.
"""

import collections
import gc
import itertools
import sys
import types
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple

from . import accelerator

_LASTING = (type, types.ModuleType)


class Search(NamedTuple):
    """What a search found."""

    garbage: dict[int, object]
    """By `id`."""
    survivors: int


def count_if_only_in_table() -> int:
    """What `sys.getrefcount` says of a value that it gets straight from the one dict that has it."""
    (count,) = map(sys.getrefcount, {0: object()}.values())
    return count


def among(
    found: dict[int, object],
    holders: Iterable[Any],
    dead: Collection[int] = (),
    most: int = sys.maxsize,
) -> Search:
    """The garbage among some objects and what they lead to.

    `found` has the objects to start from, by `id`, and is used up. Each of the `holders` is
    the keeper's table, or lists the `id`s of objects to which the agent has one more reference. The
    accelerator knows what shadows hold. The `dead` ones are garbage in any case.
    """
    if accelerator.loaded:
        searched = accelerator.loaded.among(found, holders, dead, most)
        return Search(found, searched - len(found))
    explained = collections.Counter[object]()
    _explore(found, explained, most)
    searched = len(found)
    for holder in holders:
        explained.update(list(holder))
    ours = count_if_only_in_table()
    counts = zip(found, list(map(sys.getrefcount, found.values())), strict=True)
    alive = [key for key, count in counts if count - ours > explained[key] and key not in dead]
    level = list(map(found.pop, alive))
    while level and found:
        level = list(map(found.pop, found.keys() & map(id, _referents(level))))
    return Search(found, searched - len(found))


def _explore(found: dict[int, object], counts: collections.Counter[object], most: int) -> None:
    level = list(found.values())
    while level and len(found) < most:
        referents: list[Any] = list(_referents(level))
        keys = list(map(id, referents))
        counts.update(keys)
        by_key = dict(zip(keys, referents, strict=True))
        # Classes, modules and their globals would lead to the whole program.
        level = [
            value
            for value in map(by_key.__getitem__, itertools.filterfalse(found.__contains__, by_key))
            if not (
                "__spec__" in value if type(value) is dict else issubclass(type(value), _LASTING)
            )
        ]
        found.update(zip(map(id, level), level, strict=True))


def _referents(objects: list[object]) -> Iterator[object]:
    return filter(gc.is_tracked, gc.get_referents(*objects))
