"""Reads the version that a dict has up to Python 3.11, which every change renews (PEP 509).

That spares reading its keys and values. Python shows the number to C alone, so it is read from
memory, at its place after the dict's size.
"""

import ctypes
import operator
import sys
from collections.abc import Callable, Sequence
from typing import Any

_WORD = 8

IS_READABLE = ctypes.sizeof(ctypes.c_void_p) == _WORD
"""Whether `words` is the memory of this process, as words of its own size."""
ARE_KEPT = IS_READABLE and sys.version_info < (3, 12)

_PLACE = object.__basicsize__ // _WORD + 1
_memory = (ctypes.c_char * (sys.maxsize // _WORD * _WORD)).from_address(0)
words = memoryview(_memory).cast("B").cast("Q")


def place(table: dict[Any, Any]) -> int:
    """Where among the `words` a dict's version is."""
    return id(table) // _WORD + _PLACE


def of(table: dict[Any, Any]) -> int:
    """A dict's version."""
    return words[id(table) // _WORD + _PLACE]


def reader(places: Sequence[int]) -> Callable[[memoryview], tuple[int, ...]]:
    """What picks the versions of some dicts from the `words`. The caller must keep them alive."""
    if len(places) < 2:
        return lambda memory: (memory[places[0]],) if places else ()
    return operator.itemgetter(*places)
