"""Breakpoints as one process knows them, and the watched calls that are in progress."""

import collections
import contextvars
import enum
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

from .headers import Header, Origin
from .instances import Instance, Instances
from .places import Place
from .walks import Walk

_CO_GENERATORS = 0x20 | 0x200
_CO_COROUTINE = 0x80


class Point:
    """One breakpoint, with what this process has seen of it."""

    def __init__(self, number: int, text: str, place: Place) -> None:
        self.number, self.text, self.place = number, text, place
        self.is_class, self.when = place.kind == "class", place.when
        self.calls: collections.Counter[str] = collections.Counter()
        """How often each method was called, nested calls included."""
        self.skipped = 0
        """How many hits overlapped another thread's call."""
        self.instances = Instances()


class Output(Protocol):
    """Where the dumps go."""

    def count_hit(self, point: Point) -> str | None:
        """Counts a hit, and gives its `Header.numbers` if it is to be dumped."""

    def more_roots(self) -> Mapping[str, object]:
        """The roots that every dump has."""

    def send(self, point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        """Takes a dump. Calling `walk` may do the walk, and raises if that failed."""

    def after_freeing(self) -> None:
        """Called, with no lock held, after a look at an instance that is being freed."""

    def skip(self, point: Point) -> None:
        """Notes that a hit overlapped another thread's call."""

    def escape(self, reason: str) -> None:
        """Notes that watched code may have run unseen."""


class Role(enum.Enum):
    """What a call is to a breakpoint. If a function has several roles, the first one counts."""

    HIT = 1
    """It is dumped, though under `Class.*` only if no other watched call encloses it."""
    WRAPPER = 2
    """A hit in a decorator, which takes its name and arguments from the method inside."""
    BUILDER = 3
    """It encloses other calls, but may leave half-built objects behind, and is not dumped."""
    NEIGHBOUR = 4
    """Another method of the watched method's class, which matters only to other threads."""


class Site(NamedTuple):
    """A call's meaning for one breakpoint."""

    point: Point
    method: str
    role: Role
    is_method: bool = True
    """False if it is not known that the first argument is a receiver."""
    is_constructor: bool = False
    """Whether there is no object yet at the call's entry, nor after it has failed."""


class Meaning:
    """What the calls of one function on the instances of one class mean to a watcher."""

    def __init__(self, sites: list[Site], code: types.CodeType, cls: type) -> None:
        self.sites = sites
        self.points = [site.point for site in sites if site.role is not Role.NEIGHBOUR]
        self.is_method = any(site.is_method for site in sites)
        self.is_wrapper = any(site.role is Role.WRAPPER for site in sites)
        self.is_generator = bool(code.co_flags & _CO_GENERATORS)
        self.is_coroutine = bool(code.co_flags & _CO_COROUTINE)
        self.dumps_at_entry = any(point.when != "exit" for point in self.points)
        is_plain = len(sites) == 1 and sites[0].point.is_class and sites[0].role is Role.HIT
        self.plain = sites[0] if is_plain and not (self.is_generator or self.is_coroutine) else None
        """The only site, if a nested call needs no more than a note."""
        self._cls = cls
        """Held, so that its `id` stays its own."""


class Entry(NamedTuple):
    """What the exit of a `call` breakpoint needs from its entry."""

    numbers: str
    walk: Walk


class Call:
    """One call of a watched function."""

    def __init__(
        self,
        frame: types.FrameType,
        meaning: Meaning,
        roots: Mapping[str, object],
        origin: Origin,
    ) -> None:
        self.frame: types.FrameType | None = frame
        """None once the call has ended."""
        self.meaning, self.origin = meaning, origin
        self.roots = roots
        """The receiver and the arguments at entry: a function may reassign its parameters."""
        self.receiver = id(roots["this"]) if "this" in roots else None
        self.covers = meaning.plain and (meaning.plain.point.number, self.receiver)
        """The breakpoint and the receiver whose plain calls within this one need only be counted."""
        self.thread = threading.get_ident()
        self.is_inner = False
        """Whether it is inside another call on its object, which may hold the object's lock."""
        self.exits: list[tuple[Site, Entry | None]] = []
        self.touched: dict[Point, dict[int, Instance]] = {}
        """The receivers of the calls that it encloses, which are looked at when it ends."""
        self.lent: set[int] = set()
        """The receivers of the nested calls that were only noted, and may be in progress."""
        self.last_walk: Walk | None = None
        """The latest dump of its exit, which a further breakpoint's dump can build on."""
        self.overlaps: set[Point | None] = set()
        """None if another thread's call on its object overlapped it, and the points that hit."""

    def hits(self, point: Point) -> bool:
        """Whether the call is one that a breakpoint names."""
        return point in self.meaning.points


# The coroutine calls around the running task. A task that one of them starts inherits this, so
# its calls count as nested for as long as the coroutine lasts.
_coroutines: contextvars.ContextVar[tuple[Call, ...]] = contextvars.ContextVar("embee", default=())


class OpenCalls:
    """The calls in progress, in all threads.

    A call is known by its frame, so entries and exits pair up under recursion, threads and
    generators.
    """

    def __init__(self) -> None:
        self.by_frame: dict[int, Call] = {}
        # A generator is left out: it spends most of its life suspended, and may never finish.
        self.by_thread: dict[int, dict[int, Call]] = {}

    def of(self, frame: types.FrameType) -> Call | None:
        """The watched call that a frame runs."""
        return self.by_frame.get(id(frame))

    def has(self, frame_id: int) -> bool:
        """Whether the frame with this `id` runs a watched call."""
        return frame_id in self.by_frame

    def nearest(self, frame: types.FrameType) -> Call | None:
        """The innermost of the calls on the stack above a frame."""
        calls = self.by_frame
        outer = frame.f_back if calls else None
        while outer is not None and id(outer) not in calls:
            outer = outer.f_back
        return calls.get(id(outer))

    def around(self, frame: types.FrameType) -> list[Call]:
        """The calls that enclose a frame, from the inside out."""
        found: list[Call] = []
        others = len(self.by_frame) - (id(frame) in self.by_frame)
        if not others:
            return found
        outer = frame.f_back
        while outer is not None and len(found) < others:
            if (call := self.by_frame.get(id(outer))) is not None:
                found.append(call)
            outer = outer.f_back
        for call in reversed(_coroutines.get()):
            is_open = call.frame is not None and self.of(call.frame) is call
            if is_open and call.frame is not frame and call not in found:
                found.append(call)
        return found

    def add(self, frame: types.FrameType, call: Call, around: list[Call]) -> None:
        """Starts a call, and marks those of other threads that it overlaps."""
        self.by_frame[id(frame)] = call
        if call.meaning.is_coroutine:
            _coroutines.set((*(outer for outer in _coroutines.get() if outer.frame), call))
        if call.meaning.is_generator or call.receiver is None:
            return
        if around:
            call.is_inner = call.receiver in [outer.receiver for outer in around]
        if self.has_other_threads:
            for other in self.elsewhere(around):
                if other.receiver == call.receiver or call.receiver in other.lent:
                    call.overlaps.update([None], other.meaning.points)
                    other.overlaps.update([None], call.meaning.points)
        self.by_thread.setdefault(call.thread, {})[id(frame)] = call

    @property
    def has_other_threads(self) -> bool:
        """Whether another thread has a call of a method in progress."""
        return len(self.by_thread) > (threading.get_ident() in self.by_thread)

    def remove(self, call: Call) -> None:
        """Ends a call."""
        self.by_frame.pop(id(call.frame), None)
        calls = self.by_thread.get(call.thread, {})
        if calls.pop(id(call.frame), None) and not calls:
            del self.by_thread[call.thread]
        call.frame = None

    def here(self) -> list[Call]:
        """This thread's calls of methods, suspended coroutines included."""
        return list(self.by_thread.get(threading.get_ident(), {}).values())

    def elsewhere(self, around: list[Call]) -> Iterator[Call]:
        """The other threads' calls of methods, apart from those that wait for this thread."""
        for thread, calls in list(self.by_thread.items()):
            if thread != threading.get_ident():
                yield from (call for call in list(calls.values()) if call not in around)

    def after_fork(self) -> None:
        """Forgets the calls of the threads that a fork has left behind."""
        for call in list(self.elsewhere([])):
            self.remove(call)
