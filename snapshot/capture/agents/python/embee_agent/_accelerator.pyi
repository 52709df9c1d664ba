"""The extension module whose sources are in `../accelerator`."""

import types
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from .fastpath import Armed, Partner, Shortcut
from .headers import Origin
from .kept import Table
from .recipes import Fallback
from .writer import Queued

_Summary = tuple[int, int, int, bool, bool]

INTERFACE: int

def attributes(value: object, /) -> dict[Any, Any]:
    """The dict that a shadow takes for an object's `__dict__`."""

def among(
    found: dict[int, object], holders: Iterable[object], dead: Iterable[int], most: int, /
) -> int:
    """Leaves the garbage in `found`, as `garbage.among` does, and gives how many it has searched."""

def Kept() -> Table:
    """A table for the keeper. Shadows need this one, which tells them of what it lets go."""

def open_gate(calls: Filter, tracer: object, leave: Callable[..., None], /) -> bool:
    """In Python 3.11, keeps `tracer` from the frames that need none. False if that is not possible.

    `leave` is told of the end of a deferred call that the fast path has not sent.
    """

def count_frames(function: Callable[[Any], object], argument: object, /) -> int:
    """How many frames a frame evaluator sees in one call, or 0 if there is an evaluator already."""

def close_gate() -> None: ...
def is_gate_displaced() -> bool:
    """Whether another frame evaluator has taken the gate's place since this was last asked."""

class Encoder:
    """What a walker's shadows share. They put into `released` what only they kept alive."""

    def __init__(
        self, fallback: Fallback, released: list[object], has_versions: bool, /
    ) -> None: ...
    def having(self, value: object, /) -> list[int]:
        """The numbers of the shadows that have an object, the oldest first."""
    def forget_classes(self) -> None: ...
    def close(self) -> None: ...

class Shadow:
    """A method that reads it gives None once it is cleared, or if an update has failed."""

    def __init__(self, encoder: Encoder, number: int, anchor: int, may_join: bool, /) -> None: ...
    def update(
        self,
        roots: dict[str, object],
        kept: Sequence[object],
        earlier: Sequence[object],
        follows: bool,
        is_entry: bool,
        /,
    ) -> tuple[str, str, list[object], list[object], _Summary] | None:
        """The members of the next line, the text of `this`, and what `base.Summary` has.

        Before the summary come, for an entry, the state's objects and those of them that are not
        kept. `HitRoots` in `update.rs` explains the arguments.
        """
    def confirm(self, stamp: int, may_open: bool, /) -> None:
        """The line of that update has been sent. If it is the latest, the fast path may go on."""
    def close(self) -> None:
        """Keeps the fast path from it for good, and other shadows too."""
    def host(self) -> int | None:
        """If an update has failed because it came to the anchor of a much larger shadow: that one."""
    def outline(self, key: int, stamp: int, /) -> list[str] | None:
        """The records of an object's outline at an update, if they can be had at little cost."""
    def clear(self) -> None: ...
    def version(self) -> int | None: ...
    def is_worn(self) -> bool | None: ...
    def has_statics(self) -> bool | None: ...
    def holds_objects(self) -> bool | None:
        """Whether it may keep objects of a dump alive, through tuples or the like."""
    def is_intact(self, value: object, /) -> bool | None:
        """Whether all that an object reaches is as it was at the latest update."""
    def leads_to_anchor(self, value: object, /) -> bool | None: ...
    def is_in_cycle(self, key: int, /) -> bool | None:
        """Whether the object with this `id` leads back to itself."""
    def has_reached(self, key: int, /) -> bool | None:
        """Whether the latest update's state has the object with this `id`."""
    def reached(self) -> list[int | str] | None: ...
    def texts(self, key: int, /) -> list[str] | None:
        """The records that the object with this `id` reaches, in the order of a walk."""
    def objects(self, key: int, /) -> list[Queued] | None:
        """Their objects, with None for one that has died."""

class Filter:
    def reset(
        self, judge: Callable[..., object] | None, path: FastPath | None, has_same_plans: bool, /
    ) -> None: ...
    def on_start(self, agent: Callable[..., object], code: object, offset: int, /) -> object: ...
    def on_return(
        self, agent: Callable[..., object], code: object, offset: int, result: object, /
    ) -> None: ...

class Pipe:
    """Writes to the descriptor while it has the inode, through an outbox if it gets a path for one."""

    def __init__(self, descriptor: int, inode: int, outbox: bytes | None, /) -> None: ...
    def send(self, text: str, /) -> bool:
        """False from the first text that the launcher may not get."""
    def close(self) -> None:
        """Leaves the descriptor open, and what is in the outbox to the launcher."""

class FastPath:
    def __init__(self, partner: Partner, /) -> None: ...
    def arm(
        self, receiver: object, shadow: Shadow, point: int, token: Armed, pipe: Pipe, /
    ) -> None: ...
    def has_news(self) -> bool: ...
    def take_hits(self) -> list[tuple[Armed, Origin, _Summary]]:
        """Of the hits that it has sent since the last time, each receiver's latest, in order."""
    def take_call(self) -> tuple[Shortcut, types.FrameType, dict[str, object], Origin] | None:
        """The deferred call, with its roots. Its end is then the agent's to deal with."""
    def close(self) -> None: ...
