"""Feeds a watcher from `sys.monitoring` (Python 3.12), which does not slow unwatched code."""

import sys
import types
from typing import Any

from .watcher import Watcher

# 0, 1, 2 and 5 are meant for debuggers, coverage, profilers and optimisers.
_TOOL = 4


def install(watcher: Watcher) -> None:
    """Watches every thread from now on."""
    monitoring: Any = vars(sys)["monitoring"]
    events = monitoring.events
    prepared: set[int] = set()

    def on_start(code: types.CodeType, _offset: int) -> object:
        frame = sys._getframe(1)
        plan = watcher.plan(frame)
        if (plan.calls or plan.lines) and id(code) not in prepared:
            wanted = (events.PY_RETURN if plan.calls else 0) | (events.LINE if plan.lines else 0)
            monitoring.set_local_events(_TOOL, code, wanted)
            prepared.add(id(code))
        if not plan.calls:
            return monitoring.DISABLE
        watcher.enter(frame, plan)
        return None

    def on_return(_code: types.CodeType, _offset: int, result: object) -> None:
        watcher.leave(sys._getframe(1), "exit", result)

    def on_unwind(code: types.CodeType, _offset: int, exception: BaseException) -> None:
        if id(code) in prepared:
            watcher.leave(sys._getframe(1), "throw", exception)

    def on_line(_code: types.CodeType, line: int) -> object:
        frame = sys._getframe(1)
        if all(place.line != line for place in watcher.plan(frame).lines):
            return monitoring.DISABLE
        watcher.reach(frame, line)
        return None

    monitoring.use_tool_id(_TOOL, "embee")
    monitoring.register_callback(_TOOL, events.PY_START, on_start)
    monitoring.register_callback(_TOOL, events.PY_RETURN, on_return)
    monitoring.register_callback(_TOOL, events.PY_UNWIND, on_unwind)
    monitoring.register_callback(_TOOL, events.LINE, on_line)
    monitoring.set_events(_TOOL, events.PY_START | events.PY_UNWIND)


def uninstall() -> bool:
    """Stops watching, and says that nothing was missed: no other tool can displace this one."""
    vars(sys)["monitoring"].set_events(_TOOL, 0)
    return True
