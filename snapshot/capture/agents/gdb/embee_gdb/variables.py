"""Ends the identities of the objects in a stack frame when its function returns.

Two calls of one function have their local variables at the same addresses. Without this, a run
would take the second call's stack for the first one's, suddenly empty again.
"""

import gdb

from . import frames, mappings, threads
from .graph import Walk
from .identities import Identities
from .program import Program


class Variables:
    """The frames of one process that hold objects with ids."""

    def __init__(self, program: Program, identities: Identities) -> None:
        self._program = program
        self._identities = identities
        # For each thread, the memory of those frames, and the end of its stack.
        self._frames: dict[int, set[range]] = {}
        self._ends: dict[int, int] = {}

    def note(self, walk: Walk) -> None:
        """Has the program stop when a frame of the selected thread that a walk has read returns."""
        thread = gdb.selected_thread().num
        start = int(gdb.newest_frame().read_register("sp"))
        if thread not in self._ends:
            self._ends[thread] = mappings.around(start).stop
        known = self._frames.setdefault(thread, set())
        stack = range(start - frames.RED_ZONE, self._ends[thread])
        found = [address for address, _ in walk.keys if address in stack]
        new = [address for address in found if not any(address in part for part in known)]
        for frame in threads.stack():
            caller = frame.older() if new else None
            if caller is None:
                return
            stop = int(caller.read_register("sp"))
            if min(new) < stop:
                known.add(range(start, stop))
                self._program.stop_at(caller.pc())
                new = [address for address in new if address >= stop]
            start = max(start, stop)

    def close(self, thread: int, stack: int) -> None:
        """Forgets the objects of the frames that are gone, given a thread's stack pointer."""
        known = self._frames.get(thread, set())
        for part in [part for part in known if part.stop <= stack]:
            known.remove(part)
            self._identities.remove(range(part.start - frames.RED_ZONE, part.stop))
