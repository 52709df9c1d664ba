"""What the processes that run one executable share: its types, and its watched functions."""

import functools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import gdb
from embee_agent.channel import Breakpoint

from . import cpp, functions, layout, points, poison, rust
from .arenas import Arenas
from .classes import WatchedClass
from .decoders import Decoders
from .functions import Function
from .graph import Graph
from .memory import Memory

_GLIBC = re.compile(r"libc\.so\.6|ld-linux.*")


@dataclass
class Entry:
    """A function at whose start the program stops."""

    function: Function
    # None, for a function that is watched only to notice that calls overlap.
    places: list[Breakpoint] = field(default_factory=list)


class Program:
    """An executable and its libraries, as one `exec` loaded them."""

    def __init__(
        self, all_points: points.Points, places: Sequence[Breakpoint], request: Mapping[str, Any]
    ) -> None:
        self.points = all_points
        self.places = places
        self.image = points.image()
        self.memory = Memory()
        self.memory.find_freed = Arenas(self.memory).free_memory
        self.graph = Graph(self.memory, request["max_objects"], has_getters=bool(request["calls"]))
        self._c = Decoders(self.graph, cpp.library, request, rust=False)
        self._rust = Decoders(self.graph, rust.library, request, rust=True)
        # All three by the location of a breakpoint.
        self.entries: dict[str, Entry] = {}
        self.lines: dict[str, list[Breakpoint]] = {}
        self.drops: dict[str, gdb.Type] = {}
        self.classes = {p.number: WatchedClass(p) for p in places if p.kind == "class"}
        self.found: set[int] = set()
        # The addresses at which watched functions have stopped, and at which handlers start.
        self.starts: set[int] = set()
        self.handlers: set[int] = set()
        # Breakpoints where the allocator returns, by address.
        self.allocator_returns: dict[int, gdb.Breakpoint] = {}
        self._destructors: set[str] = set()
        self._with_siblings: set[str] = set()
        self._shows_frees: bool | None = None

    def resolve(self) -> None:
        """Sets the breakpoints in the code that is loaded now."""
        self.memory.word_size = gdb.Value(0).type.pointer().sizeof
        for place in self.places:
            if place.kind == "class":
                self.watch(place, self.classes[place.number].methods())
            elif place.kind == "function":
                self.watch(place, functions.matching(place))
            elif place.number not in self.found:
                self._watch_line(place)

    def watch(self, place: Breakpoint, found: Iterable[Function]) -> None:
        """Adds functions to a breakpoint."""
        for function in found:
            entry = self._entry(function)
            entry.places += [] if place in entry.places else [place]
            self.found.add(place.number)
            # A struct of C may end without a call of the function that destroys it.
            is_certain = function.destroys and function.is_member and place.kind == "class"
            if is_certain and function.owner is not None:
                self._destructors.add(function.owner.name or "")

    def is_watched(self, function: Function) -> bool:
        """Whether the program stops at a function's start."""
        return any(e.function.linkage_name == function.linkage_name for e in self.entries.values())

    def watch_siblings(self, function: Function) -> None:
        """Stops in the other functions that work on the same type, to notice overlapping calls."""
        name = function.owner.name if function.owner is not None else None
        if name and name not in self._with_siblings:
            self._with_siblings.add(name)
            for other in functions.near(function.parts[-2 if function.is_member else -1]):
                if other.owner is not None and other.owner.name == name and not other.is_library:
                    self._entry(other)

    def watch_end_of(self, kind: gdb.Type, decoders: Decoders) -> bool:
        """Stops where instances of a type are destroyed, and says whether there is such a place."""
        if not decoders.rust:
            return kind.name in self._destructors
        if layout.is_plain_data(kind):
            return False
        for name in ("drop_in_place", "drop_glue"):
            self.drops[self.points.stop_in(f"core::ptr::{name}<{kind.name}>")] = kind
        # A Rust value can move away unseen, so the end of this one may never be noticed.
        return False

    def methods_of(self, place: Breakpoint) -> set[str]:
        """The names under which the account lists a breakpoint's functions."""
        watched = (entry.function for entry in self.entries.values() if place in entry.places)
        return {f.name for f in watched if place.kind != "class" or f.can_be_hit(place.when)}

    def decoders(self, frame: gdb.Frame) -> Decoders:
        """Those of a frame's language."""
        return self._rust if frame.language() == "rust" else self._c

    def stop_at(self, address: int) -> None:
        """Stops at an address of this program."""
        self.points.stop_at(self.image, address)

    def shows_frees(self) -> bool:
        """Whether all memory is freed through glibc, whose blocks the agent can measure."""
        if self._shows_frees is None:
            files = [gdb.solib_name(address) or "" for address in self.points.addresses_of("free")]
            is_glibc = bool(files) and all(_GLIBC.fullmatch(os.path.basename(f)) for f in files)
            self._shows_frees = is_glibc and not functions.has_own_rust_allocator()
        return self._shows_frees

    def release(self) -> None:
        """Deletes the breakpoints that only this program needed."""
        self.points.drop_addresses(self.image)
        while self.allocator_returns:
            self.allocator_returns.popitem()[1].delete()

    def _watch_line(self, place: Breakpoint) -> None:
        positions = functions.positions(place.file, place.line)
        if positions:
            self.lines.setdefault(self.points.stop_on(place.file, place.line), []).append(place)
            self.found.add(place.number)
        for start, size in filter(None, (poison.frame_at(found.pc) for found in positions)):
            self.points.listen_at(self.image, start, functools.partial(poison.fill_frame, size))

    def _entry(self, function: Function) -> Entry:
        return self.entries.setdefault(self.points.stop_in(function.linkage_name), Entry(function))
