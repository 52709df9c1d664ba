"""Turns the interpreter's events into dumps.

A call is known by its frame, so entries and exits pair up under recursion, threads and
generators. Its roots are read at entry and kept, because a function may reassign its parameters.
"""

import os
import threading
import types
from typing import NamedTuple

from . import names, roots, targets
from .channel import Breakpoint, Channel
from .walker import Walker


class Plan(NamedTuple):
    """What is watched in one function."""

    code: types.CodeType
    calls: list[targets.Target]
    lines: list[Breakpoint]


class _Call(NamedTuple):
    frame: types.FrameType
    arguments: dict[str, object]
    # Every breakpoint that covers the call, whether or not this call is a hit.
    places: list[Breakpoint]
    # Those that want its exit, each with the header's members that were settled at entry.
    exits: list[tuple[Breakpoint, dict[str, object]]]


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
        self._walker = Walker(request["max_objects"], channel.first_id, request["statics"])
        self._calls: dict[int, _Call] = {}
        self.dumped = False
        self.roots_found: set[str] = set()

    def plan(self, frame: types.FrameType) -> Plan:
        """What is watched in a frame's code."""
        code = frame.f_code
        plan = self._plans.get(id(code))
        if plan is None:
            places = self.channel.breakpoints
            calls = [targets.call_target(place, code, frame.f_globals) for place in places]
            lines = [place for place in places if targets.has_line(place, code)]
            if frame.f_globals.get("__package__") == __package__:
                calls, lines = [], []
            plan = self._plans[id(code)] = Plan(code, [call for call in calls if call], lines)
        return plan

    def is_open(self, frame: types.FrameType) -> bool:
        """Whether a frame is that of a watched call."""
        return id(frame) in self._calls

    def enter(self, frame: types.FrameType, plan: Plan) -> None:
        """A function starts."""
        code = plan.code
        first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
        places = [target.place for target in plan.calls if target.covers(first)]
        if not places:
            return
        call = self._calls[id(frame)] = _Call(frame, roots.arguments(frame), places, [])
        for place in places:
            if place.kind == "class" and self._is_nested(frame, place):
                continue
            if place.when == "exit":
                call.exits.append((place, {}))
            elif not _is_construction(place, frame) and (hit := self.channel.count_hit(place)):
                header: dict[str, object] = {"hit": hit}
                if place.when == "call":
                    header["call"] = next(self.channel.call_numbers)
                    call.exits.append((place, header))
                self._dump(place, frame, {"event": "entry", **header}, call.arguments)

    def leave(self, frame: types.FrameType, event: str, outcome: object) -> None:
        """A function ends: the event is `exit` with a result, or `throw` with an exception."""
        call = self._calls.pop(id(frame), None)
        if call is None:
            return
        found = {**call.arguments, "result" if event == "exit" else "exception": outcome}
        for place, settled in call.exits:
            # An abandoned generator is closed at any moment, and a failed `__init__` built nothing.
            unfinished = type(outcome) is GeneratorExit or _is_construction(place, frame)
            if event == "throw" and unfinished and not settled:
                continue
            header = settled or {"hit": self.channel.count_hit(place)}
            if header["hit"]:
                self._dump(place, frame, {"event": event, **header}, found)

    def reach(self, frame: types.FrameType, line: int) -> None:
        """A line is about to run."""
        for place in self.plan(frame).lines:
            if place.line == line and (hit := self.channel.count_hit(place)):
                header = {"event": "line", "hit": hit, "at": _position(frame)}
                self._dump(place, frame, header, roots.variables(frame))

    def _is_nested(self, frame: types.FrameType, place: Breakpoint) -> bool:
        outer = frame.f_back
        while outer is not None:
            call = self._calls.get(id(outer))
            if call is not None and place in call.places:
                return True
            outer = outer.f_back
        return False

    def _dump(
        self,
        place: Breakpoint,
        frame: types.FrameType,
        header: dict[str, object],
        variables: dict[str, object],
    ) -> None:
        own = {names.root_name(name) for name in roots.parameters(frame.f_code)}
        header = {
            "at": self._shown_name(frame),
            **header,
            "thread": threading.current_thread().name,
            "params": [name for name in variables if name in own],
        }
        if frame.f_back is not None:
            header["caller"] = _position(frame.f_back)
        self.dumped = True
        self.channel.send_dump(
            place, header, lambda: self._walker.walk({**self._globals(frame), **variables})
        )

    def _globals(self, frame: types.FrameType) -> dict[str, object]:
        wanted = self.channel.request["roots"]
        found = {name: roots.global_named(name, frame.f_globals) for name in wanted}
        found = {name: value for name, value in found.items() if value is not roots.ABSENT}
        self.roots_found.update(found)
        return found

    def _shown_name(self, frame: types.FrameType) -> str:
        code = frame.f_code
        if id(code) not in self._shown_names:
            module = names.module_names(frame.f_globals)[-1:]
            self._shown_names[id(code)] = ".".join(filter(None, [*module, names.code_name(code)]))
        return self._shown_names[id(code)]


def _is_construction(place: Breakpoint, frame: types.FrameType) -> bool:
    return place.kind == "class" and frame.f_code.co_name == "__init__"


def _position(frame: types.FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
