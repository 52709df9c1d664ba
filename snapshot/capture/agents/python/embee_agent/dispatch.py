"""Passes the interpreter's events to the watchers that they concern.

Capture has one watcher. A test session has one for each `watch` block and each `@checked` class,
and they come and go. Plans outlast them, so a watch that is renewed for each test plans once.
"""

import gc
import types
from collections.abc import Callable
from typing import TYPE_CHECKING

from . import accelerator, classes, natives, plans
from .places import Place
from .plans import Plan
from .tables import ById
from .watcher import Watcher

if TYPE_CHECKING:
    from ._accelerator import Filter

__tracebackhide__ = True


class Dispatcher:
    """The watchers of this process. The two kinds of interpreter hook both feed it."""

    def __init__(self) -> None:
        self.watchers: tuple[Watcher, ...] = ()
        self.plans = ById[Plan | bool]()
        """By the `id` of a code object, its plan, or False if nothing in it is watched."""
        self._places: list[Place] = []
        self._strangers = ById[None]()
        self.forwarders = natives.Forwarders()
        self.filter: Filter | None = None
        """It keeps from this the calls that no watcher needs, once the accelerator is loaded."""
        self.prepare: Callable[[Plan], None] = lambda _plan: None
        """Has the interpreter report the ends of some code's calls, where it must be asked to."""

    def add(self, watcher: Watcher, named: list[type]) -> None:
        """Starts a watcher. `named` has the classes of its `Class.*` that exist already."""
        self._catch_up()
        self.watchers += (watcher,)
        places = {point.place.key: point.place for one in self.watchers for point in one.points}
        has_same_plans = places.keys() <= {place.key for place in self._places}
        if not has_same_plans:
            self._places, self._strangers = list(places.values()), ById()
            self.plans.clear()
        self._reset_filter(has_same_plans)
        watcher.on_class = lambda cls: self.forwarders.add(cls, watcher)
        for cls in named:
            watcher.on_class(cls)

    def remove(self, watcher: Watcher) -> None:
        """Ends a watcher."""
        self._catch_up()
        self.watchers = tuple(other for other in self.watchers if other is not watcher)
        self._reset_filter(has_same_plans=True)
        self.forwarders.remove(watcher)

    def _catch_up(self) -> None:
        for watcher in self.watchers:
            watcher.walker.catch_up()

    def _reset_filter(self, has_same_plans: bool) -> None:
        if self.filter is None and accelerator.loaded:
            self.filter = accelerator.loaded.Filter()
        if self.filter is not None:
            shortcuts = self.watchers[0].shortcuts if len(self.watchers) == 1 else None
            judge = self._judge if self.watchers else None
            self.filter.reset(judge, shortcuts.native if shortcuts else None, has_same_plans)

    def _judge(self, code: types.CodeType, cls: type | None) -> object:
        """Whether the calls of some code, or those on a class's instances, must come here.

        The filter remembers any answer but None. For the code alone it may be the plan's
        `receiver`. For a class it may be a shortcut, or else a list of namespaces: no call need
        come while those stay as they are, and the instance has no bound method of its own.
        """
        plan = self.plans.get(id(code))
        if not isinstance(plan, Plan):
            return plan
        if cls is None:
            return plan.receiver or True
        if id(cls) in plan.strangers:
            return False
        if all(target.is_no_method(cls) for target in plan.calls):
            return gc.get_referents(*map(classes.members, classes.mro(cls)[:-1]))
        answers = [one.judge(plan, cls, len(self.watchers) == 1) for one in self.watchers]
        wanted = next(filter(None, answers), False)
        if not isinstance(wanted, bool):
            self.prepare(plan)
        return None if None in answers else wanted

    def close(self) -> None:
        """Has the accelerator let go of all that it holds, which the collector cannot see."""
        if self.filter is not None:
            self.filter.reset(None, None, False)

    def plan(self, frame: types.FrameType) -> Plan | None:
        """What is watched in a frame's code, if anything."""
        known = self.plans.get(id(frame.f_code))
        if known is None:
            places = self._places
            known = plans.make(frame, places, self._strangers) or False
            # Another thread may have added a place meanwhile.
            if places is self._places:
                self.plans.put(frame.f_code, known)
        return known if isinstance(known, Plan) else None

    def enter(self, frame: types.FrameType, plan: Plan, first: object) -> bool:
        """A function starts with this first argument. Gives True if its end must be reported."""
        is_followed = is_known = False
        for watcher in self.watchers:
            if (meaning := watcher.meaning(frame, plan, first)) is not None:
                is_followed |= watcher.enter(frame, plan, first, meaning)
                is_known = True
        if is_known:
            return is_followed
        if plan.defines_class:
            frame.f_locals[natives.Notice.NAME] = natives.Notice(self._on_class)
        elif plan.strangers is self._strangers:
            cls = type(first)
            if not any(place.covers(cls) for place in self._places):
                plan.strangers.put(cls, None)
        return False

    def _on_class(self, cls: type) -> None:
        for watcher in self.watchers:
            if any(point.is_class and point.place.names(cls) for point in watcher.points):
                watcher.on_class(cls)

    def leave(self, frame: types.FrameType, event: str, outcome: object) -> None:
        """A function ends: the event is `exit` with a result, or `throw` with an exception.

        A test's watcher raises if the state does not conform. The others must still be told.
        """
        failures = []
        for watcher in self.watchers:
            try:
                watcher.leave(frame, event, outcome)
            except BaseException as failure:
                failures.append(failure)
        if failures:
            raise failures.pop(0)

    def is_following(self, frame_id: int) -> bool:
        """Whether a watcher waits for the end of a frame."""
        return any(watcher.recorder.is_following(frame_id) for watcher in self.watchers)

    def reach(self, frame: types.FrameType, line: int) -> bool:
        """A line is about to run. Gives False if it has no breakpoint."""
        plan = self.plan(frame)
        if plan is None or all(place.line != line for place in plan.lines):
            return False
        for watcher in self.watchers:
            watcher.reach(frame, plan, line)
        return True

    def escape(self, reason: str) -> None:
        """Says that watched code may have run unseen."""
        for watcher in self.watchers:
            watcher.output.escape(reason)
