"""Runs the program under gdb so that it cannot tell: its streams, environment, signals and exit
status are its own.
"""

import os

import gdb
from embee_agent import channel

from . import functions
from .lengths import LengthError
from .watcher import Watcher

_SETTINGS = (
    "set breakpoint pending on",
    "set breakpoint always-inserted on",
    "set backtrace past-main on",
    "set disable-randomization off",
    "set may-call-functions off",
    "set print frame-arguments none",
    "set print frame-info short-location",
    "set stop-on-solib-events 1",
    "handle all nostop noprint pass",
)
_KILLED = 128
# gdb sets or needs these for itself. The launcher has saved the program's under this prefix.
_SAVED = "EMBEE_SAVED_"
_VARIABLES = ("SHELL", "LINES", "COLUMNS", "PYTHONHOME", "PYTHONPATH")


def run() -> None:
    """Runs the program to its end, and reports how that was."""
    connection = channel.connect()
    if connection is None:
        return
    try:
        _prepare()
        watcher = Watcher(connection)
        _follow(connection, watcher)
    except (LengthError, LookupError) as error:
        connection.send(error=str(error))
    except Exception as error:
        connection.send(error=f"gdb failed: {error}")
    else:
        _report(connection, watcher)
        _end_as_the_program_did(connection)


def _prepare() -> None:
    for setting in _SETTINGS:
        gdb.execute(setting)
    for name in _VARIABLES:
        saved = os.environ.get(_SAVED + name)
        gdb.execute(f"unset environment {_SAVED}{name}")
        gdb.execute(f"set environment {name}={saved}" if saved else f"unset environment {name}")
    gdb.execute("starti")
    gdb.execute("handle SIGINT nostop noprint pass")
    # The program has its copies now. Without ours, a reader sees when the program closes them.
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


def _follow(connection: channel.Channel, watcher: Watcher) -> None:
    reached: list[int] = []
    loaded: list[object] = [None]
    gdb.events.new_objfile.connect(loaded.append)
    gdb.events.stop.connect(
        lambda event: reached.extend(point.number for point in getattr(event, "breakpoints", ()))
    )
    watching = True
    while gdb.selected_inferior().pid:
        if watching and loaded:
            loaded.clear()
            watcher.resolve()
        if watching and reached:
            watcher.stopped(reached)
            watching = not watcher.is_finished()
            if not watching:
                watcher.disable()
        reached.clear()
        _resume()


def _end_as_the_program_did(connection: channel.Channel) -> None:
    """gdb's own status matters when Cargo started it."""
    signal, code = map(gdb.convenience_variable, ("_exitsignal", "_exitcode"))
    if signal is not None:
        connection.send(signal=int(signal))
        os._exit(_KILLED + int(signal))
    if code is not None:
        connection.send(exit=int(code))
        os._exit(int(code))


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


def _report(connection: channel.Channel, watcher: Watcher) -> None:
    connection.send(hits=connection.hits)
    for place in connection.breakpoints:
        if place.number in watcher.found:
            connection.send(found=place.number)
        elif not (known := functions.known_names()):
            connection.send_missing(place, "the program has no debug information: build it with -g")
        elif place.kind == "line":
            connection.send_missing(place, "no code was compiled from that line")
        else:
            reason = f"the program has no {place.kind} of that name, or it was optimised away"
            if place.kind == "class":
                known = {name.rpartition("::")[0] for name in known}
            connection.send_missing(place, reason, known)
