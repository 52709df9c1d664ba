"""The instances that `Class.*` has seen, kept for a later look without keeping them alive."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from . import classes, collector, keeper
from .identity import Reference
from .walks import Digest, Walk

_dump_numbers = itertools.count(1)


class Instance:
    """What is known of one object."""

    digest: Digest | None = None
    """Its state when it last had a dump of its own, unless a later dump has covered it."""
    dump = 0
    """Which dump that was: a later one has a higher number."""
    linked = 0
    """The latest dump that is known to have had it together with another instance."""
    outline: int | None = None
    """The outline of its own dump, if it had other instances and none of them referred back."""
    was_included = False
    """Whether a whole dump has had it as part of a structure of instances."""
    test: object = None
    """The test in which it was last seen."""
    is_built = True
    """False while its constructor runs, and after that has failed or a call was interrupted."""
    has_had_last_look = False
    """Whether it is known to be garbage, and has been dealt with."""
    is_uncalled = False
    """Whether it is older than the watch and has had no call, so that no dump gave its digest."""
    is_in_constructor = False
    """Whether a constructor that has no `Call` is running on it."""

    def __init__(self, get: Callable[[], object]) -> None:
        self.get = get
        """Gives the object, or None once it has been freed."""
        self.born = next(_dump_numbers)
        """No dump with a lower number is known to have had it."""


class Instances:
    """One breakpoint's instances, in the order of their latest calls."""

    def __init__(self) -> None:
        self.by_id: dict[int, Instance] = {}
        # The latest dump that was too large to be searched for instances.
        self._latest_kept = 0
        # Bound once, for all the references.
        self._callback = self._on_death
        keeper.users.add(self)

    @property
    def collected(self) -> Mapping[int, Instance]:
        """Those that the collector is freeing. It clears weak references before it finalises."""
        found: Mapping[int, Instance] = collector.scratch.get(self, {})
        return found

    def note(self, value: object) -> Instance:
        """The record of an object that a watched call has just used."""
        key = id(value)
        instance = self.by_id.pop(key, None)
        if instance is None and classes.weak_offset(type(value)):
            instance = Instance(reference := Reference(value, self._callback))
            reference.number = key
        elif instance is None:
            keeper.watch(value)
            instance = Instance(lambda: keeper.kept.get(key))
        elif instance.is_uncalled:
            instance.digest, instance.is_uncalled = None, False
        self.by_id[key] = instance
        return instance

    def note_again(self, key: int) -> None:
        """A watched call has used the object with this `id`, which may have died since."""
        if (instance := self.by_id.pop(key, None)) is not None:
            self.by_id[key] = instance

    def _on_death(self, reference: Any) -> None:
        key = reference.number
        instance = self.by_id.pop(key, None)
        if instance is not None and collector.is_running_here():
            collector.scratch.setdefault(self, {})[key] = instance

    def note_dump(self, instance: Instance, walk: Walk) -> None:
        """Remembers the state that an instance had as the receiver of a dump."""
        instance.digest, instance.dump = walk.digest, next(_dump_numbers)
        if walk.digest.is_alone:
            instance.outline = None
            return
        if not walk.is_cheap:
            self._latest_kept = instance.linked = instance.dump
            instance.outline = walk.outline() or instance.outline
            return
        others = self.within(walk.reached).values() if len(self.by_id) > 1 else ()
        for other in others:
            if other is not instance:
                other.outline, other.was_included = None, True
                other.linked = instance.linked = instance.dump
        instance.outline = walk.outline() if len(others) > 1 else None
        instance.was_included |= len(others) > 1 and instance.outline is None

    def may_be_stale(self, instance: Instance, parts: Iterable[Instance]) -> bool:
        """False if no call can have changed these instances since this one's dump."""
        is_seen_since = (part.born < instance.dump < max(part.dump, part.linked) for part in parts)
        return instance.dump < self._latest_kept or any(is_seen_since)

    def may_have_been_part(self, instance: Instance) -> bool:
        """False if no dump has had this one as part of a structure. A large change does not tell."""
        return instance.was_included or instance.dump <= self._latest_kept

    def find(self, key: int) -> Instance | None:
        """The record of the object with this `id`."""
        return self.by_id.get(key)

    def within(self, keys: Iterable[object]) -> dict[int, Instance]:
        """Those that have one of these `id`s."""
        known = self.by_id
        keys = keys.keys() if isinstance(keys, dict) else keys
        found = {key: known[key] for key in known.keys() & keys}
        if collected := self.collected:
            found = {key: collected[key] for key in collected.keys() & keys} | found
        return found

    def latest_first(self) -> list[Instance]:
        """All of them."""
        return list(self.by_id.values())[::-1]
