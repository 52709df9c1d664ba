"""The agent's life in one process: connect, watch, and report at the end."""

import atexit
import os
import sys

from . import channel, missing
from .watcher import Watcher

if sys.version_info >= (3, 12):
    from . import monitoring as hook
else:
    from . import tracing as hook

_DISPLACED = (
    "hits may have been missed: the program replaced the `sys.settrace` hook, as debuggers and"
    " coverage tools do, or overflowed its stack; Python 3.12 and later have no such limit"
)


def start() -> None:
    """Starts watching, if this process is part of a capture."""
    connection = channel.connect()
    if connection is None:
        return
    watcher = Watcher(connection)
    os.register_at_fork(after_in_child=lambda: _reconnect(watcher))
    atexit.register(_finish, watcher)
    hook.install(watcher)


def _reconnect(watcher: Watcher) -> None:
    inherited = watcher.channel
    connection = channel.connect()
    inherited.close()
    if connection is None:
        hook.uninstall()
    else:
        watcher.connect(connection)


def _finish(watcher: Watcher) -> None:
    connection = watcher.channel
    if not hook.uninstall():
        connection.send(error=_DISPLACED)
    connection.send(hits=connection.hits)
    for place in connection.breakpoints:
        if not connection.hits[place.number]:
            missing.explain(connection, place)
    for name in connection.request["roots"]:
        if watcher.dumped and name not in watcher.roots_found:
            connection.send(error=f"--root {name}: no global or class attribute has that name")
    connection.close()
