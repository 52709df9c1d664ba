"""Keeps the id of a Rust value that moves between the call that made it and the next one.

In `let stack = Box::new(Stack::new().with(1))`, one stack is at three addresses. A move copies
bytes, so a receiver with just the bytes of a result that has not been used yet is taken to be that
result. If two such results have the same bytes, it makes no difference which is which.
"""

from collections import deque

from .identities import Identities, Ids
from .layout import Located
from .memory import Memory, UnreadableError

_MOST_WAITING = 256


def block(value: Located) -> range:
    """The bytes that a value takes up."""
    return range(value.address, value.address + value.type.sizeof)


class Moves:
    """The results of one process that no call has used yet."""

    def __init__(self, memory: Memory, identities: Identities) -> None:
        self._memory = memory
        self._identities = identities
        # Each with its type's name and bytes, its address, and the ids of the objects within it.
        self._waiting: deque[tuple[object, int, Ids]] = deque(maxlen=_MOST_WAITING)

    def returned(self, result: Located) -> None:
        """A value that was returned has been dumped."""
        ids = self._identities.remove(block(result))
        self._identities.restore(ids, 0)
        self._waiting.append((self._content(result), result.address, ids))

    def arrived(self, receiver: Located) -> None:
        """A value is the receiver of a call."""
        content = self._content(receiver) if self._waiting else None
        matching = [waiting for waiting in self._waiting if waiting[0] == content]
        if matching:
            _, address, ids = found = min(matching, key=lambda one: one[1] != receiver.address)
            self._waiting.remove(found)
            self._identities.release(ids)
            self._identities.restore(ids, receiver.address - address)

    def _content(self, value: Located) -> object:
        try:
            return value.type.name, self._memory.read(value.address, value.type.sizeof)
        except UnreadableError:
            return object()
