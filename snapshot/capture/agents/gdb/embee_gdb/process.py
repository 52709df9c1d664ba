"""Runs the program under gdb with its own streams, signals and exit status. Its environment gains
only the settings of the allocator.
"""

import os
import re
import signal
import threading
import time

import gdb
from embee_agent import channel

from . import poison
from .family import Family
from .lengths import LengthError
from .threads import start_helper

_SETTINGS = (
    "set breakpoint pending on",
    "set breakpoint always-inserted on",
    "set backtrace past-main on",
    "set disable-randomization off",
    "set detach-on-fork off",
    "set may-call-functions off",
    "set print frame-arguments none",
    "set print frame-info short-location",
    "set stop-on-solib-events 1",
    "handle all nostop noprint pass",
)
_KILLED = 128
# How long a process that outlives the program has to load watched code.
_LINGER_SECONDS = 2
_TICK_SECONDS = 0.2
# gdb sets or needs these for itself. The launcher has saved the program's under this prefix.
_SAVED = "EMBEE_SAVED_"
_VARIABLES = ("SHELL", "LINES", "COLUMNS", "PYTHONHOME", "PYTHONPATH")


def run() -> None:
    """Runs the program to its end, and reports how that was."""
    connection = channel.connect()
    if connection is None:
        return
    try:
        _prepare(has_roots=bool(connection.request["roots"]))
        status = _follow(connection)
    except (LengthError, LookupError) as error:
        connection.send(error=str(error))
    except Exception as error:
        connection.send(error=f"gdb failed: {error}")
    else:
        # gdb's own status matters when Cargo started it.
        os._exit(status)


def _prepare(has_roots: bool) -> None:
    if not has_roots:
        # This library fails when threads start or end as a process does. Only a thread-local
        # root needs it.
        gdb.execute("set libthread-db-search-path /nonexistent")
    for setting in _SETTINGS:
        gdb.execute(setting)
    for name in _VARIABLES:
        saved = os.environ.get(_SAVED + name)
        gdb.execute(f"unset environment {_SAVED}{name}")
        gdb.execute(f"set environment {name}={saved}" if saved else f"unset environment {name}")
    tunables = poison.tunables(os.environ.get("GLIBC_TUNABLES"))
    gdb.execute(f"set environment GLIBC_TUNABLES={tunables}")
    gdb.execute("starti")
    gdb.execute("handle SIGINT nostop noprint pass")
    # The program has its copies now. Without ours, a reader sees when the program closes them.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


class _Clock(threading.Thread):
    """Acts while gdb waits for several processes.

    When two of them end at once, gdb 13 may note the second end and then wait for it. A signal
    makes it look again.
    """

    def __init__(self) -> None:
        super().__init__(daemon=True)
        # If set, when to end gdb and with it the processes that are left, and with which status.
        self.deadline: tuple[float, int] | None = None

    def start_once(self) -> None:
        if self.ident is None:
            start_helper(self)

    def run(self) -> None:
        while True:
            time.sleep(_TICK_SECONDS)
            if (deadline := self.deadline) and time.monotonic() > deadline[0]:
                os._exit(deadline[1])
            os.kill(os.getpid(), signal.SIGCHLD)


def _catch(event: str) -> int:
    gdb.execute(f"catch {event}")
    return int(gdb.convenience_variable("bpnum") or 0)


def _follow(connection: channel.Channel) -> int:
    """Runs all processes to their ends, and gives the status that a shell would show for the first."""
    first, family, clock = gdb.selected_inferior(), Family(connection), _Clock()
    on_exec, on_vfork = _catch("exec"), _catch("vfork")
    reached: list[int] = []
    gdb.events.stop.connect(
        lambda event: reached.extend(point.number for point in getattr(event, "breakpoints", ()))
    )
    gdb.events.new_inferior.connect(lambda _: clock.start_once())
    status = None
    while True:
        deadline, clock.deadline = clock.deadline, None
        if status is None and not first.pid:
            status = _report_end(connection)
        family.stopped(has_executed=on_exec in reached)
        if not _threads():
            return status or 0
        if status is not None and not family.has_watched_code():
            clock.deadline = deadline or (time.monotonic() + _LINGER_SECONDS, status)
        is_at_vfork = on_vfork in reached
        reached.clear()
        _choose_who_runs(is_at_vfork)
        _resume()


def _report_end(connection: channel.Channel) -> int:
    """The first process has just ended."""
    killer, code = map(gdb.convenience_variable, ("_exitsignal", "_exitcode"))
    if killer is not None:
        connection.send(signal=int(killer))
        return _KILLED + int(killer)
    connection.send(exit=int(code or 0))
    return int(code or 0)


def _threads() -> list[gdb.InferiorThread]:
    return [thread for inferior in gdb.inferiors() for thread in inferior.threads()]


def _vfork_child() -> gdb.InferiorThread | None:
    """A process that still runs in its parent's memory, as `posix_spawn`'s does until its `exec`."""
    inferiors = gdb.inferiors()
    listing = gdb.execute("info inferiors", to_string=True) if len(inferiors) > 1 else ""
    numbers = set(map(int, re.findall(r"is vfork parent of inferior (\d+)", listing)))
    return next((t for one in inferiors if one.num in numbers for t in one.threads()), None)


def _choose_who_runs(is_at_vfork: bool) -> None:
    """All processes run together, except that the child of a `vfork` runs alone until its `exec`.

    Its parent cannot be stopped while it waits for that. gdb 13 would resume the parent, and then
    wait for ever at the next stop of any process.
    """
    child = None if is_at_vfork else _vfork_child()
    is_alone = is_at_vfork or child is not None
    if is_alone or not gdb.parameter("schedule-multiple"):
        gdb.execute(f"set schedule-multiple {'off' if is_alone else 'on'}")
        gdb.execute(f"set follow-fork-mode {'child' if is_at_vfork else 'parent'}")
    if child is not None:
        child.switch()
    elif not gdb.selected_inferior().pid:
        _threads()[-1].switch()


def _resume() -> None:
    try:
        gdb.execute("continue")
    except gdb.error:
        # gdb complains when it loses a thread because another one ended the process.
        if gdb.selected_inferior().pid and not gdb.selected_inferior().threads():
            raise
        if gdb.selected_inferior().pid:
            gdb.selected_inferior().threads()[-1].switch()
            gdb.execute("continue")
