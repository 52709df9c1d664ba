"""The agent's life in one process: connect, watch, and report at the end."""

import atexit
import os
import signal
import threading
from typing import NoReturn

from . import accelerator, account, channel, interpreter, missing
from .children import Follower
from .reporter import Reporter


def start() -> None:
    """Starts watching, if this process is part of a capture."""
    is_loaded = accelerator.load(os.path.join(os.path.dirname(__file__), "_accelerator.so"))
    connection = channel.connect(accelerator.loaded.Pipe if is_loaded else None)
    if connection is not None:
        _Agent(connection)


class _Agent:
    def __init__(self, connection: channel.Channel) -> None:
        self._reporter = Reporter(connection, self._catch_termination)
        self._process = os.getpid()
        self._exit = os._exit
        self._is_finishing = self._is_terminated = False
        os.register_at_fork(after_in_child=self._reconnect)
        atexit.register(self._finish)
        # A forked worker of `multiprocessing` ends this way, and runs no `atexit` function.
        vars(os)["_exit"] = self._finish_and_exit
        follower = Follower(lambda reason: self._reporter.escape(reason), self._look_before_exec)
        follower.inspect_command()
        interpreter.add(self._reporter.watcher, [])

    def _reconnect(self) -> None:
        """Starts afresh in a forked child, since the calls in progress are its parent's."""
        if not self._process:
            return
        parent, inherited = self._reporter, self._reporter.watcher
        inherited.recorder.stop()
        inherited.walker.after_fork()
        self._reporter.channel.close()
        try:
            self._reporter = Reporter(parent.channel.for_child(), self._catch_termination)
        except OSError:
            # The launcher has gone, and the closed channel takes nothing more.
            pass
        else:
            self._process = os.getpid()
            interpreter.add(self._reporter.watcher, interpreter.forwarding())
        interpreter.remove(inherited)
        parent.close()

    def _can_report(self) -> bool:
        """False after the report, during a walk, and in a fork that was made from C."""
        return self._process == os.getpid() and not self._reporter.watcher.walker.is_busy_here

    def _look_before_exec(self) -> None:
        if self._can_report():
            looks = self._reporter.watcher.recorder.looks
            looks.at_live_instances("before the process was replaced")
            self._reporter.note_last_look()

    def _catch_termination(self) -> None:
        """A pool ends its workers with `SIGTERM`, which would leave no time for the last look."""
        is_child = self._reporter.channel.first_id > 1
        is_possible = threading.current_thread() is threading.main_thread()
        if is_child and is_possible and signal.getsignal(signal.SIGTERM) is signal.SIG_DFL:
            signal.signal(signal.SIGTERM, self._on_termination)

    def _on_termination(self, _number: int, _frame: object) -> None:
        self._is_terminated = True
        if not self._is_finishing:
            self._finish()

    def _finish_and_exit(self, status: int) -> NoReturn:
        try:
            self._finish()
        finally:
            self._exit(status)

    def _finish(self) -> None:
        self._is_finishing = True
        try:
            if self._can_report():
                self._report()
        finally:
            self._is_finishing = False
            if self._is_terminated:
                signal.signal(signal.SIGTERM, signal.SIG_DFL)
                signal.raise_signal(signal.SIGTERM)

    def _report(self) -> None:
        self._process = 0
        reporter = self._reporter
        watcher, connection = reporter.watcher, reporter.channel
        interpreter.verify()
        interpreter.remove(watcher)
        reporter.close()
        watcher.recorder.looks.at_live_instances("at the end of the process")
        watcher.recorder.stop()
        # Daemon threads run on, and must not be cut off within a dump.
        with watcher.walker.exclusive():
            connection.send(hits=connection.hits)
            for given, point in zip(connection.breakpoints, watcher.points, strict=True):
                connection.send(account=account.of(point))
                if not connection.hits[given.number]:
                    missing.explain(connection, given)
            for name in connection.request["roots"]:
                if reporter.dumped and name not in reporter.roots_found:
                    message = f"--root {name}: no global or class attribute has that name"
                    connection.send(error=message)
            connection.close()
