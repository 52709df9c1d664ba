"""Decides which states are dumped as calls start and end. Capture and the test hook share it.

Under `Class.*` an object may be inconsistent while any watched call is in progress around it, so
only the outermost call is a hit. `looks.py` sees to what else could have changed an instance.

A call cannot start during a walk, and a dump is dropped if it reaches an object on which another
thread has a call in progress. So no dump shows a watched method's work half done.
"""

import threading
import types
from collections.abc import Container, Mapping

from . import overlaps
from .calls import Call, Entry, OpenCalls, Output, Point, Role, Site
from .headers import Header
from .instances import Instance
from .looks import Looks
from .walker import Walker
from .walks import Walk

_Due = list[tuple[Point, list[Instance]]]


class Recorder:
    """Turns the starts and ends of calls into dumps."""

    def __init__(self, walker: Walker, output: Output, takes_last_looks: bool = True) -> None:
        self.open = OpenCalls()
        self.looks = Looks(walker, output, self.open)
        self._walker, self._output = walker, output
        self._takes_last_looks = takes_last_looks
        # By the `id` of its frame, the instance of each nested constructor that was only noted.
        self._constructing: dict[int, Instance | None] = {}

    def note_if_nested(
        self, frame: types.FrameType, site: Site, receiver: object, outer: Call
    ) -> bool:
        """Notes a call that needs no dump of its own, and gives False for any other.

        Most calls under `Class.*` are nested ones, which only add their receiver to what the
        enclosing call looks at. A thread that starts later takes the receiver for part of that call.
        The end of a constructor must still be reported, to `leave_nested`.
        """
        point, enclosing = site.point, outer.meaning
        if enclosing.is_wrapper or enclosing.is_generator or point not in enclosing.points:
            return False
        if threading.active_count() > 1 or self._walker.is_busy_here:
            return False
        key = id(receiver)
        touched = outer.touched.get(point) or outer.touched.setdefault(point, {})
        instance = touched.get(key)
        # The `id` may have passed to another object.
        if instance is None or instance.get() is not receiver:
            instance = touched[key] = self._note(point, receiver)
            instance.test = outer.origin.test
            outer.lent.add(key)
        is_inner = instance.is_in_constructor or key == outer.receiver
        if site.is_constructor:
            self._constructing[id(frame)] = None if is_inner else instance
            if not is_inner:
                instance.is_built, instance.is_in_constructor = False, True
        elif not (instance.is_built or is_inner):
            return False
        point.calls[site.method] += 1
        return True

    def leave_nested(self, frame: types.FrameType, event: str) -> None:
        """A function ends that has no `Call`. It may be a constructor that was only noted."""
        if instance := self._constructing.pop(id(frame), None):
            instance.is_built, instance.is_in_constructor = event == "exit", False

    def is_following(self, frame_id: int) -> bool:
        """Whether the end of the frame with this `id` is still to be reported."""
        return self.open.has(frame_id) or frame_id in self._constructing

    def enter(self, frame: types.FrameType, call: Call) -> None:
        """A watched function starts."""
        around = self.open.around(frame)
        with self._walker.exclusive() if call.meaning.dumps_at_entry else self._walker.lock:
            self.open.add(frame, call, around)
            for site in call.meaning.sites:
                if site.role is not Role.NEIGHBOUR:
                    self._start(call, site, around)

    def _start(self, call: Call, site: Site, around: list[Call]) -> None:
        point = site.point
        if site.role is Role.HIT:
            point.calls[site.method] += 1
        if point.is_class:
            instance = self._note(point, call.roots["this"])
            instance.test = call.origin.test
            if site.is_constructor and not call.is_inner:
                instance.is_built = False
            if around and any(outer.hits(point) for outer in around):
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
            walk = self._dump(
                point, Header(call.origin, "entry", numbers), call.roots, call, around
            )
            if walk is not None and point.when == "call":
                call.exits.append((site, Entry(numbers, walk)))

    def _note(self, point: Point, value: object) -> Instance:
        if self._takes_last_looks and point.instances.find(id(value)) is None:
            self.looks.follow(point, type(value))
        return point.instances.note(value)

    def leave(self, call: Call, event: str | None, outcome: object = None) -> None:
        """A call ends: by `exit` with a result, by `throw` with an exception, or unseen."""
        if call.frame is None:
            return
        around = self.open.around(call.frame)
        # Kept until the lock is let go, since freeing an object may run the program's code.
        kept: list[object] = [call.exits, call.roots]
        due: _Due = []
        with self._walker.exclusive():
            try:
                for site in call.meaning.sites:
                    if instances := self._finish(call, site, around, event, outcome):
                        due.append((site.point, instances))
            finally:
                self.open.remove(call)
                call.exits, call.roots, call.last_walk = [], {}, None
            # An instance that only a shadow keeps alive must die, and not be looked at.
            if not (due and self._walker.bases.has_garbage):
                kept += self._take_looks(call, around, due)
                return
        with self._walker.exclusive():
            kept += self._take_looks(call, around, due)

    def _take_looks(self, call: Call, around: list[Call], due: _Due) -> list[object]:
        """Takes the looks that follow a call, and gives the instances that are to be freed."""
        for point, instances in due:
            self.looks.at_all(point, instances, call.origin, is_last=False)
        return [] if around else self.looks.at_postponed()

    def _finish(
        self, call: Call, site: Site, around: list[Call], event: str | None, outcome: object
    ) -> list[Instance]:
        """Sends a call's dump for one breakpoint, and gives the instances that need a look."""
        point = site.point
        touched = call.touched.pop(point, {})
        if point.is_class:
            instance = point.instances.note(call.roots["this"])
            if site.is_constructor and not call.is_inner:
                instance.is_built = event == "exit"
            elif not call.is_inner and event != "throw":
                # An interrupted call may have left the object in any state.
                instance.is_built = event == "exit"
            if around and (outer := next((outer for outer in around if outer.hits(point)), None)):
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
            touched = touched and _cover(touched, walk)
            point.instances.note_dump(instance, walk)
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
        numbers = entry.numbers if entry else self._output.count_hit(point)
        if numbers is None:
            return None
        if entry and (point if call.is_inner else None) in call.overlaps:
            # The two states would differ by the other thread's work as well.
            self._skip(point)
            return None
        roots = {**call.roots, "result" if event == "exit" else "exception": outcome}
        header = Header(call.origin, event, numbers)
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
        others = self._in_the_way(point, call, around) if self.open.has_other_threads else []
        is_entry = point.when == "call" and header.event == "entry"
        walks: list[Walk] = []

        def take(in_use: Container[int] = ()) -> Walk:
            walks.append(self._walker.walk(roots, previous, in_use, is_entry))
            return walks[0]

        if not others and threading.active_count() == 1:
            # The output learns of the dump before the walk, in case the walk kills the process.
            self._output.send(point, header, take)
            return walks[0] if walks else None
        walk = overlaps.walk_undisturbed(
            self._walker,
            roots.get("this"),
            others,
            take,
            lambda failing: self._output.send(point, header, failing),
            call.is_inner,
        )
        if walk is None:
            self._skip(point)
            self._put_off(point, call, others)
        else:
            self._output.send(point, header, lambda: walk)
        return walk

    def _in_the_way(self, point: Point, call: Call, around: list[Call]) -> list[Call]:
        """The calls of other threads whose objects a dump must not reach."""
        others = self.open.elsewhere(around)
        return [other for other in others if other.hits(point) or not call.is_inner]

    def _skip(self, point: Point) -> None:
        point.skipped += 1
        self._output.skip(point)

    def _put_off(self, point: Point, call: Call, others: list[Call]) -> None:
        """Has the receiver of a skipped hit looked at when the calls that overlapped it end."""
        instance = point.instances.find(call.receiver) if call.receiver else None
        for other in others:
            if instance and call.receiver and other.hits(point):
                other.touched.setdefault(point, {})[call.receiver] = instance

    def stop(self) -> None:
        """Takes no more looks at instances that are freed."""
        self.looks.stop()


def _lend_arguments(call: Call, site: Site, around: list[Call]) -> None:
    """Gives a method's name and arguments to the decorators around it."""
    for outer in around if site.role is Role.HIT else ():
        wraps = site._replace(role=Role.WRAPPER) in outer.meaning.sites
        if not wraps or outer.receiver != call.receiver:
            return
        outer.roots = call.roots
        inner = call.origin.members
        outer.origin = outer.origin.but(at=inner["at"], params=inner["params"])


def _cover(touched: Mapping[int, Instance], walk: Walk) -> dict[int, Instance]:
    """Notes which of the touched instances a dump includes, and gives the others."""
    for key, instance in touched.items():
        if key in walk.reached:
            instance.digest = None
    return {key: instance for key, instance in touched.items() if key not in walk.reached}
