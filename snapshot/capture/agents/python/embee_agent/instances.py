"""The instances that `Class.*` has seen, kept for a later look without keeping them alive."""

import sys
from collections.abc import Callable

from . import classes
from .identity import Reference
from .walks import Digest

# Up to this many held instances, each call looks for the abandoned ones.
_FEW = 64


class Instance:
    """What is known of one object."""

    def __init__(self, get: Callable[[], object]) -> None:
        self.get = get
        """Gives the object, or None once it has been freed."""
        self.digest: Digest | None = None
        """Its state when it last had a dump of its own, unless a later dump has covered it."""
        self.test: object = None
        """The test in which it was last seen."""
        self.is_built = True
        """False while its constructor runs, and after that has failed or a call was interrupted."""


class Instances:
    """One breakpoint's instances, in the order of their latest calls."""

    def __init__(self) -> None:
        self._known: dict[int, Instance] = {}
        # Those that refuse weak references. The walker holds them anyway, to keep their ids.
        self._held: dict[int, object] = {}
        self._calls_since_search = 0

    def note(self, value: object) -> Instance:
        """The record of an object that a watched call has just used."""
        key = id(value)
        instance = self._known.pop(key, None)
        if instance is None:
            if classes.weak_offset(type(value)):
                instance = Instance(Reference(value, lambda _: self._known.pop(key, None)))
            else:
                self._held[key] = value
                instance = Instance(lambda: self._held.get(key))
        self._known[key] = instance
        return instance

    def find(self, key: int) -> Instance | None:
        """The record of the object with this `id`."""
        return self._known.get(key)

    def latest_first(self) -> list[Instance]:
        """All of them."""
        return list(self._known.values())[::-1]

    def abandoned(self, is_held_by_walker: Callable[[object], bool]) -> list[object]:
        """The held objects that the program no longer refers to, found in amortised linear time."""
        self._calls_since_search += 1
        if len(self._held) > max(_FEW, self._calls_since_search):
            return []
        self._calls_since_search = 0
        probe = {0: object()}
        only_ours = sys.getrefcount(probe[0])
        keys = [
            key
            for key in self._held
            if is_held_by_walker(self._held[key]) + only_ours >= sys.getrefcount(self._held[key])
        ]
        return [self._held[key] for key in keys]

    def forget(self, value: object) -> None:
        """Lets go of an object."""
        self._known.pop(id(value), None)
        self._held.pop(id(value), None)
