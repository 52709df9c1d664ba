"""The instances that `Class.*` has seen, and when each can safely be given its last look.

Native memory does not say whether an object is alive, so an instance is looked at only at a
moment when it must be:

- on entering its destructor, or Rust's code that drops it;
- on the return of the function that has it as a variable, if it holds no pointer at all;
- on entering `exit`, if it is a global, or if one of the above has yet to happen.

What it points to without owning it may be gone by then. Such an instance is looked at only if all
those other objects are exactly as they were in its last dump.
"""

import contextlib
from array import array
from dataclasses import dataclass, field

import gdb
from embee_agent.channel import Breakpoint

from . import functions, layout, lifetimes, threads
from .decoders import Decoders
from .graph import INVALID, Walk
from .layout import Located


@dataclass(eq=False)
class Instance:
    """An object that was the receiver in a dump."""

    place: Breakpoint
    whole: Located
    decoders: Decoders
    # Whether the end of its life will be noticed.
    is_followed: bool = False
    # A hash of each object of its last dump.
    hashes: "array[int]" = field(default_factory=lambda: array("q"))

    def deserves_look(self, walk: Walk) -> bool:
        """Whether a walk from it shows a change, and read only memory that is surely alive."""
        if INVALID.search(walk.text):
            # What it borrowed has been freed, which is in order once it is no longer used.
            return False
        known = set(self.hashes)
        changed = [hash(text) not in known for text in walk.objects]
        if not any(changed) or (walk.trail.borrows_objects and any(changed[1:])):
            return False
        pointees = {address for address, _ in walk.keys}
        borrowed = set(walk.trail.borrowed_values) - pointees
        return all(map(lifetimes.is_static, borrowed))


@dataclass
class Scope:
    """The return that ends the life of a local variable."""

    return_address: int
    caller_stack: int
    instance: Instance


class Instances:
    """One process's instances, by the address and the name of each of their base classes too."""

    def __init__(self) -> None:
        self._by_part: dict[tuple[int, int, str], Instance] = {}

    def all(self) -> list[Instance]:
        """In the order in which they were first seen."""
        return list(dict.fromkeys(self._by_part.values()))

    def around(self, place: Breakpoint, part: Located) -> Instance | None:
        """The instance that an object is, or is a base class's part of."""
        return self._by_part.get((place.number, part.address, layout.bare(part.type).name or ""))

    def add(self, instance: Instance) -> None:
        """Remembers an instance."""
        self._by_part.update(dict.fromkeys(_parts(instance), instance))

    def remove(self, instance: Instance) -> bool:
        """Forgets an instance, and says whether it was still known."""
        own = [part for part in _parts(instance) if self._by_part.get(part) is instance]
        for part in own:
            del self._by_part[part]
        return bool(own)


def _parts(instance: Instance) -> list[tuple[int, int, str]]:
    number, (address, kind) = instance.place.number, instance.whole
    return [(number, address + at, base.name or "") for at, base in layout.lineage(kind)]


def scope_of(instance: Instance) -> Scope | None:
    """The return that ends an instance, if it is a variable of the selected thread with no pointer.

    A C++ variable of an inner block does not count, since the next block may reuse its place.
    """
    if not layout.is_plain_data(instance.whole.type):
        return None
    for frame in threads.stack():
        caller = frame.older()
        if caller is None or instance.whole.address < int(frame.read_register("sp")):
            return None
        caller_stack = int(caller.read_register("sp"))
        if instance.whole.address < caller_stack:
            return (
                Scope(caller.pc(), caller_stack, instance) if _declares(frame, instance) else None
            )
    return None


def _declares(frame: gdb.Frame, instance: Instance) -> bool:
    if frame.function() is None:
        return False
    if instance.decoders.rust:
        return True
    block = frame.block()
    while block.function is None and block.superblock is not None:
        block = block.superblock
    for symbol in block:
        with contextlib.suppress(gdb.error):
            if symbol.is_variable and symbol.type is not None:
                variable = Located(layout.address_of(frame.read_var(symbol)), symbol.type)
                if any(layout.enclosing(variable, instance.whole)):
                    return True
    return False


def is_being_dismantled() -> bool:
    """Whether the destructor that has just started was called by another of the program's.

    That one may have taken the instance apart already.
    """
    callers = [functions.of_frame(frame) for frame in list(threads.stack())[1:]]
    return any(caller and caller.destroys and not caller.is_library for caller in callers)
