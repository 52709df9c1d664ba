"""Tells of an instance that is about to be freed, while its fields can still be read.

A weak reference tells too late, so its class is given a `__del__`. That tells the listeners, and
then calls the finaliser that the class had, if any.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from . import classes

Listener = Callable[[object], None]

_listeners: list[Listener] = []
# By the `id` of a finaliser of the agent's: itself, its class, and the one that it replaced there.
_added: dict[int, tuple[object, type, object]] = {}
_muted: list[int] = []


def _finalizer(cls: Any, replaced: Any) -> Callable[[object], None]:
    # While the interpreter shuts down, this module's globals may be gone.
    listeners, extends = _listeners, type.__subclasscheck__

    def finalize(self: Any) -> None:
        try:
            if listeners and threading.get_ident() not in _muted:
                for listener in list(listeners):
                    listener(self)
        finally:
            if replaced is not None:
                replaced.__get__(self, type(self))()
            elif extends(cls, type(self)) and hasattr(rest := super(cls, self), "__del__"):
                rest.__del__()

    return finalize


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Keeps from the listeners what this thread frees."""
    _muted.append(threading.get_ident())
    try:
        yield
    finally:
        _muted.remove(threading.get_ident())


def is_listened_to(cls: type) -> bool:
    """Whether the listeners hear of a class's instances."""
    return id(classes.inherited(cls, "__del__")) in _added


def has_own(cls: type) -> bool:
    """Whether a class has a finaliser of the program's."""
    found = [classes.members(base).get("__del__") for base in classes.mro(cls)]
    return any(_added.get(id(one), (one, cls, one))[2] is not None for one in found)


def listen(cls: type, listener: Listener) -> None:
    """Has the listener called for the instances of a class, and of any other that is listened to."""
    if listener not in _listeners:
        _listeners.append(listener)
    if is_listened_to(cls):
        return
    replaced = classes.members(cls).get("__del__")
    finalizer = _finalizer(cls, replaced)
    try:
        type.__setattr__(cls, "__del__", finalizer)
    except TypeError:
        # The class or its metaclass is written in C.
        return
    _added[id(finalizer)] = (finalizer, cls, replaced)


def stop(listener: Listener) -> None:
    """Removes a listener. After the last one, the classes are as they were."""
    if listener in _listeners:
        _listeners.remove(listener)
    while _added and not _listeners:
        _, (finalizer, cls, replaced) = _added.popitem()
        if classes.members(cls).get("__del__") is not finalizer:
            continue
        if replaced is None:
            type.__delattr__(cls, "__del__")
        else:
            type.__setattr__(cls, "__del__", replaced)
