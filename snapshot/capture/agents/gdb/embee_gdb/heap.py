"""What a process frees, and when.

The free lists say what is free now. They do not say that a block was freed and handed out again,
which makes the object in it a new one. So the agent stops in `free` and `realloc`: during a call
whose exit is dumped, and between dumps if objects are to be followed from one to the next. The
size of a block is in the word before it, which holds for glibc's allocator only.

Each stop is slow. Where no verdict is known to need it, the agent gives up after a budget of them.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import gdb

from . import results
from .identities import Identities, Ids
from .memory import Ranges, UnreadableError, word_now

FREEING = ("free", "realloc")

# The stops that a call may cost if it has no contract, and that a process may cost between its
# dumps if nobody has said what they are for.
_CALL_BUDGET = 100
_PROCESS_BUDGET = 2000
_FLAG_BITS = 7


class Mark(NamedTuple):
    """A moment at which the agent was listening to a call."""

    period: int
    events: int


class _Reallocation(NamedTuple):
    """A call of `realloc` that has not returned: its block, and the ids of the objects in it."""

    old: range
    ids: Ids


class Heap:
    """One process's allocator. `follows` is the request's key of that name."""

    def __init__(self, identities: Identities, word_size: int, follows: bool | None) -> None:
        self._identities = identities
        self._word_size = word_size
        self._process_budget = {True: math.inf, None: _PROCESS_BUDGET, False: 0}[follows]
        self._is_following = False
        # Whether the agent has given up following, so that an id may have passed to a new object.
        self.has_stale_ids = False
        # The addresses to which calls of `realloc` return.
        self.return_addresses: set[int] = set()
        # By the stack pointer of the caller, which tells threads apart too.
        self._reallocations: dict[int, _Reallocation] = {}
        # A period is a stretch of listening to calls. These are its number, and what it has seen freed.
        self._period = 0
        self._released: list[range] = []
        self._call_budget: float = 0

    @property
    def is_listening(self) -> bool:
        """Whether the process must stop in the allocator."""
        return self._is_following or self._call_budget > 0

    @property
    def wants_to_follow(self) -> bool:
        """Whether ids are to stay true from one dump to the next."""
        return self._process_budget > 0

    def follow(self) -> None:
        """Listens from here on, whether or not a call is open."""
        self._is_following = True

    def listen(self, is_needed: bool) -> Mark:
        """Starts listening to a call, or goes on with a new budget."""
        self._call_budget = max(self._call_budget, math.inf if is_needed else _CALL_BUDGET)
        return Mark(self._period, len(self._released))

    def rest_unless(self, marks: Iterable[Mark | None]) -> None:
        """Stops listening to calls, unless one of these marks is still served by that."""
        if self._call_budget and not any(mark and mark.period == self._period for mark in marks):
            self._end_period()

    def released_since(self, mark: Mark | None) -> Ranges | None:
        """Where objects have died since a mark, even if new ones live there; nothing if unknown."""
        if mark is None or mark.period != self._period:
            return None
        released = Ranges()
        for block in self._released[mark.events :]:
            released.add(block)
        return released

    def count_stop(self) -> bool:
        """Charges a stop in the allocator to the budgets. Says whether that has ended the listening."""
        if not self.is_listening:
            return False
        if self._is_following:
            self._process_budget -= 1
            self._is_following = self.wants_to_follow
            self.has_stale_ids = not self._is_following
        if self._call_budget == 1 or not self.is_listening:
            self._end_period()
        elif self._call_budget:
            self._call_budget -= 1
        return not self.is_listening

    def enter(self, function: str) -> bool:
        """The selected thread enters the allocator. Says whether other breakpoints are now needed."""
        if not self.is_listening:
            return False
        frame, before = gdb.newest_frame(), len(self.return_addresses)
        if block := self._block(results.register_argument(frame, 0) or 0):
            ids = self._identities.remove(block)
            if function == "free" or not results.register_argument(frame, 1):
                self._release(block)
            elif caller := frame.older():
                self._reallocations[int(caller.read_register("sp"))] = _Reallocation(block, ids)
                self.return_addresses.add(caller.pc())
        return self.count_stop() or before != len(self.return_addresses)

    def leave(self) -> None:
        """The selected thread stands where some call of `realloc` returns to."""
        frame = gdb.newest_frame()
        if call := self._reallocations.pop(int(frame.read_register("sp")), None):
            address = results.register_result(frame)
            if address not in (0, call.old.start):
                self._release(call.old)
            # With no result it has failed, and left the block alone.
            self._identities.restore(call.ids, (address or call.old.start) - call.old.start)

    def _release(self, block: range) -> None:
        if self._call_budget:
            self._released.append(block)

    def _end_period(self) -> None:
        self._period += 1
        self._call_budget, self._released = 0, []
        if not self._is_following:
            self.return_addresses, self._reallocations = set(), {}

    def _block(self, address: int) -> range:
        """The bytes that the program may use, of the block that starts at an address."""
        try:
            header = word_now(address - self._word_size, self._word_size) if address else 0
        except UnreadableError:
            return range(0)
        size = (header & ~_FLAG_BITS) - self._word_size
        # A pointer that never came from the allocator has any bits before it.
        return range(address, address + size) if size < 1 << 36 else range(0)
