"""Looks at the instances of `Class.*` that may have changed outside a hit of their own.

A *look* is a dump with the event `end`, sent only if the instance differs from its last dump. It
is taken

1. of the receivers of nested calls, when the outermost call ends;
2. of an instance that is about to be freed;
3. of every live instance, when the watching ends.

The second needs care, since a node that was taken out of a structure may keep stale links into it,
and that is no fault. `_subject` tells such debris from a structure that dies whole.
"""

import functools
import gc
import threading
from collections.abc import Container, Mapping
from contextlib import nullcontext

from . import classes, collector, finalizers, garbage, keeper, overlaps, untraced
from .calls import OpenCalls, Output, Point
from .headers import Header, Origin
from .identity import is_weakly_known
from .instances import Instance, Instances
from .walker import Walker
from .walks import Walk

# The search for what dies with an instance may visit so many objects for each one in its dump.
_SEARCH_RATIO = 8
_LEAST_SEARCH = 10_000
# Without a dump to go by.
_LONGEST_SEARCH = 1_000_000


class Looks:
    """The looks of one recorder."""

    def __init__(self, walker: Walker, output: Output, open_calls: OpenCalls) -> None:
        self._walker, self._output, self._open = walker, output, open_calls
        # The breakpoints that have seen an instance, and the classes of those, by `id`.
        self._points: dict[Point, None] = {}
        self._classes: dict[int, type] = {}
        # Garbage that has changed, and is kept until no call is in progress.
        self._postponed: list[tuple[Point, Instance, object]] = []

    def follow(self, point: Point, cls: type) -> None:
        """From now on, looks at a breakpoint's instances of a class before they are freed."""
        if not self._points:
            keeper.listeners.append(self._before_release)
            keeper.owners.append(self._instances_by_id)
        self._points[point] = None
        if id(cls) not in self._classes:
            self._classes[id(cls)] = cls
            finalizers.listen(cls, self._before_freeing)
            # Shadows count the instances of the classes that are listened to.
            self._walker.bases.note_watched(cls)

    def stop(self) -> None:
        """Takes no more looks at instances that are freed."""
        finalizers.stop(self._before_freeing)
        if self._before_release in keeper.listeners:
            keeper.listeners.remove(self._before_release)
            keeper.owners.remove(self._instances_by_id)
        self._postponed = []

    def at_all(
        self, point: Point, instances: list[Instance], origin: Origin, is_last: bool
    ) -> None:
        """Looks at each instance, apart from those that an earlier one's state includes."""
        covered: set[int | str] = set()
        for instance in instances:
            value = instance.get()
            if value is None or instance.has_had_last_look or id(value) in covered:
                continue
            if _is_as_it_was(instance, value):
                continue
            if walk := self._walk(point, instance, value, origin, is_last):
                covered.update(() if instance is instances[-1] else walk.reached)
                self._send(point, instance, walk, origin)

    def at_live_instances(self, moment: str) -> None:
        """The last look. `moment` says in a report when it was taken."""
        self._walker.drop_shadows(only_holding=True)
        # Garbage that the collector has not got to yet is treated as if it had.
        found = self._instances_by_id()
        most = _LEAST_SEARCH + _SEARCH_RATIO * len(found)
        self._before_release(garbage.among(found, [keeper.kept], most=most).garbage)
        del found
        with self._walker.exclusive():
            freed = self.at_postponed()
            for point in list(self._points):
                instances = point.instances.latest_first()
                # The latest dumps go first, since they tend to include the other instances.
                instances.sort(key=lambda instance: -instance.dump if instance.digest else 0)
                self.at_all(point, instances, Origin(at=f"{point.text}, {moment}"), is_last=True)
        freed.clear()

    def _instances_by_id(self) -> dict[int, object]:
        seen = (one.get() for point in list(self._points) for one in point.instances.latest_first())
        return {id(value): value for value in seen if value is not None}

    def at_postponed(self) -> list[object]:
        """Looks at the garbage that was kept, and gives it, to be freed once no lock is held."""
        if not self._postponed:
            return []
        postponed, self._postponed = self._postponed, []
        for point, instance, value in postponed:
            if walk := self._walk(point, instance, value, _when_freed(point), is_last=True):
                self._send(point, instance, walk, _when_freed(point))
        return [value for _, _, value in postponed]

    def _walk(
        self, point: Point, instance: Instance, value: object, origin: Origin, is_last: bool
    ) -> Walk | None:
        if not instance.is_built:
            return None
        here = [call for call in self._open.here() if call.hits(point)]
        roots = {**self._output.more_roots(), "this": value}

        def take(in_use: Container[int]) -> Walk:
            walk = self._walker.walk_last if is_last else self._walker.walk
            return walk(roots, in_use=in_use)

        return overlaps.walk_undisturbed(
            self._walker,
            value,
            [*here, *self._open.elsewhere([])],
            take,
            lambda failing: self._output.send(point, _header(origin, instance), failing),
        )

    def _send(self, point: Point, instance: Instance, walk: Walk, origin: Origin) -> None:
        if not walk.digest.matches(instance.digest):
            point.instances.note_dump(instance, walk)
            self._output.send(point, _header(origin, instance), lambda: walk)

    def _before_freeing(self, value: object) -> None:
        """Called by an instance's finaliser."""
        key = id(value)
        untraced.run(self._walker.catch_up)
        for point in list(self._points):
            instance = point.instances.find(key) or point.instances.collected.get(key)
            if instance is None or not _needs_last_look(instance):
                continue
            # What loses its last reference in the middle of a call is part of that call's work.
            is_mid_call = self._open.here() and not collector.is_running_here()
            if not (is_mid_call or self._walker.is_busy_here):
                untraced.run(functools.partial(self._at_freed, point, value))
            # The program's own finaliser is next, and may call another one of ours.
            instance.has_had_last_look = True

    def _at_freed(self, point: Point, value: object) -> None:
        is_collected = id(value) in point.instances.collected
        numbering = self._walker.identities.walking_garbage() if is_collected else nullcontext()
        with self._walker.exclusive(), numbering:
            self._at_dying(point, value, ())
        self._output.after_freeing()

    def _before_release(self, dead: Mapping[int, object]) -> bool:
        """Called with the garbage that the keeper has found. False if some of it is postponed."""
        if self._walker.is_busy_here:
            return False
        self._walker.catch_up()
        if self._postponed and collector.is_asked_for():
            with self._walker.exclusive():
                freed = self.at_postponed()
            freed.clear()
        postponed = len(self._postponed)
        for point in list(self._points):
            if not (found := point.instances.within(dead)):
                continue
            with self._walker.exclusive():
                for key in sorted(found, key=lambda key: -found[key].dump):
                    if _needs_last_look(found[key]):
                        self._at_dying(point, dead[key], dead)
                for instance in found.values():
                    instance.has_had_last_look = True
            self._output.after_freeing()
        return len(self._postponed) <= postponed

    def _at_dying(self, point: Point, value: object, dead: Container[int]) -> None:
        """The last look at an instance, and at the others that die with it."""
        instances, key = point.instances, id(value)
        instance = instances.find(key) or instances.collected.get(key)
        if instance is None or any(key in one.touched.get(point, ()) for one in self._open.here()):
            return
        if instance.digest and instance.digest.is_alone and _is_as_it_was(instance, value):
            instance.has_had_last_look = True
            return
        if self._is_untouched_part(point, instance, value, dead):
            return
        is_collected = key in instances.collected
        walk = self._walk(point, instance, value, _when_freed(point), is_last=True)
        if walk is None:
            return
        linked = {key: instance} if walk.digest.is_alone else instances.within(walk.reached)
        collected = instances.collected
        living = [one for one in linked if one not in dead and one not in collected]
        if living and living != [key]:
            most = _SEARCH_RATIO * len(linked) + _SEARCH_RATIO * len(walk.objects())
            held = [] if walk.is_kept else [id(queued[0]) for queued in walk.objects()]
            doomed = garbage.among({key: value}, [keeper.kept, held], [key], most).garbage
            living = [one for one in living if one not in doomed]
        living = [one for one in living if one != key]
        is_parent = self._is_weak_parent(value, [linked[one] for one in living])
        subject = key if is_parent else _subject(instances, key, linked, bool(living), walk)
        is_due = subject is not None and not linked[subject].has_had_last_look
        for one in linked.keys() - living:
            linked[one].has_had_last_look = True
        if subject is None or not is_due:
            return
        if subject != key:
            value = next(other for other, _, _, _ in walk.objects() if id(other) == subject)
            walk = self._walk(point, linked[subject], value, _when_freed(point), is_last=True)
        if _is_as_it_was(linked[subject], value):
            return
        if walk is not None and not walk.digest.matches(linked[subject].digest):
            self._send_dying(point, linked[subject], value, walk, is_collected)

    def _is_weak_parent(self, value: object, living: list[Instance]) -> bool:
        """Whether instances that outlive this one still lead to it, which takes a weak reference."""
        if not living or not is_weakly_known(value):
            return False
        roots = {str(place): one.get() for place, one in enumerate(living)}
        return id(value) in self._walker.walk_whole(roots).reached

    def _is_untouched_part(
        self, point: Point, instance: Instance, value: object, dead: Container[int]
    ) -> bool:
        """Finds without a walk, where it can, that no look would be sent.

        That is so of a view or a node that refers to a living instance, and has its old outline.
        """
        instances, key = point.instances, id(value)
        near = instances.within(map(id, dict.values(classes.attributes(value))))
        living = [one for one in near if one not in dead and one not in instances.collected]
        if not set(living) - {key} or threading.active_count() > 1 or self._walker.runs_program:
            return False
        if instance.outline and self._walker.outline(value) not in (instance.outline, None):
            return False
        digest = instance.digest
        is_owner = instance.outline is not None and not instances.may_be_stale(
            instance, near.values()
        )
        if is_weakly_known(value) or (is_owner and not (digest and digest.is_intact(value))):
            return False
        doomed = garbage.among({key: value}, [keeper.kept], [key], _LONGEST_SEARCH).garbage
        if all(one in doomed for one in living):
            return False
        for one in instances.within(doomed).values():
            one.has_had_last_look = True
        return True

    def _send_dying(
        self, point: Point, instance: Instance, value: object, walk: Walk, is_collected: bool
    ) -> None:
        shapes = [(other, shape) for other, _, shape, _ in walk.objects() if not shape.is_opaque]
        kinds = {shape for _, shape in shapes}
        with_finalizers = {shape for shape in kinds if finalizers.has_own(shape.cls)}
        finalized = [other for other, shape in shapes if shape in with_finalizers]
        # A part may outlive its owner by a moment. And the collector has changed the state itself
        # if it has emptied a weak container, or run the finaliser of another part.
        if walk.has_dead_reference or (
            is_collected
            and (
                any(shape.holds_weakly for shape in kinds)
                or any(gc.is_finalized(other) for other in finalized if other is not value)
            )
        ):
            return
        # Unless it was asked for, the collector interrupts any code, which may be changing
        # something that garbage shares with it. But a finaliser will not wait.
        is_interrupting = collector.is_running_here() and not collector.is_asked_for()
        if is_interrupting and not (is_collected and finalized):
            self._postponed.append((point, instance, value))
        else:
            self._send(point, instance, walk, _when_freed(point))


def _subject(
    instances: Instances,
    key: int,
    linked: Mapping[int, Instance],
    has_living: bool,
    walk: Walk,
) -> int | None:
    """From which instance to look, when the one with this `id` dies. None if it may be debris.

    `linked` has the instances that it reaches, itself included.
    """
    instance = linked[key]
    if has_living and instance.outline is None:
        return None
    if has_living:
        # One that nothing referred back to was no node of theirs. They get their own looks later.
        is_fresh = not instances.may_be_stale(instance, linked.values())
        return key if is_fresh or walk.outline() not in (instance.outline, None) else None
    if instance.outline is not None or not instances.may_have_been_part(instance):
        return key
    # The latest dump says what belongs to the structure. If this one was taken out of it, the look
    # from there will not reach it. A later instance that has only been alone was put in from outside.
    latest = max(one.linked for one in linked.values())
    dumps = {
        other: one.dump for other, one in linked.items() if one.digest and not 0 < latest < one.born
    }
    return max(dumps, key=dumps.__getitem__, default=key)


def _needs_last_look(instance: Instance) -> bool:
    """One that was last seen in another's dump either dies with that one, or was taken out of it."""
    return instance.digest is not None and not instance.has_had_last_look


def _is_as_it_was(instance: Instance, value: object) -> bool:
    return instance.digest is not None and instance.digest.still_holds(value)


def _when_freed(point: Point) -> Origin:
    return Origin(at=f"{point.text}, before an instance was freed")


def _header(origin: Origin, instance: Instance) -> Header:
    """A look has no arguments and no hit, and keeps only what says where it was taken."""
    return Header(origin.but(params=None, test=instance.test or origin.test), "end")
