"""The agent's life in one process: connect, watch, and report at the end."""

import atexit
import os
import sys
from typing import NoReturn

from . import account, channel, missing
from .children import Follower
from .watcher import Watcher

if sys.version_info >= (3, 12):
    from .monitoring import Hook
else:
    from .tracing import Hook


def start() -> None:
    """Starts watching, if this process is part of a capture."""
    connection = channel.connect()
    if connection is not None:
        _Agent(connection)


class _Agent:
    def __init__(self, connection: channel.Channel) -> None:
        self._watcher = Watcher(connection)
        self._folder = os.environ["EMBEE_CAPTURE"]
        self._process = os.getpid()
        self._exit = os._exit
        os.register_at_fork(after_in_child=self._reconnect)
        atexit.register(self._finish)
        # A forked worker of `multiprocessing` ends this way, and runs no `atexit` function.
        vars(os)["_exit"] = self._finish_and_exit
        Follower(self._watcher.escape, self._look_before_exec)
        self._hook = Hook(self._watcher)

    def _reconnect(self) -> None:
        if not self._process:
            return
        self._watcher.recorder.stop()
        self._watcher.channel.close()
        try:
            self._watcher.connect(channel.Channel(self._folder))
            self._process = os.getpid()
        except OSError:
            # The launcher has gone, and the closed channel takes nothing more.
            self._watcher.walker.after_fork()
            self._hook.uninstall()

    def _can_report(self) -> bool:
        """False after the report, during a walk, and in a fork that was made from C."""
        return self._process == os.getpid() and not self._watcher.walker.is_busy_here

    def _look_before_exec(self) -> None:
        if self._can_report():
            self._watcher.recorder.look_at_live_instances("before the process was replaced")

    def _finish_and_exit(self, status: int) -> NoReturn:
        try:
            self._finish()
        finally:
            self._exit(status)

    def _finish(self) -> None:
        if not self._can_report():
            return
        self._process = 0
        watcher, connection = self._watcher, self._watcher.channel
        self._hook.uninstall()
        watcher.recorder.stop()
        watcher.recorder.look_at_live_instances("at the end of the process")
        # Daemon threads run on, and must not be cut off within a dump.
        with watcher.walker.exclusive():
            connection.send(hits=connection.hits)
            for place, point in zip(connection.breakpoints, watcher.points, strict=True):
                connection.send(account=account.of(place, point))
                if not connection.hits[place.number]:
                    missing.explain(connection, place)
            for name in connection.request["roots"]:
                if watcher.dumped and name not in watcher.roots_found:
                    message = f"--root {name}: no global or class attribute has that name"
                    connection.send(error=message)
            connection.close()
