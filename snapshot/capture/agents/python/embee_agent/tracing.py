"""Feeds a watcher from `sys.settrace`, for Python 3.10 and 3.11.

That hook reports each resumption as a call, and each `yield` and each exception that leaves a
frame as a return. The instruction that the frame stands at tells them apart.
"""

import _thread
import sys
import threading
import types
from collections.abc import Callable
from opcode import opmap
from typing import Any

from .watcher import Plan, Watcher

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


_DISPLACED = (
    "the program replaced Python's `sys.settrace` hook, as debuggers and coverage tools do, or"
    " overflowed its stack; Python 3.12 and later have no such limit"
)


class Hook:
    """Watches this thread, and those that start from now on.

    A thread has only one trace function. While the program has put its own in place, a profile
    function stands guard, and reports an escape only if watched code does run.
    """

    def __init__(self, watcher: Watcher) -> None:
        self._watcher = watcher
        self._unwatched: set[int] = set()
        self._plans: dict[int, Plan] = {}
        self._settrace, self._start_thread = sys.settrace, _thread.start_new_thread
        # Bound once, so that they can be recognised by identity.
        self._tracer, self._guard = self._on_call, self._on_unseen_event
        threading.settrace(self._tracer)
        sys.settrace(self._tracer)
        vars(sys)["settrace"] = self._replace
        vars(_thread)["start_new_thread"] = self._start_new_thread

    def _on_call(self, frame: types.FrameType, _event: str, _argument: object) -> Any:
        key = id(frame.f_code)
        if key in self._unwatched:
            return None
        plan = self._plans.get(key)
        if plan is None:
            plan = self._plans[key] = self._watcher.plan(frame)
            if not (plan.calls or plan.lines):
                self._unwatched.add(key)
                return None
        elif plan.strangers and id(type(frame.f_locals.get(plan.first))) in plan.strangers:
            # A generator that resumes may have reassigned its parameter, and keeps its tracer.
            return frame.f_trace
        watcher = self._watcher
        if sys.gettrace() is not self._tracer:
            # Another tracer is passing its events on, but would not pass on this frame's end.
            return None
        if not _is_starting(frame):
            return frame.f_trace
        watcher.enter(frame, plan)
        frame.f_trace_lines = bool(plan.lines)
        return _FrameTracer(watcher) if plan.lines or watcher.is_open(frame) else None

    def _is_in_place(self) -> bool:
        return sys.gettrace() is self._tracer or sys.getprofile() is self._guard

    def _replace(self, function: Any) -> None:
        """Stands in for `sys.settrace`."""
        # A new thread gets its first trace function from `threading`.
        is_new_thread = sys._getframe(1).f_globals is vars(threading)
        if not is_new_thread and not self._is_in_place():
            self._watcher.escape(_DISPLACED)
        self._settrace(function)
        if function is self._tracer:
            if sys.getprofile() is self._guard:
                sys.setprofile(None)
        elif sys.getprofile() is None:
            sys.setprofile(self._guard)
        elif sys.getprofile() is not self._guard:
            self._watcher.escape(_DISPLACED)

    def _on_unseen_event(self, frame: types.FrameType, event: str, _argument: object) -> None:
        is_start = event == "call" and id(frame.f_code) not in self._unwatched
        if (is_start and self._watcher.is_watched(frame)) or (
            event == "return" and self._watcher.is_open(frame)
        ):
            self._watcher.escape(_DISPLACED)

    def _start_new_thread(self, function: Callable[..., object], *arguments: Any) -> int:
        """Stands in for `_thread.start_new_thread`, whose threads `threading` does not trace."""

        def traced(*args: object, **kwargs: object) -> None:
            self._settrace(self._tracer)
            function(*args, **kwargs)

        return self._start_thread(traced if callable(function) else function, *arguments)

    def uninstall(self) -> None:
        """Stops watching, and reports an escape if the hook was lost unnoticed."""
        if not self._is_in_place():
            self._watcher.escape(_DISPLACED)
        vars(sys)["settrace"] = self._settrace
        if sys.gettrace() is self._tracer:
            sys.settrace(None)
        if sys.getprofile() is self._guard:
            sys.setprofile(None)
