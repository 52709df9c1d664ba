"""Has the interpreter report its calls for as long as there is a watcher."""

import atexit
import os
import sys
import threading

from .dispatch import Dispatcher
from .watcher import Watcher

if sys.version_info >= (3, 12):
    from .monitoring import Hook
else:
    from .tracing import Hook

_dispatcher = Dispatcher()
_hook = Hook(_dispatcher)
_lock = threading.RLock()


def _after_fork() -> None:
    """The thread that held the lock may be gone."""
    global _lock
    _lock = threading.RLock()


def _close() -> None:
    """The interpreter would never free what the accelerator holds, such as the program's files."""
    _hook.close()
    _dispatcher.close()


os.register_at_fork(after_in_child=_after_fork)
atexit.register(_close)


def add(watcher: Watcher, named: list[type]) -> None:
    """Starts a watcher in all threads. `named` has the classes of its `Class.*` that exist."""
    with _lock:
        verify()
        _dispatcher.add(watcher, named)
        _hook.start()


def remove(watcher: Watcher) -> None:
    """Ends a watcher."""
    with _lock:
        _dispatcher.remove(watcher)
        if not _dispatcher.watchers:
            _hook.stop()


def verify() -> None:
    """Reports an escape to the watchers if the hook has been displaced, and puts it back."""
    if _dispatcher.watchers:
        _hook.verify()


def forwarding() -> list[type]:
    """The classes that have been given forwarders."""
    return _dispatcher.forwarders.owners()
