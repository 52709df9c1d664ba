"""Uses an object's own locks to tell whether another thread is changing it.

Watched calls are known to overlap without this. It is for the threads that go through private
methods, such as one that evicts a cache's entries in the background. No lock is ever waited for.
"""

import contextlib
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from . import classes, roots

_LOCK, _RLOCK = type(threading.Lock()), type(threading.RLock())


@contextlib.contextmanager
def borrowed(owner: object, may_be_ours: bool, keep: bool) -> Iterator[bool]:
    """Gives False if another thread holds one of an object's locks, and else True.

    With `keep`, the free ones are held until the block ends. A plain `Lock` does not know its
    holder. It counts as another thread's if that thread is inside a method of the object, unless
    this thread is too, which `may_be_ours` says.
    """
    with contextlib.ExitStack() as held:
        is_free = True
        for lock in _locks_of(owner):
            if lock.acquire(blocking=False):
                held.callback(lock.release)
            elif type(lock) is _RLOCK or (not may_be_ours and _is_used_elsewhere(owner)):
                is_free = False
        if not keep:
            held.close()
        yield is_free


def _locks_of(owner: object) -> list[Any]:
    fields = list(dict.values(classes.attributes(owner)))
    fields += [classes.stored(owner, name) for name in classes.slots(type(owner))]
    found = [
        classes.stored(field, "_lock") if type(field) is threading.Condition else field
        for field in fields
    ]
    locks = {id(lock): lock for lock in found if type(lock) is _LOCK or type(lock) is _RLOCK}
    return list(locks.values())


def _is_used_elsewhere(owner: object) -> bool:
    stacks = sys._current_frames()
    del stacks[threading.get_ident()]
    return any(_has_method_of(owner, frame) for frame in stacks.values())


def _has_method_of(owner: object, frame: types.FrameType | None) -> bool:
    while frame is not None:
        is_method = classes.inherited(type(owner), frame.f_code.co_name) is not None
        if is_method and roots.first_argument(frame) is owner:
            return True
        frame = frame.f_back
    return False
