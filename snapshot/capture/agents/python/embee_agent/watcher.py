"""Passes the interpreter's events to the recorder, and its dumps to the launcher."""

import os
import threading
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from . import names, roots, targets
from .calls import Call, Header, Point, Role, Site
from .channel import Breakpoint, Channel
from .hints import Hints
from .recorder import Recorder
from .walker import Walker

# This agent, and the test hook, whose wrappers stand in for a class's methods.
_OWN_PACKAGES = ("embee_agent.", "embee.")


class Plan(NamedTuple):
    """What is watched in one function."""

    code: types.CodeType
    calls: list[targets.Target]
    lines: list[Breakpoint]


class Watcher:
    """One process's breakpoints. The two kinds of interpreter hook both feed it."""

    def __init__(self, channel: Channel) -> None:
        self._plans: dict[int, Plan] = {}
        self._shown_names: dict[int, str] = {}
        self.connect(channel)

    def connect(self, channel: Channel) -> None:
        """Starts afresh, as a forked child must: the calls in progress are its parent's."""
        self.channel = channel
        request = channel.request
        self.walker = Walker(Hints(request), request["max_objects"], channel.first_id)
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
            plan = self._plans[id(code)] = Plan(code, [call for call in calls if call], lines)
        return plan

    def is_open(self, frame: types.FrameType) -> bool:
        """Whether a frame is that of a watched call."""
        return self.recorder.open.of(frame) is not None

    def is_watched(self, frame: types.FrameType) -> bool:
        """Whether a frame that is starting could give a dump."""
        plan = self.plan(frame)
        return bool(plan.lines) or any(site.role is Role.HIT for site in self._sites(frame, plan))

    def _sites(self, frame: types.FrameType, plan: Plan) -> list[Site]:
        first = roots.first_argument(frame)
        sites = [call.site(self.points[call.place.number], frame, first) for call in plan.calls]
        return [site for site in sites if site is not None]

    def enter(self, frame: types.FrameType, plan: Plan) -> None:
        """A function starts."""
        sites = self._sites(frame, plan)
        if not sites or self.walker.is_busy_here:
            return
        arguments = roots.arguments(frame, any(site.is_method for site in sites))
        header = self._header(frame, arguments)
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
        for place in self.plan(frame).lines:
            if place.line != line or self.walker.is_busy_here:
                continue
            point = self.points[place.number]
            point.calls[place.text] += 1
            if (numbers := self.count_hit(point)) is not None:
                variables = roots.variables(frame)
                header = {**self._header(frame, variables), "at": _position(frame)}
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

    def send(self, point: Point, header: Header, members: Callable[[], str]) -> None:
        """Sends a dump to the launcher."""
        self.dumped = True
        self.channel.send_dump(self.channel.breakpoints[point.number], header, members)

    def skip(self, point: Point) -> None:
        """Tells the launcher that this process's later dumps are not consecutive steps."""
        if point.skipped == 1:
            self.channel.send(skipped=point.number)

    def _header(self, frame: types.FrameType, variables: Mapping[str, object]) -> Header:
        own = {names.root_name(name) for name in roots.parameters(frame.f_code)}
        header: Header = {
            "at": self._shown_name(frame),
            "thread": threading.current_thread().name,
            "params": [name for name in variables if name in own],
        }
        if frame.f_back is not None:
            header["caller"] = _position(frame.f_back)
        return header

    def _shown_name(self, frame: types.FrameType) -> str:
        code = frame.f_code
        if id(code) not in self._shown_names:
            module = names.module_names(frame.f_globals)[-1:]
            self._shown_names[id(code)] = ".".join(filter(None, [*module, names.code_name(code)]))
        return self._shown_names[id(code)]


def _position(frame: types.FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
