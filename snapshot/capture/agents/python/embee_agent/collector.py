"""Knows when Python's garbage collector is running, and lets the agent prepare for it."""

import atexit
import functools
import gc
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

from . import untraced

_OLDEST_GENERATION = 2

before_full: list[Callable[[], None]] = []
"""Called in order before a full collection, to let go of what the agent keeps alive."""
before_each: list[Callable[[], None]] = []
"""Called after those, and before every other collection too."""

# The thread in which the collector is running.
_running: list[int] = []
scratch: dict[object, Any] = {}
"""What matters only during one collection, by its owner."""


def _on_collection(phase: str, info: Mapping[str, Any]) -> None:
    if phase != "start":
        _running.clear()
        scratch.clear()
        return
    _running.append(threading.get_ident())
    caller = sys._getframe().f_back
    scratch[is_asked_for] = caller is not None and "collect" in caller.f_code.co_names
    for prepare in before_full if info["generation"] == _OLDEST_GENERATION else ():
        untraced.run(prepare)
    for prepare in before_each:
        prepare()


@functools.cache
def follow() -> None:
    """Starts following the collector, once."""
    gc.callbacks.append(_on_collection)
    # The interpreter never frees what that list leads to, such as the program's open files.
    atexit.register(_unfollow)


def _unfollow() -> None:
    if _on_collection in gc.callbacks:
        gc.callbacks.remove(_on_collection)


def is_running() -> bool:
    """Whether a collection is in progress, in any thread."""
    return bool(_running)


def is_asked_for() -> bool:
    """Whether the program seems to have called `gc.collect`, and may count what is left."""
    return bool(scratch.get(is_asked_for))


def is_running_here() -> bool:
    """Whether this code was called by the collector, and so at no moment in particular."""
    return threading.get_ident() in _running
