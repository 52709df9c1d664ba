"""Feeds the watchers from `sys.monitoring` (Python 3.12), which does not slow unwatched code.

Each tool claims one of six ids, but nothing stops another from using that id as well. So the
functions that take an id are wrapped, and the agent moves to a free id when its own is named.
"""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from . import roots
from .dispatch import Dispatcher
from .plans import Plan

__tracebackhide__ = True

# The ids that are meant for no kind of tool come first. Then those of optimisers and profilers.
_IDS = (3, 4, 5, 2, 0, 1)
_NAME = "embee"
_CHANGERS = (
    *("use_tool_id", "free_tool_id", "clear_tool_id"),
    *("register_callback", "set_events", "set_local_events"),
)
_NO_ID = "other tools took every id of Python's `sys.monitoring`"
_DISPLACED = "another tool changed the agent's events in Python's `sys.monitoring`"


class Hook:
    """Watches every thread, between `start` and `stop`."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        module: Any = vars(sys)["monitoring"]
        self._dispatcher, self._known_plan = dispatcher, dispatcher.plans.get
        # A copy, whose functions stay unwrapped.
        self._api: Any = types.SimpleNamespace(**vars(module))
        self._is_wrapped = False
        self._disable = module.DISABLE
        events = module.events
        self._global_events: int = events.PY_START | events.PY_UNWIND
        self._callbacks: dict[int, Callable[..., object]] = {
            events.PY_START: self._on_start,
            events.PY_RETURN: self._on_return,
            events.PY_UNWIND: self._on_unwind,
            events.LINE: self._on_line,
        }
        # By `id`, the code that has events of its own, and those events.
        self._prepared: dict[int, tuple[types.CodeType, int]] = {}
        self._tool: int | None = None
        dispatcher.prepare = self._prepare

    def start(self) -> None:
        """Starts watching, or else takes in that there is more to watch."""
        if not self._is_wrapped:
            self._is_wrapped = True
            module: Any = vars(sys)["monitoring"]
            for name in _CHANGERS:
                if hasattr(module, name):
                    setattr(module, name, self._yielding(getattr(module, name), name))
        if self._tool is None:
            self._claim()
        # Code in which nothing was watched has had its events switched off.
        self._api.restart_events()

    def _claim(self) -> None:
        api = self._api
        self._tool = tool = next((tool for tool in _IDS if api.get_tool(tool) is None), None)
        if tool is None:
            self._dispatcher.escape(_NO_ID)
            return
        api.use_tool_id(tool, _NAME)
        callbacks = dict(self._callbacks)
        if (calls := self._dispatcher.filter) is not None:
            callbacks[api.events.PY_START] = functools.partial(calls.on_start, self._on_start)
            callbacks[api.events.PY_RETURN] = functools.partial(calls.on_return, self._on_return)
        for event, callback in callbacks.items():
            api.register_callback(tool, event, callback)
        for code, events in list(self._prepared.values()):
            api.set_local_events(tool, code, events)
        api.set_events(tool, self._global_events)

    def _vacate(self, tool: int) -> None:
        self._api.set_events(tool, 0)
        for code, _ in list(self._prepared.values()):
            self._api.set_local_events(tool, code, 0)
        for event in self._callbacks:
            self._api.register_callback(tool, event, None)
        # The next tool must see the events that this one had switched off.
        self._api.restart_events()

    def _yielding(self, function: Callable[..., object], name: str) -> Callable[..., object]:
        @functools.wraps(function)
        def wrapper(tool: object, /, *arguments: object) -> object:
            if (ours := self._tool) is not None and tool == ours:
                self._claim()
                self._vacate(ours)
                # A tool that shares an id without claiming it needs the id to stay in use.
                if name == "use_tool_id":
                    self._api.free_tool_id(ours)
            return function(tool, *arguments)

        return wrapper

    def _on_start(self, code: types.CodeType, _offset: int) -> object:
        frame = sys._getframe(1)
        plan: Any = self._known_plan(id(code)) or self._dispatcher.plan(frame)
        if plan is None:
            return self._disable
        first = roots.first_argument(frame)
        if id(type(first)) in plan.strangers:
            return None
        if self._dispatcher.enter(frame, plan, first) or plan.lines:
            self._prepare(plan)
        return None if plan.calls or plan.defines_class else self._disable

    def _prepare(self, plan: Plan) -> None:
        if id(plan.code) not in self._prepared and self._tool is not None:
            events = self._api.events
            wanted = (events.PY_RETURN if plan.calls else 0) | (events.LINE if plan.lines else 0)
            self._api.set_local_events(self._tool, plan.code, wanted)
            self._prepared[id(plan.code)] = (plan.code, wanted)

    def _on_return(self, _code: types.CodeType, _offset: int, result: object) -> None:
        self._dispatcher.leave(sys._getframe(1), "exit", result)

    def _on_unwind(self, code: types.CodeType, _offset: int, exception: BaseException) -> None:
        if id(code) in self._prepared:
            self._dispatcher.leave(sys._getframe(1), "throw", exception)

    def _on_line(self, _code: types.CodeType, line: int) -> object:
        return None if self._dispatcher.reach(sys._getframe(1), line) else self._disable

    def _is_in_place(self, tool: int) -> bool:
        api = self._api
        return bool(api.get_tool(tool) == _NAME and api.get_events(tool) == self._global_events)

    def verify(self) -> None:
        """Reports an escape if code written in C has displaced the agent."""
        if self._tool is None or not self._is_in_place(self._tool):
            self._dispatcher.escape(_NO_ID if self._tool is None else _DISPLACED)
            self._claim()

    def close(self) -> None:
        """The process is ending."""

    def stop(self) -> None:
        """Stops watching, and gives the id back."""
        tool, self._tool = self._tool, None
        if tool is not None and self._is_in_place(tool):
            self._vacate(tool)
            self._api.free_tool_id(tool)
        self._prepared = {}
