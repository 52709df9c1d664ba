"""One state, as a walk or a shadow gives it."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from .shapes import Shape
from .writer import Queued


class Digest:
    """Stands for all that the root `this` reaches. While it stays the same, nothing has changed.

    A shadow has to read all its records to give the hash, so that waits until it is needed.
    """

    is_alone = False
    """Whether the state is known to have had no other instance of a watched class."""

    def __init__(self, compute: Callable[[], int | None]) -> None:
        self._compute: Callable[[], int | None] | None = compute
        self._hash: int | None = None

    def settle(self) -> int | None:
        """The hash, or None if it is too late to compute it."""
        if self._compute is not None:
            self._hash, self._compute = self._compute(), None
        return self._hash

    def is_intact(self, _value: object, /) -> bool:
        """Whether an instance is known to be in this state yet, without a walk of it."""
        return False

    def still_holds(self, value: object, /) -> bool:
        """Whether a look can be left out. One at several instances also spares the others theirs."""
        return self.is_alone and self.is_intact(value)

    def matches(self, earlier: "Digest | None") -> bool:
        """Whether the state is known to be the same as an earlier one."""
        if earlier is None or earlier is self:
            return earlier is self
        return earlier.settle() is not None and earlier.settle() == self.settle()


def state_hash(this: str, records: Iterable[str]) -> int:
    """A hash of a root's text and of the records that it reaches, in any order."""
    return hash((this, frozenset(records)))


def outline(this: str, texts: list[str], heads: Iterable[tuple[int, Shape]]) -> int | None:
    """A hash of a root and the collections that it holds, unless an object refers to it.

    `texts` has the records that it reaches, in a walk's order, and `heads` their numbers and shapes.
    """
    if not texts or this in "".join(texts):
        return None
    # The objects that the first one refers to come straight after it.
    own = texts[:1]
    for text, (number, shape) in itertools.islice(zip(texts, heads, strict=False), 1, None):
        if f'{{"ref":{number}}}' not in texts[0]:
            break
        own += [text] if shape.content else []
    return hash(tuple(own))


class Reached(Protocol):
    """The `id` of each object in a state."""

    def __contains__(self, key: object, /) -> bool: ...

    def __iter__(self) -> Iterator[int | str]: ...


class Receipt:
    """Whoever sends a dump keeps this until then. A dump whose receipt is dropped was not sent."""

    def confirm(self) -> None:
        """Says that the dump has been sent."""


class Walk(NamedTuple):
    """One state."""

    members: str
    """The members of its dump or change, without the outer braces."""
    reached: Reached
    """It must be read before the next walk."""
    objects: Callable[[], list[Queued]]
    """Gives the objects. Those of a whole walk stay alive as long as this does. A shadow gives those
    that `this` reaches, and must be asked before the next walk."""
    digest: Digest
    has_dead_reference: bool = False
    """Whether the target of a weak reference had been freed."""
    opening: str = '"embee":1'
    """What must come first in the line, and says whether it is a dump, a base or a change."""
    receipt: Receipt = Receipt()
    entered: list[object] | None = None
    """Its objects, if it is the state at the entry of a call, whose exit will follow."""
    audit: str | None = None
    """The members of a whole dump of the same state, if the launcher wants to compare them."""
    outline: Callable[[], int | None] = lambda: None
    """Gives the `outline` of `this`. It must be read before the next walk."""
    is_cheap: bool = True
    """Whether reading `reached` costs about as much as the walk did. If not, `outline` may give up."""

    @property
    def is_kept(self) -> bool:
        """Whether it makes or changes a base."""
        return type(self.receipt) is not Receipt

    @property
    def is_change(self) -> bool:
        """Whether it has only what differs from its base."""
        return self.opening.startswith('"change"')

    def line(self, header: str = "") -> str:
        """The dump or the change. `header` has the members that go first, each with its comma."""
        return f"{{{self.opening},{header}{self.members}}}"
