"""Tells the recorder of the calls and lines that some breakpoints stand for."""

import os
import threading
import types
from collections.abc import Callable, Collection, Mapping
from typing import Any, Protocol

from . import natives, roots
from .calls import Call, Meaning, Output, Point, Role
from .headers import Header, Origin
from .plans import Plan
from .recorder import Recorder
from .runners import Tests
from .walker import Walker

__tracebackhide__ = True

_MOST_ORIGINS = 1024


class Shortcuts(Protocol):
    """A fast path, as `fastpath.py` has it."""

    native: Any

    def shortcut(self, plan: Plan, meaning: Meaning) -> object:
        """How the calls with some meaning may be deferred, or None."""


class Watcher:
    """Some breakpoints, with the walker and the output that serve them."""

    def __init__(
        self,
        points: list[Point],
        walker: Walker,
        output: Output,
        tests: Tests,
        takes_last_looks: bool = True,
    ) -> None:
        self.points, self.walker, self.output = points, walker, output
        self.recorder = Recorder(walker, output, takes_last_looks)
        self.namespace: Mapping[str, Any] = {}
        """The globals of the latest watched function."""
        self.on_class: Callable[[type], None] = lambda _cls: None
        """Called for each class that a `Class.*` turns out to cover."""
        self.tests = tests
        self.shortcuts: Shortcuts | None = None
        self._meanings: dict[tuple[Plan, int], Meaning | None] = {}
        self._classes: dict[int, type] = {}
        self._origins: dict[tuple[object, ...], Origin] = {}

    def meaning(self, frame: types.FrameType, plan: Plan, first: object) -> Meaning | None:
        """What a call means to the breakpoints, if anything."""
        key = (plan, id(type(first)))
        try:
            return self._meanings[key]
        except KeyError:
            pass
        cls, sites, is_lasting, is_covered = type(first), [], True, False
        for point in self.points:
            for target in plan.calls:
                if target.place.key == point.place.key:
                    site = target.site(point, frame, first)
                    sites += [site] if site else []
                    is_lasting = is_lasting and target.is_settled(cls)
                    is_covered = is_covered or target.place.covers(cls)
        if id(cls) not in self._classes and any(site.point.is_class for site in sites):
            self._classes[id(cls)] = cls
            self.on_class(cls)
        meaning = Meaning(sites, plan.code, cls) if sites else None
        # A covered class is held by the plan.
        if is_lasting and (sites or is_covered):
            self._meanings[key] = meaning
        return meaning

    def judge(self, plan: Plan, cls: type, is_alone: bool) -> object:
        """Whether it wants the calls of some code on a class's instances, or None if that may vary.

        If it is the only watcher, it may answer with a shortcut.
        """
        if (key := (plan, id(cls))) not in self._meanings:
            return None
        meaning, shortcuts = self._meanings[key], self.shortcuts if is_alone else None
        return meaning is not None and ((shortcuts and shortcuts.shortcut(plan, meaning)) or True)

    def enter(self, frame: types.FrameType, plan: Plan, first: object, meaning: Meaning) -> bool:
        """A watched function starts. Gives True if its end must be reported."""
        self.walker.catch_up()
        plain, outer = meaning.plain, self.recorder.open.nearest(frame)
        if plain and outer and self.recorder.note_if_nested(frame, plain, first, outer):
            return plain.is_constructor
        if self.walker.is_busy_here:
            return False
        if plan.is_forwarder:
            is_known = any(site.point.instances.find(id(first)) for site in meaning.sites)
            if natives.is_rebuilding(frame, first, is_known):
                return False
        arguments = plan.arguments(frame, meaning.is_method)
        site = meaning.sites[0]
        at = site.method if site.role is Role.WRAPPER else plan.shown_name
        origin = self.origin(frame.f_back, plan, at, arguments, outer)
        self.namespace = frame.f_globals
        self.begin(frame, Call(frame, meaning, arguments, origin))
        return True

    def begin(self, frame: types.FrameType, call: Call) -> None:
        """Records the start of a call."""
        self.recorder.enter(frame, call)

    def leave(self, frame: types.FrameType, event: str, outcome: object) -> None:
        """A function ends, which may be one that only another watcher follows."""
        self.walker.catch_up()
        call = self.recorder.open.of(frame)
        if call is None:
            self.recorder.leave_nested(frame, event)
        else:
            self.namespace = frame.f_globals
            self.end(call, None if self.walker.is_busy_here else event, outcome)

    def end(self, call: Call, event: str | None, outcome: object) -> None:
        """Records the end of a call."""
        self.recorder.leave(call, event, outcome)

    def reach(self, frame: types.FrameType, plan: Plan, line: int) -> None:
        """A line is about to run."""
        self.walker.catch_up()
        places = [place.key for place in plan.lines if place.line == line]
        for point in self.points:
            if point.place.key not in places or self.walker.is_busy_here:
                continue
            point.calls[point.text] += 1
            if (numbers := self.output.count_hit(point)) is not None:
                variables = roots.variables(frame)
                at, outer = _position(frame), self.recorder.open.nearest(frame)
                origin = self.origin(frame.f_back, plan, at, variables, outer)
                self.namespace = frame.f_globals
                self.recorder.reach(point, Header(origin, "line", numbers), variables)

    def origin(
        self,
        caller: types.FrameType | None,
        plan: Plan,
        at: str,
        given: Collection[str],
        outer: Call | None,
    ) -> Origin:
        """Where a hit in this thread is. `given` has the names of its roots."""
        thread = threading.current_thread().name
        test = (outer and outer.origin.test) or self.tests.running(caller)
        place = caller and (caller.f_code.co_filename, caller.f_lineno)
        key = (plan, at, thread, test, place, *given)
        if (origin := self._origins.get(key)) is None:
            if len(self._origins) >= _MOST_ORIGINS:
                self._origins.clear()
            origin = self._origins[key] = Origin(
                at=at,
                thread=thread,
                params=[name for name in given if name in plan.parameters],
                caller=caller and _position(caller),
                test=test or None,
            )
        return origin


def _position(frame: types.FrameType) -> str:
    return f"{frame.f_code.co_filename.rpartition(os.sep)[2]}:{frame.f_lineno}"
