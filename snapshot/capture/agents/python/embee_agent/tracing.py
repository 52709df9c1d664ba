"""Feeds a watcher from `sys.settrace`, for Python 3.10 and 3.11.

That hook reports each resumption as a call, and each `yield` and each exception that leaves a
frame as a return. The instruction that the frame stands at tells them apart.
"""

import sys
import threading
import types
from opcode import opmap
from typing import Any

from .watcher import Watcher

_CO_SUSPENDS = 0x20 | 0x80 | 0x200
_RETURN = opmap["RETURN_VALUE"]
_YIELDS = (opmap["YIELD_VALUE"], opmap.get("YIELD_FROM"))


class _FrameTracer:
    """Follows one frame, through all its resumptions."""

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._exception: object = None
        self._unwinding = False

    def __call__(self, frame: types.FrameType, event: str, argument: Any) -> "_FrameTracer":
        if event == "line":
            self._watcher.reach(frame, frame.f_lineno)
        elif event == "exception":
            self._exception, self._unwinding = argument[1], True
            # If the exception is caught, the only sign of a later yield is its instruction.
            frame.f_trace_opcodes = bool(frame.f_code.co_flags & _CO_SUSPENDS)
        elif event == "opcode" and _instruction(frame) in _YIELDS:
            self._exception, self._unwinding, frame.f_trace_opcodes = None, False, False
        elif event == "return" and _instruction(frame) == _RETURN:
            self._watcher.leave(frame, "exit", argument)
        elif event == "return" and (self._unwinding or not frame.f_code.co_flags & _CO_SUSPENDS):
            self._watcher.leave(frame, "throw", self._exception)
        return self


def _instruction(frame: types.FrameType) -> int:
    return frame.f_code.co_code[max(frame.f_lasti, 0)]


def _is_starting(frame: types.FrameType) -> bool:
    if not frame.f_code.co_flags & _CO_SUSPENDS:
        return True
    if sys.version_info >= (3, 11):
        resume = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        return resume == bytes((opmap["RESUME"], 0))
    return frame.f_lasti < 0


def install(watcher: Watcher) -> None:
    """Watches this thread, and those that `threading` starts from now on."""
    unwatched: set[int] = set()

    def on_call(frame: types.FrameType, _event: str, _argument: object) -> Any:
        if id(frame.f_code) in unwatched:
            return None
        plan = watcher.plan(frame)
        if not (plan.calls or plan.lines):
            unwatched.add(id(plan.code))
            return None
        if not _is_starting(frame):
            return frame.f_trace
        watcher.enter(frame, plan)
        frame.f_trace_lines = bool(plan.lines)
        return _FrameTracer(watcher) if plan.lines or watcher.is_open(frame) else None

    threading.settrace(on_call)
    sys.settrace(on_call)


def uninstall() -> bool:
    """Stops watching, and says whether the hook, of which there is only one, was still ours."""
    hook = sys.gettrace()
    ours = type(hook) is types.FunctionType and hook.__module__ == __name__
    if ours:
        sys.settrace(None)
    return ours
