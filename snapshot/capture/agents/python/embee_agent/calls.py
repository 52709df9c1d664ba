"""Breakpoints as one process knows them, and the watched calls that are in progress."""

import collections
import contextvars
import enum
import threading
import types
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Protocol

from .instances import Instance, Instances
from .places import Place
from .walks import Walk

_CO_GENERATORS = 0x20 | 0x200
_CO_COROUTINE = 0x80

Header = dict[str, object]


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

    def count_hit(self, point: Point) -> Header | None:
        """Counts a hit, and gives the members that number it if it is to be dumped."""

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


class Entry(NamedTuple):
    """What the exit of a `call` breakpoint needs from its entry."""

    header: Header
    walk: Walk


class Call:
    """One call of a watched function."""

    def __init__(
        self,
        frame: types.FrameType,
        sites: list[Site],
        roots: Mapping[str, object],
        header: Header,
    ) -> None:
        self.frame: types.FrameType | None = frame
        """None once the call has ended."""
        self.sites = sites
        self.points = [site.point for site in sites if site.role is not Role.NEIGHBOUR]
        self.is_wrapper = any(site.role is Role.WRAPPER for site in sites)
        self.roots = roots
        """The receiver and the arguments at entry: a function may reassign its parameters."""
        self.header = header
        """The members of its dumps that say where it is: `at`, `thread` and the like."""
        self.receiver = id(roots["this"]) if "this" in roots else None
        self.thread = threading.get_ident()
        self.is_generator = bool(frame.f_code.co_flags & _CO_GENERATORS)
        self.is_coroutine = bool(frame.f_code.co_flags & _CO_COROUTINE)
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
        return point in self.points


# The coroutine calls around the running task. A task that one of them starts inherits this, so
# its calls count as nested for as long as the coroutine lasts.
_coroutines: contextvars.ContextVar[tuple[Call, ...]] = contextvars.ContextVar("embee", default=())


class OpenCalls:
    """The calls in progress, in all threads.

    A call is known by its frame, so entries and exits pair up under recursion, threads and
    generators.
    """

    def __init__(self) -> None:
        self._by_frame: dict[int, Call] = {}
        # A generator is left out: it spends most of its life suspended, and may never finish.
        self._by_thread: dict[int, dict[int, Call]] = {}

    def of(self, frame: types.FrameType) -> Call | None:
        """The watched call that a frame runs."""
        return self._by_frame.get(id(frame))

    def has(self, frame_id: int) -> bool:
        """Whether the frame with this `id` runs a watched call."""
        return frame_id in self._by_frame

    def nearest(self, frame: types.FrameType) -> Call | None:
        """The innermost of the calls on the stack above a frame."""
        calls = self._by_frame
        outer = frame.f_back if calls else None
        while outer is not None and id(outer) not in calls:
            outer = outer.f_back
        return calls.get(id(outer))

    def around(self, frame: types.FrameType) -> list[Call]:
        """The calls that enclose a frame, from the inside out."""
        found: list[Call] = []
        outer = frame.f_back
        others = len(self._by_frame) - (id(frame) in self._by_frame)
        while outer is not None and len(found) < others:
            if (call := self._by_frame.get(id(outer))) is not None:
                found.append(call)
            outer = outer.f_back
        for call in reversed(_coroutines.get()):
            is_open = call.frame is not None and self.of(call.frame) is call
            if is_open and call.frame is not frame and call not in found:
                found.append(call)
        return found

    def add(self, frame: types.FrameType, call: Call, around: list[Call]) -> None:
        """Starts a call, and marks those of other threads that it overlaps."""
        self._by_frame[id(frame)] = call
        if call.is_coroutine:
            _coroutines.set((*(outer for outer in _coroutines.get() if outer.frame), call))
        if call.is_generator or call.receiver is None:
            return
        call.is_inner = call.receiver in [outer.receiver for outer in around]
        is_alone = len(self._by_thread) <= (call.thread in self._by_thread)
        for other in () if is_alone else self.elsewhere(around):
            if other.receiver == call.receiver or call.receiver in other.lent:
                for one, another in ((call, other), (other, call)):
                    one.overlaps.add(None)
                    one.overlaps.update(s.point for s in another.sites if another.hits(s.point))
        self._by_thread.setdefault(call.thread, {})[id(frame)] = call

    def remove(self, call: Call) -> None:
        """Ends a call."""
        self._by_frame.pop(id(call.frame), None)
        calls = self._by_thread.get(call.thread, {})
        if calls.pop(id(call.frame), None) and not calls:
            del self._by_thread[call.thread]
        call.frame = None

    def here(self) -> list[Call]:
        """This thread's calls of methods, suspended coroutines included."""
        return list(self._by_thread.get(threading.get_ident(), {}).values())

    def elsewhere(self, around: list[Call]) -> Iterator[Call]:
        """The other threads' calls of methods, apart from those that wait for this thread."""
        for thread, calls in list(self._by_thread.items()):
            if thread != threading.get_ident():
                yield from (call for call in list(calls.values()) if call not in around)

    def after_fork(self) -> None:
        """Forgets the calls of the threads that a fork has left behind."""
        for call in list(self.elsewhere([])):
            self.remove(call)
