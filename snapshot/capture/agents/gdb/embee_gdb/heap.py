"""What a process frees while a watched call is open.

Freed memory reads as plausible garbage, so the exit's dump must know of it. The agent listens in
`free` and `realloc` and, once something has been freed, in the functions that may hand it out
again. The size of a block is in the word before it, which holds for glibc's allocator only.

Each of these events costs about a millisecond. When a budget of them is spent the agent stops
listening, and nothing is known about the calls that were open.
"""

from collections.abc import Iterable
from typing import NamedTuple

import gdb

from . import results
from .identities import Identities, Ids
from .memory import Ranges, UnreadableError, word_now

FREEING = ("free", "realloc")
ALLOCATING = ("malloc", "calloc", "memalign", "aligned_alloc", "posix_memalign", "valloc")

# The events that a call may cost if its entry's objects are held, and if only its exit is dumped.
_LARGE_BUDGET = 1000
_SMALL_BUDGET = 100
_FLAG_BITS = 7
_IS_MAPPED = 2


class Mark(NamedTuple):
    """A moment at which the agent was listening."""

    period: int
    events: int


class _Request(NamedTuple):
    """A call of the allocator that has not returned."""

    # For `posix_memalign`, where the result goes.
    destination: int = 0
    # For `realloc`, the block that it was given, and the ids of the objects in it.
    old: range = range(0)
    ids: Ids | None = None


class Heap:
    """One process's allocator."""

    def __init__(self, identities: Identities, word_size: int) -> None:
        self._identities = identities
        self._word_size = word_size
        self._period = 0
        self._reset()

    def _reset(self) -> None:
        self.is_listening = False
        # What has been freed in this period, and not handed out again.
        self.freed = Ranges()
        # The addresses to which the allocator's calls return, in this period.
        self.return_addresses: set[int] = set()
        self._period += 1
        self._budget = 0
        self._released: list[range] = []
        # By the stack pointer of the caller, which tells threads apart too.
        self._requests: dict[int, list[_Request]] = {}

    def listen(self, is_needed: bool) -> Mark:
        """Starts listening, or goes on with a new budget."""
        self._budget = max(self._budget, _LARGE_BUDGET if is_needed else _SMALL_BUDGET)
        self.is_listening = True
        return Mark(self._period, len(self._released))

    def rest_unless(self, marks: Iterable[Mark | None]) -> None:
        """Stops listening, unless one of these marks is still served by it."""
        if self.is_listening and not any(mark and mark.period == self._period for mark in marks):
            self._reset()

    def released_since(self, mark: Mark | None) -> Ranges | None:
        """Where objects have died since a mark, even if new ones live there; nothing if unknown."""
        if mark is None or mark.period != self._period:
            return None
        released = Ranges()
        for block in self._released[mark.events :]:
            released.add(block)
        return released

    def enter(self, function: str) -> bool:
        """The selected thread enters the allocator. Says whether other breakpoints are now needed."""
        if not self.is_listening:
            return False
        self._budget -= 1
        if self._budget < 0:
            self._reset()
            return True
        frame, before = gdb.newest_frame(), (bool(self.freed), len(self.return_addresses))
        argument = results.register_argument(frame, 0) or 0
        request = _Request(argument if function == "posix_memalign" else 0)
        if function in FREEING and (block := self._block(argument)):
            request = _Request(0, block, self._identities.remove(block))
            self._released += [block] if function == "free" else []
            # A mapped block goes back to the system, which may give it out without the allocator.
            if not word_now(argument - self._word_size, self._word_size) & _IS_MAPPED:
                self.freed.add(block)
        if function != "free" and (caller := frame.older()):
            self._requests.setdefault(int(caller.read_register("sp")), []).append(request)
            self.return_addresses.add(caller.pc())
        return (not before[0] and bool(self.freed)) or before[1] != len(self.return_addresses)

    def leave(self) -> None:
        """The selected thread stands where some call of the allocator returns to."""
        frame = gdb.newest_frame()
        for request in self._requests.pop(int(frame.read_register("sp")), ()):
            address = results.register_result(frame)
            if request.destination:
                failed = address % (1 << 32)
                address = 0 if failed else word_now(request.destination, self._word_size)
            if address and (block := self._block(address)):
                self.freed.discard(block)
            if request.ids is not None:
                self._reallocated(request.old, request.ids, address)

    def _reallocated(self, old: range, ids: Ids, address: int) -> None:
        if address:
            self._identities.restore(ids, address - old.start)
            self._released += [old] if address != old.start else []
        elif old not in self._released:
            # It failed, and left the block alone. Had the size been 0, it would have called `free`.
            self._identities.restore(ids, 0)
            self.freed.discard(old)

    def _block(self, address: int) -> range:
        """The bytes that the program may use, of the block that starts at an address."""
        try:
            header = word_now(address - self._word_size, self._word_size) if address else 0
        except UnreadableError:
            return range(0)
        size = (header & ~_FLAG_BITS) - self._word_size
        # A pointer that never came from the allocator has any bits before it.
        return range(address, address + size) if size < 1 << 36 else range(0)
