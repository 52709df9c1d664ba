"""Passes the interpreter's events to the recorder, and its dumps to the launcher."""

import json
import os
import threading
import types
from collections.abc import Callable, Mapping
from typing import Any

from . import names, roots, targets
from .calls import Call, Header, Point, Role, Site
from .channel import Breakpoint, Channel
from .hints import Hints
from .recorder import Recorder
from .runners import Tests
from .walker import Walker
from .walks import Walk

# This agent, and the test hook, whose wrappers stand in for a class's methods.
_OWN_PACKAGES = ("embee_agent.", "embee.")


class Plan:
    """What is watched in one function."""

    def __init__(
        self, frame: types.FrameType, calls: list[targets.Target], lines: list[Breakpoint]
    ) -> None:
        self.code = code = frame.f_code
        self.calls, self.lines = calls, lines
        self.first = code.co_varnames[0] if code.co_argcount else ""
        """The name of its first parameter."""
        self.strangers: set[int] = set()
        """The `id`s of the classes on whose instances it is not watched.

        Any public method may turn out to be a watched class's, so most calls end at this test.
        """
        if calls or lines:
            module = names.module_names(frame.f_globals)[-1:]
            self.shown_name = ".".join(filter(None, [*module, names.code_name(code)]))
            self.parameters = {names.root_name(name) for name in roots.parameters(code)}


class Watcher:
    """One process's breakpoints. The two kinds of interpreter hook both feed it."""

    def __init__(self, channel: Channel) -> None:
        self._plans: dict[int, Plan] = {}
        self.connect(channel)

    def connect(self, channel: Channel) -> None:
        """Starts afresh, as a forked child must: the calls in progress are its parent's."""
        self.channel = channel
        request = channel.request
        self.walker = Walker(Hints(request), request["max_objects"], channel.first_id)
        if request.get("changes"):
            self.walker.send_changes(request.get("audit", False))
        channel.on_reconnect = self.walker.bases.lose
        self._tests = Tests(channel.first_id == 1, request["redact"])
        self.points = [
            Point(place.number, place.text, place.kind == "class", place.when)
            for place in channel.breakpoints
        ]
        # Someone who asks for some of the hits gets those, and no other dumps.
        is_sampled = request["every"] > 1 or request["max_hits"] is not None
        self.recorder = Recorder(self.walker, self, takes_last_looks=not is_sampled)
        # The globals of the latest watched function, from which `--root` names are looked up.
        self._namespace: Mapping[str, Any] = {}
        self._escapes: set[str] = set()
        self.dumped = False
        self.roots_found: set[str] = set()

    def plan(self, frame: types.FrameType) -> Plan:
        """What is watched in a frame's code."""
        code = frame.f_code
        plan = self._plans.get(id(code))
        if plan is None:
            places = self.channel.breakpoints
            if str(frame.f_globals.get("__name__")).startswith(_OWN_PACKAGES):
                places = []
            calls = [targets.call_target(place, frame) for place in places]
            lines = [place for place in places if targets.has_line(place, code)]
            plan = self._plans[id(code)] = Plan(frame, [call for call in calls if call], lines)
        return plan

    def is_open(self, frame: types.FrameType) -> bool:
        """Whether a frame is that of a watched call."""
        return self.recorder.open.of(frame) is not None

    def is_watched(self, frame: types.FrameType) -> bool:
        """Whether a frame that is starting could give a dump."""
        plan = self.plan(frame)
        sites = self._sites(frame, plan, roots.first_argument(frame))
        return bool(plan.lines) or any(site.role is Role.HIT for site in sites)

    def _sites(self, frame: types.FrameType, plan: Plan, first: object) -> list[Site]:
        sites = [call.site(self.points[call.place.number], frame, first) for call in plan.calls]
        found = [site for site in sites if site is not None]
        may_be_stranger = plan.first and not (found or plan.lines)
        if may_be_stranger and all(call.is_stranger(type(first)) for call in plan.calls):
            plan.strangers.add(id(type(first)))
        return found

    def enter(self, frame: types.FrameType, plan: Plan) -> None:
        """A function starts."""
        first = roots.first_argument(frame)
        sites = self._sites(frame, plan, first)
        if not sites or self.walker.is_busy_here:
            return
        if self.recorder.note_if_nested(frame, sites, first):
            return
        arguments = roots.arguments(frame, any(site.is_method for site in sites))
        header = self._header(frame, plan, arguments)
        if sites[0].role is Role.WRAPPER:
            header["at"] = sites[0].method
        self._namespace = frame.f_globals
        self.recorder.enter(frame, Call(frame, sites, arguments, header))

    def leave(self, frame: types.FrameType, event: str, outcome: object) -> None:
        """A function ends: the event is `exit` with a result, or `throw` with an exception."""
        call = self.recorder.open.of(frame)
        if call is not None:
            self._namespace = frame.f_globals
            self.recorder.leave(call, None if self.walker.is_busy_here else event, outcome)

    def reach(self, frame: types.FrameType, line: int) -> None:
        """A line is about to run."""
        plan = self.plan(frame)
        for place in plan.lines:
            if place.line != line or self.walker.is_busy_here:
                continue
            point = self.points[place.number]
            point.calls[place.text] += 1
            if (numbers := self.count_hit(point)) is not None:
                variables = roots.variables(frame)
                header = {**self._header(frame, plan, variables), "at": _position(frame)}
                self._namespace = frame.f_globals
                self.recorder.reach(point, {**header, "event": "line", **numbers}, variables)

    def escape(self, reason: str) -> None:
        """Says, once for each reason, that watched code may have run unseen."""
        if reason not in self._escapes:
            self._escapes.add(reason)
            self.channel.send(escaped=reason)

    def count_hit(self, point: Point) -> Header | None:
        """Counts a hit, and gives the members that number it if it is to be dumped."""
        hit = self.channel.count_hit(self.channel.breakpoints[point.number])
        if hit is None:
            return None
        is_call = point.when == "call"
        return {"hit": hit, "call": next(self.channel.call_numbers)} if is_call else {"hit": hit}

    def more_roots(self) -> Mapping[str, object]:
        """The globals that `--root` names."""
        wanted = self.channel.request["roots"]
        found = {name: roots.global_named(name, self._namespace) for name in wanted}
        found = {name: value for name, value in found.items() if value is not roots.ABSENT}
        self.roots_found.update(found)
        return found

    def send(self, point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        """Sends a dump to the launcher."""
        self.dumped = True
        bases, is_sent = self.walker.bases, False

        def line() -> str:
            taken = walk()
            taken.receipt.confirm()
            text = taken.line(json.dumps(header))
            return text if taken.audit is None else f'{text}\n= {{"embee":1,{taken.audit}}}'

        try:
            is_sent = self.channel.send_state(self.channel.breakpoints[point.number], line)
        finally:
            if not is_sent:
                bases.lose()
        for number in bases.forgotten():
            self.channel.send(forget=number)

    def skip(self, point: Point) -> None:
        """Tells the launcher that this process's later dumps are not consecutive steps."""
        if point.skipped == 1:
            self.channel.send(skipped=point.number)

    def _header(self, frame: types.FrameType, plan: Plan, given: Mapping[str, object]) -> Header:
        header: Header = {
            "at": plan.shown_name,
            "thread": threading.current_thread().name,
            "params": [name for name in given if name in plan.parameters],
        }
        if frame.f_back is not None:
            header["caller"] = _position(frame.f_back)
        outer = self.recorder.open.nearest(frame)
        if test := (outer and outer.header.get("test")) or self._tests.running(frame):
            header["test"] = test
        return header


def _position(frame: types.FrameType) -> str:
    return f"{frame.f_code.co_filename.rpartition(os.sep)[2]}:{frame.f_lineno}"
