"""Decides which states are dumped as calls start and end. Capture and the test hook share it.

Under `Class.*` an object may be inconsistent while any watched call is in progress around it, so
only the outermost call is a hit. What else could have changed an instance gets a *look*: a dump
with the event `end`, taken only if the instance differs from its last dump. That happens

1. to the receivers of nested calls, when the outermost call ends;
2. to an instance that is about to be freed;
3. to every live instance, when the watching ends.

A call cannot start during a walk, and a dump is dropped if it reaches an object on which another
thread has a call in progress. So no dump shows a watched method's work half done.
"""

import contextlib
import threading
import types
from collections.abc import Callable, Container, Mapping
from typing import Protocol

from . import finalizers, locks
from .calls import Call, Entry, Header, OpenCalls, Point, Role, Site
from .instances import Instance
from .walker import Walker
from .walks import Walk

_CO_SUSPENDS = 0x20 | 0x80 | 0x200

_Looks = list[tuple[Point, list[Instance]]]


class Output(Protocol):
    """Where the dumps go."""

    def count_hit(self, point: Point) -> Header | None:
        """Counts a hit, and gives the members that number it if it is to be dumped."""

    def more_roots(self) -> Mapping[str, object]:
        """The roots that every dump has."""

    def send(self, point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        """Takes a dump. Calling `walk` may do the walk, and raises if that failed."""

    def skip(self, point: Point) -> None:
        """Notes that a hit overlapped another thread's call."""


class Recorder:
    """Turns the starts and ends of calls into dumps."""

    def __init__(self, walker: Walker, output: Output, takes_last_looks: bool = True) -> None:
        self.open = OpenCalls()
        self._walker, self._output = walker, output
        self._takes_last_looks = takes_last_looks
        # The `Class.*` breakpoints that have seen an instance.
        self._points: dict[Point, None] = {}

    def note_if_nested(self, frame: types.FrameType, sites: list[Site], receiver: object) -> bool:
        """Notes a call whose end need not be seen, and gives False for any other.

        Most calls under `Class.*` are nested ones, which only add their receiver to what the
        enclosing call looks at. A thread that starts later takes the receiver for part of that call.
        """
        outer = self.open.nearest(frame)
        if outer is None or outer.is_wrapper or outer.is_generator or len(sites) != 1:
            return False
        point, method, role, _ = site = sites[0]
        is_plain = point.is_class and role is Role.HIT and not site.is_constructor
        is_plain = is_plain and not frame.f_code.co_flags & _CO_SUSPENDS
        if not (is_plain and outer.hits(point) and threading.active_count() == 1):
            return False
        key = id(receiver)
        instance = point.instances.find(key)
        if instance is None or not (instance.is_built or key == outer.receiver):
            return False
        point.calls[method] += 1
        outer.touched.setdefault(point, {})[key] = point.instances.note(receiver)
        outer.lent.add(key)
        instance.test = outer.header.get("test")
        return True

    def enter(self, frame: types.FrameType, call: Call) -> None:
        """A watched function starts."""
        around = self.open.around(frame)
        with self._walker.exclusive():
            self.open.add(frame, call, around)
            for site in call.sites:
                if site.role is not Role.NEIGHBOUR:
                    self._start(call, site, around)

    def _start(self, call: Call, site: Site, around: list[Call]) -> None:
        point = site.point
        if site.role is Role.HIT:
            point.calls[site.method] += 1
        if point.is_class:
            instance = self._note(point, call.roots["this"])
            instance.test = call.header.get("test")
            if site.is_constructor and not call.is_inner:
                instance.is_built = False
            if any(outer.hits(point) for outer in around):
                _lend_arguments(call, site, around)
                return
        if site.role is Role.BUILDER:
            return
        if point.when == "exit":
            call.exits.append((site, None))
        elif site.is_constructor:
            # There is no state at its entry, so it is no hit; but the new object is looked at.
            if point.when == "call" and self._takes_last_looks:
                call.touched[point] = {id(call.roots["this"]): instance}
        elif (numbers := self._output.count_hit(point)) is not None:
            header = {**call.header, "event": "entry", **numbers}
            walk = self._dump(point, header, call.roots, call, around)
            if walk is not None and point.when == "call":
                call.exits.append((site, Entry(numbers, walk)))

    def _note(self, point: Point, value: object) -> Instance:
        if self._takes_last_looks and point.instances.find(id(value)) is None:
            self._points[point] = None
            if finalizers.listen(type(value), self._before_freeing):
                # A shadow may hold instances whose death has only now come to matter.
                self._walker.bases.retire()
        return point.instances.note(value)

    def leave(self, call: Call, event: str | None, outcome: object = None) -> None:
        """A call ends: by `exit` with a result, by `throw` with an exception, or unseen."""
        if call.frame is None:
            return
        around = self.open.around(call.frame)
        # Kept until the lock is let go, since freeing an object may run the program's code.
        kept: list[object] = [call.exits, call.roots]
        with self._walker.exclusive():
            try:
                due = [
                    (site.point, instances)
                    for site in call.sites
                    if (instances := self._finish(call, site, around, event, outcome))
                ]
            finally:
                self.open.remove(call)
                call.exits, call.roots, call.last_walk = [], {}, None
            # An instance that only a shadow keeps alive must die, and not be looked at.
            if not (due and self._retire_holders(due)):
                kept += self._take_looks(call, around, due)
                return
        with self._walker.exclusive():
            kept += self._take_looks(call, around, due)

    def _retire_holders(self, due: _Looks) -> bool:
        values = [instance.get() for _, instances in due for instance in instances]
        retired = [self._walker.bases.retire(value) for value in values if value is not None]
        return any(retired)

    def _take_looks(self, call: Call, around: list[Call], due: _Looks) -> list[object]:
        """Takes the looks that follow a call, and gives the instances that are to be freed."""
        for point, instances in due:
            self._look_at_all(point, instances, call.header, is_last=False)
        points = [] if around else [site.point for site in call.sites if site.point.is_class]
        return [value for point in points for value in self._take_abandoned(point)]

    def _finish(
        self, call: Call, site: Site, around: list[Call], event: str | None, outcome: object
    ) -> list[Instance]:
        """Sends a call's dump for one breakpoint, and gives the instances that need a look."""
        point = site.point
        touched = call.touched.pop(point, {})
        if point.is_class:
            instance = self._note(point, call.roots["this"])
            if site.is_constructor and not call.is_inner:
                instance.is_built = event == "exit"
            elif not call.is_inner and event != "throw":
                # An interrupted call may have left the object in any state.
                instance.is_built = event == "exit"
            if outer := next((outer for outer in around if outer.hits(point)), None):
                touched[id(call.roots["this"])] = instance
                outer.touched.setdefault(point, {}).update(touched)
                # A generator may have started outside, and then its entry still needs an exit.
                call.exits = [pair for pair in call.exits if pair[0] is not site or pair[1]]
                touched = {}
        # An abandoned generator is closed at any moment, and a failed `__init__` built nothing.
        is_unfinished = type(outcome) is GeneratorExit or site.is_constructor
        is_sound = event == "exit" or (event == "throw" and not is_unfinished)
        walk = None
        for wanted, entry in call.exits:
            if wanted is site and event and (is_sound or entry):
                walk = self._dump_exit(call, point, around, entry, event, outcome)
        if walk is not None and point.is_class:
            touched = _cover(touched, walk)
            instance.digest = walk.digest
        may_look = walk is not None or (self._takes_last_looks and site.role is not Role.BUILDER)
        return list(touched.values()) if is_sound and may_look and point.when != "entry" else []

    def _dump_exit(
        self,
        call: Call,
        point: Point,
        around: list[Call],
        entry: Entry | None,
        event: str,
        outcome: object,
    ) -> Walk | None:
        numbers = entry.header if entry else self._output.count_hit(point)
        if numbers is None:
            return None
        if entry and (point if call.is_inner else None) in call.overlaps:
            # The two states would differ by the other thread's work as well.
            self._skip(point)
            return None
        roots = {**call.roots, "result" if event == "exit" else "exception": outcome}
        header = {**call.header, "event": event, **numbers}
        previous = entry.walk if entry else call.last_walk
        call.last_walk = self._dump(point, header, roots, call, around, previous)
        return call.last_walk

    def reach(self, point: Point, header: Header, roots: Mapping[str, object]) -> None:
        """A watched line is about to run. It is the user's choice of a safe moment."""
        with self._walker.exclusive():
            roots = {**self._output.more_roots(), **roots}
            self._output.send(point, header, lambda: self._walker.walk(roots))

    def _dump(
        self,
        point: Point,
        header: Header,
        roots: Mapping[str, object],
        call: Call,
        around: list[Call],
        previous: Walk | None = None,
    ) -> Walk | None:
        """Sends a hit's dump, unless another thread is in the way."""
        roots = {**self._output.more_roots(), **roots}
        others = [
            other for other in self.open.elsewhere(around) if other.hits(point) or not call.is_inner
        ]
        is_entry = point.when == "call" and header["event"] == "entry"
        walks: list[Walk] = []

        def take(in_use: Container[int] = ()) -> Walk:
            walks.append(self._walker.walk(roots, previous, in_use, is_entry))
            return walks[0]

        if not others and threading.active_count() == 1:
            # The output learns of the dump before the walk, in case the walk kills the process.
            self._output.send(point, header, take)
            return walks[0] if walks else None
        walk = self._walk_undisturbed(point, header, roots.get("this"), others, take, call.is_inner)
        if walk is None:
            self._skip(point)
            self._put_off(point, call, others)
        else:
            self._output.send(point, header, lambda: walk)
        return walk

    def _skip(self, point: Point) -> None:
        point.skipped += 1
        self._output.skip(point)

    def _put_off(self, point: Point, call: Call, others: list[Call]) -> None:
        """Has the receiver of a skipped hit looked at when the calls that overlapped it end."""
        instance = point.instances.find(call.receiver) if call.receiver else None
        for other in others:
            if instance and call.receiver and other.hits(point):
                other.touched.setdefault(point, {})[call.receiver] = instance

    def _walk_undisturbed(
        self,
        point: Point,
        header: Header,
        this: object,
        others: list[Call],
        take: Callable[[Container[int]], Walk],
        is_inner: bool = False,
    ) -> Walk | None:
        """A walk, or None if it met an object that one of the other calls is working on."""
        in_use = {other.receiver for other in others if other.receiver is not None}
        in_use.update(*[other.lent.copy() for other in others])
        if id(this) in in_use:
            return None
        # A getter may take the lock itself, so it cannot be held for one.
        guard = (
            locks.borrowed(this, is_inner, keep=not self._walker.runs_program)
            if threading.active_count() > 1
            else contextlib.nullcontext(True)
        )
        try:
            with guard as is_free:
                walk = take(in_use) if is_free else None
        except Exception as error:
            self._output.send(point, header, _raising(error))
            return None
        return None if walk is None or any(key in walk.reached for key in in_use) else walk

    def _look_at_all(
        self, point: Point, instances: list[Instance], header: Header, is_last: bool
    ) -> None:
        """Looks at each instance, apart from those that an earlier one's state includes."""
        covered: set[int | str] = set()
        for instance in instances:
            value = instance.get()
            if value is None or id(value) in covered:
                continue
            if walk := self._walk_for_look(point, instance, value, header, is_last):
                covered.update(() if instance is instances[-1] else walk.reached)
                self._send_look(point, instance, walk, header)

    def _walk_for_look(
        self, point: Point, instance: Instance, value: object, header: Header, is_last: bool
    ) -> Walk | None:
        if not instance.is_built:
            return None
        busy = [*(call for call in self.open.here() if call.hits(point)), *self.open.elsewhere([])]
        roots = {**self._output.more_roots(), "this": value}

        def take(in_use: Container[int]) -> Walk:
            walk = self._walker.walk_whole if is_last else self._walker.walk
            return walk(roots, in_use=in_use)

        return self._walk_undisturbed(point, _look_header(header, instance), value, busy, take)

    def _send_look(self, point: Point, instance: Instance, walk: Walk, header: Header) -> None:
        if not walk.digest.matches(instance.digest):
            instance.digest = walk.digest
            self._output.send(point, _look_header(header, instance), lambda: walk)

    def _before_freeing(self, value: object) -> None:
        # What is freed in the middle of a call is part of that call's unfinished work.
        if self._walker.is_busy_here or self.open.here():
            return
        with self._walker.exclusive():
            for point in list(self._points):
                self._look_before_freeing(point, value)

    def _take_abandoned(self, point: Point) -> list[object]:
        abandoned = point.instances.abandoned(self._walker.identities.holds)
        for value in abandoned:
            if self._takes_last_looks:
                self._look_before_freeing(point, value)
            point.instances.forget(value)
        return abandoned

    def _look_before_freeing(self, point: Point, value: object) -> None:
        instance = point.instances.find(id(value))
        if instance is None or instance.digest is None:
            return
        header: Header = {"at": f"{point.text}, before an instance was freed"}
        walk = self._walk_for_look(point, instance, value, header, is_last=True)
        if walk is None:
            return
        linked = [point.instances.find(id(other)) for other, _, _, _ in walk.objects()]
        others = [other for other in linked if other is not None and other is not instance]
        # A node that was taken out of a structure may keep stale links into it, and a part may
        # outlive its owner by a moment. Neither is a fault.
        if not others and not walk.has_dead_reference:
            self._send_look(point, instance, walk, header)

    def look_at_live_instances(self, moment: str) -> None:
        """The last look. `moment` says in a report when it was taken."""
        self._walker.drop_shadows()
        with self._walker.exclusive():
            for point in list(self._points):
                instances = point.instances.latest_first()
                # Those with a dump of their own go first, since they tend to include the others.
                instances.sort(key=lambda instance: instance.digest is None)
                self._look_at_all(point, instances, {"at": f"{point.text}, {moment}"}, is_last=True)

    def stop(self) -> None:
        """Takes no more looks at instances that are freed."""
        finalizers.stop(self._before_freeing)


def _lend_arguments(call: Call, site: Site, around: list[Call]) -> None:
    """Gives a method's name and arguments to the decorators around it."""
    for outer in around if site.role is Role.HIT else ():
        wraps = site._replace(role=Role.WRAPPER) in outer.sites
        if not wraps or outer.receiver != call.receiver:
            return
        outer.roots = call.roots
        outer.header = {**outer.header, "at": call.header["at"], "params": call.header["params"]}


def _cover(touched: Mapping[int, Instance], walk: Walk) -> dict[int, Instance]:
    """Notes which of the touched instances a dump includes, and gives the others."""
    for key, instance in touched.items():
        if key in walk.reached:
            instance.digest = None
    return {key: instance for key, instance in touched.items() if key not in walk.reached}


def _look_header(header: Header, instance: Instance) -> Header:
    """A look has no arguments and no hit, and keeps only what says where it was taken."""
    place = {key: header[key] for key in header if key != "params"}
    return {**place, **({"test": instance.test} if instance.test else {}), "event": "end"}


def _raising(error: Exception) -> Callable[[], Walk]:
    def walk() -> Walk:
        raise error

    return walk
