"""Tells of an instance that is about to be freed, while its fields can still be read.

A weak reference tells too late, so a class that has no `__del__` is given one. Garbage in a cycle
is passed over: the collector runs at any moment, and clears weak references first.
"""

import contextlib
import gc
import threading
from collections.abc import Callable, Iterator

from . import classes

Listener = Callable[[object], None]

_listeners: list[Listener] = []
_classes: dict[int, type] = {}
_collecting: set[int] = set()
_muted: list[int] = []


def _on_collection(phase: str, _info: object) -> None:
    (_collecting.add if phase == "start" else _collecting.discard)(threading.get_ident())


def _finalize(self: object) -> None:
    found = [classes.members(base).get("__del__") for base in classes.mro(type(self))]
    theirs = [method for method in found if method is not None and method is not _finalize]
    if not theirs:
        if threading.get_ident() not in _collecting and threading.get_ident() not in _muted:
            for listener in list(_listeners):
                listener(self)
        return
    # A subclass may have a finaliser from another base, which this one would hide.
    rest = found[found.index(_finalize) :] if _finalize in found else found
    hidden = next((method for method in rest if method in theirs), None)
    if hidden is not None:
        hidden.__get__(self, type(self))()


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """Keeps from the listeners what this thread frees."""
    _muted.append(threading.get_ident())
    try:
        yield
    finally:
        _muted.remove(threading.get_ident())


def notices_death(cls: type) -> bool:
    """Whether it matters when an instance is freed.

    It does to a finaliser of the program's, and for a watched instance that refuses weak
    references, which is known to be dead only by its count of references.
    """
    method = classes.inherited(cls, "__del__")
    return method is not None and (method is not _finalize or not classes.weak_offset(cls))


def listen(cls: type, listener: Listener) -> bool:
    """Has the listener called for the instances of a class, and of any other that is listened to.

    Gives True if the class had no finaliser until now.
    """
    if not _listeners:
        gc.callbacks.append(_on_collection)
    if listener not in _listeners:
        _listeners.append(listener)
    if classes.inherited(cls, "__del__") is not None:
        return False
    try:
        type.__setattr__(cls, "__del__", _finalize)
    except TypeError:
        # The class or its metaclass is written in C.
        return False
    _classes[id(cls)] = cls
    return True


def stop(listener: Listener) -> None:
    """Removes a listener. After the last one, the classes are as they were."""
    if listener not in _listeners:
        return
    _listeners.remove(listener)
    if not _listeners:
        if _on_collection in gc.callbacks:
            gc.callbacks.remove(_on_collection)
        while _classes:
            _, cls = _classes.popitem()
            if classes.members(cls).get("__del__") is _finalize:
                type.__delattr__(cls, "__del__")
