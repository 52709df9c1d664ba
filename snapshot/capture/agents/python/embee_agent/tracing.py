"""Feeds the watchers from `sys.settrace`, for Python 3.10 and 3.11.

A thread has only one trace function, and a debugger or coverage may want it too. Such a *guest*
is called from the agent's own, and `sys.settrace` and `sys.gettrace` are replaced by functions
that set and give the guest. A guest that installs itself from C displaces the agent, which is an
escape.
"""

import _thread
import sys
import threading
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import roots
from .dispatch import Dispatcher
from .frames import FrameTracer
from .gate import Gate

if TYPE_CHECKING:
    from .threads import Errand

__tracebackhide__ = True

_DISPLACED = (
    "a tool replaced Python's `sys.settrace` hook from C, or the program overflowed its stack;"
    " Python 3.12 and later have no such limit"
)
# These start coverage's tracer from C, and call `threading.settrace` straight afterwards.
_COVERAGE = ("coverage.collector", ("start", "resume"))


def _no_plan(_key: int, /) -> None:
    return None


class _Host:
    """The trace function of a thread that has a guest."""

    def __init__(self, hook: "Hook", guest: Any) -> None:
        self._hook, self.guest = hook, guest

    def __call__(self, frame: types.FrameType, event: str, argument: object) -> object:
        local = frame.f_trace
        shared = local if type(local) is _Shared else _Shared(self._hook, None)
        if type(local) is FrameTracer:
            shared.ours = local
        shared.ours = self._hook.tracer(frame, event, argument) or shared.ours
        frame.f_trace_lines = True
        shared.theirs = self._hook.call_guest(self.guest, frame, event, argument) or shared.theirs
        frame.f_trace_lines |= shared.ours is not None
        return shared if shared.ours or shared.theirs else None


class _Shared:
    """The trace function of a frame in such a thread."""

    def __init__(self, hook: "Hook", theirs: Any) -> None:
        self._hook, self.theirs = hook, theirs
        self.ours: FrameTracer | None = None

    def __call__(self, frame: types.FrameType, event: str, argument: object) -> object:
        try:
            if self.ours is not None:
                self.ours(frame, event, argument)
        except BaseException:
            # The guest keeps a stack of frames, so it must still see this one end.
            rescue = frame.f_trace
            self._pass_on(frame, event, argument)
            frame.f_trace = rescue
            del rescue
            raise
        self._pass_on(frame, event, argument)
        return self

    def _pass_on(self, frame: types.FrameType, event: str, argument: object) -> None:
        if self.theirs is not None and not self._hook.is_alone():
            self.theirs = self._hook.call_guest(self.theirs, frame, event, argument) or self.theirs


class _Rescue:
    """Puts the thread's trace function back after that has raised.

    Python removes the thread's function then, and next the frame's. This object stands in for the
    frame's, so that it is freed at just that moment.
    """

    def __init__(self, restore: Callable[[], None]) -> None:
        self._restore = restore

    def __del__(self) -> None:
        self._restore()


class Hook:
    """Watches every thread, between `start` and `stop`."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._is_on = self._expects_coverage = False
        self._known_plan: Callable[[int], Any] = _no_plan
        self._set: Callable[[Any], None] = sys.settrace
        self._get: Callable[[], Any] = sys.gettrace
        # Each module and name with the original function and its stand-in.
        self._replaced: list[tuple[dict[str, Any], str, object, object]] = []
        self._errand: Errand | None = None
        self.tracer = self._on_call
        """The trace function of a thread with no guest, bound once so as to have an identity."""
        self._gate = Gate(dispatcher, self.tracer)

    def _on_call(self, frame: types.FrameType, _event: str, _argument: object) -> Any:
        plan = self._known_plan(id(frame.f_code))
        if plan is False:
            return None
        if plan is None and (plan := self._plan(frame)) is None:
            return None
        if plan.suspends and frame.f_lasti > plan.start:
            return None
        first = roots.first_argument(frame)
        if id(type(first)) in plan.strangers:
            return None
        if not (self._dispatcher.enter(frame, plan, first) or plan.lines):
            return None
        frame.f_trace_lines = bool(plan.lines)
        return FrameTracer(frame, self._dispatcher, self._survive)

    def _plan(self, frame: types.FrameType) -> object:
        if not self._is_on:
            self._leave_thread()
            return None
        module, functions = _COVERAGE
        if frame.f_code.co_name in functions and frame.f_globals.get("__name__") == module:
            self._expects_coverage = True
            return None
        self._gate.note_code(frame)
        return self._dispatcher.plan(frame)

    def _survive(self, frame: types.FrameType) -> None:
        """Lets a trace function raise, as the test hook does to fail a call."""
        frame.f_trace = None
        current, put = self._get(), self._set
        frame.f_trace = _Rescue(lambda: put(current))  # type: ignore[assignment]

    def is_alone(self) -> bool:
        """Whether this thread has the agent's trace function and no guest."""
        return self._get() is self.tracer

    def call_guest(self, function: Any, frame: types.FrameType, event: str, value: object) -> Any:
        """Passes an event on. The guest may install itself or leave, from C."""
        before = self._get()
        try:
            return function(frame, event, value)
        except BaseException:
            if self._is_on:
                self._set(self.tracer)
                self._survive(frame)
            raise
        finally:
            now = self._get()
            if now is not before and self._is_on and not self._is_ours(now):
                self._set(
                    before if type(before) is _Host and before.guest is now else self._with(now)
                )

    def _is_ours(self, function: object) -> bool:
        return function is self.tracer or type(function) is _Host

    def _with(self, guest: object) -> object:
        """The trace function of a thread that has this guest, or none."""
        if guest is None or self._is_ours(guest):
            return guest or self.tracer
        return _Host(self, guest)

    def _guest(self) -> object:
        """Stands in for `sys.gettrace`."""
        current = self._get()
        return (
            None if current is self.tracer else current.guest if type(current) is _Host else current
        )

    def _set_guest(self, function: object, /) -> None:
        """Stands in for `sys.settrace`."""
        if self._is_on:
            self.verify()
        self._set(self._with(function) if self._is_on else function)

    def _join_thread(self, frame: types.FrameType | None, is_at_call: bool = False) -> None:
        """Traces this thread from now on. The function that it had becomes the guest."""
        guest = self._get()
        if self._is_ours(guest) or not self._is_on:
            return
        self._set(self._with(guest))
        if frame is not None and is_at_call and (ours := self.tracer(frame, "call", None)):
            shared = frame.f_trace = _Shared(self, frame.f_trace)
            shared.ours, frame.f_trace_lines = ours, True
        # From a frame that is already running, a guest could remove itself unnoticed.
        while guest is not None and frame is not None:
            if frame.f_trace is guest:
                frame.f_trace = _Shared(self, guest)
            frame = frame.f_back

    def _leave_thread(self) -> None:
        if self._is_ours(self._get()):
            self._set(self._guest())

    def _starting_threads(self, start: Callable[..., int]) -> Callable[..., int]:
        def start_new_thread(function: Callable[..., object], *arguments: Any) -> int:
            def traced(*args: object, **kwargs: object) -> None:
                self._join_thread(None)
                try:
                    function(*args, **kwargs)
                finally:
                    if self._is_on:
                        self.verify()

            return start(traced if callable(function) else function, *arguments)

        return start_new_thread

    def _noticing_coverage(self, settrace: Callable[[object], None]) -> Callable[[object], None]:
        def set_for_new_threads(func: object) -> None:
            if self._expects_coverage:
                self._expects_coverage = False
                self._join_thread(sys._getframe())
            settrace(func)

        return set_for_new_threads

    def _replace(self, module: types.ModuleType, name: str, make: Callable[[Any], object]) -> None:
        namespace = vars(module)
        original = namespace[name]
        namespace[name] = make(original)
        self._replaced.append((namespace, name, original, namespace[name]))

    def start(self) -> None:
        """Starts watching, unless it has started."""
        if self._is_on:
            return
        self._is_on, self._known_plan = True, self._dispatcher.plans.get
        if not self._replaced:
            self._set, self._get = sys.settrace, sys.gettrace
            self._replace(sys, "settrace", lambda _: self._set_guest)
            self._replace(sys, "gettrace", lambda _: self._guest)
            self._replace(_thread, "start_new_thread", self._starting_threads)
            self._replace(threading, "_start_new_thread", self._starting_threads)
            self._replace(threading, "settrace", self._noticing_coverage)
        self._gate.open()
        if len(sys._current_frames()) > 1:
            from .threads import Errand

            self._errand = self._errand or Errand(self._join_thread)
            self._errand.send()
        self._join_thread(sys._getframe())

    def verify(self) -> None:
        """Reports an escape if this thread's hook was lost, and puts it back."""
        self._gate.verify()
        if not self._is_ours(self._get()):
            self._dispatcher.escape(_DISPLACED)
            self._join_thread(sys._getframe())

    def close(self) -> None:
        """The process is ending."""
        self._gate.close()

    def stop(self) -> None:
        """Stops watching. Each of the other threads leaves at its next call."""
        self._is_on, self._known_plan = False, _no_plan
        self._gate.close()
        self._leave_thread()
        # A tool that has wrapped the stand-ins still calls them, so then they all stay.
        if all(namespace[name] is ours for namespace, name, _, ours in self._replaced):
            while self._replaced:
                namespace, name, original, _ = self._replaced.pop()
                namespace[name] = original
