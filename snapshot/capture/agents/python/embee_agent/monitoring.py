"""Feeds a watcher from `sys.monitoring` (Python 3.12), which does not slow unwatched code.

Each tool claims one of six ids, but nothing stops another from using that id as well. So the
functions that take an id are wrapped, and the agent moves to a free id when its own is named.
"""

import functools
import sys
import types
from collections.abc import Callable
from typing import Any

from .watcher import Watcher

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
    """Watches every thread from now on."""

    def __init__(self, watcher: Watcher) -> None:
        module: Any = vars(sys)["monitoring"]
        self._watcher = watcher
        # A copy, whose functions stay unwrapped.
        self._api: Any = types.SimpleNamespace(**vars(module))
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
        self._claim()
        for name in _CHANGERS:
            if hasattr(module, name):
                setattr(module, name, self._yielding(getattr(module, name), name))

    def _claim(self) -> None:
        api = self._api
        self._tool = tool = next((tool for tool in _IDS if api.get_tool(tool) is None), None)
        if tool is None:
            self._watcher.escape(_NO_ID)
            return
        api.use_tool_id(tool, _NAME)
        for event, callback in self._callbacks.items():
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

    def _yielding(self, function: Callable[..., object], name: str) -> Callable[..., object]:
        @functools.wraps(function)
        def wrapper(tool: object, /, *arguments: object) -> object:
            if (ours := self._tool) is not None and tool == ours:
                self._claim()
                self._vacate(ours)
                # The other tool must see the events that this one had switched off.
                self._api.restart_events()
                # A tool that shares an id without claiming it needs the id to stay in use.
                if name == "use_tool_id":
                    self._api.free_tool_id(ours)
            return function(tool, *arguments)

        return wrapper

    def _on_start(self, code: types.CodeType, _offset: int) -> object:
        frame = sys._getframe(1)
        plan = self._watcher.plan(frame)
        if plan.strangers and id(type(frame.f_locals.get(plan.first))) in plan.strangers:
            return None
        if plan.calls:
            self._watcher.enter(frame, plan)
        is_due = id(code) not in self._prepared and (plan.lines or self._watcher.is_open(frame))
        if is_due and self._tool is not None:
            events = self._api.events
            wanted = (events.PY_RETURN if plan.calls else 0) | (events.LINE if plan.lines else 0)
            self._api.set_local_events(self._tool, code, wanted)
            self._prepared[id(code)] = (code, wanted)
        return None if plan.calls else self._disable

    def _on_return(self, _code: types.CodeType, _offset: int, result: object) -> None:
        self._watcher.leave(sys._getframe(1), "exit", result)

    def _on_unwind(self, code: types.CodeType, _offset: int, exception: BaseException) -> None:
        if id(code) in self._prepared:
            self._watcher.leave(sys._getframe(1), "throw", exception)

    def _on_line(self, _code: types.CodeType, line: int) -> object:
        frame = sys._getframe(1)
        if all(place.line != line for place in self._watcher.plan(frame).lines):
            return self._disable
        self._watcher.reach(frame, line)
        return None

    def uninstall(self) -> None:
        """Stops watching, and reports an escape if code written in C has displaced the agent."""
        tool, self._tool = self._tool, None
        if tool is None:
            return
        api = self._api
        if api.get_tool(tool) != _NAME or api.get_events(tool) != self._global_events:
            self._watcher.escape(_DISPLACED)
        else:
            self._vacate(tool)
