"""Keeps the launcher's base in step with one shadow, and turns its updates into lines.

A change means something only after the one before it. So a base is *leased* from the moment that
it gives a line until that line is sent or dropped, and meanwhile serves only lines that will follow
it: the exit of a call follows its entry. The records of a line that was dropped are sent again.
"""

import functools
import itertools
import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from . import accelerator
from .walks import Digest, Receipt, Walk, outline, state_hash

if TYPE_CHECKING:
    from ._accelerator import Encoder, Shadow


class Summary(NamedTuple):
    """A shadow after one update."""

    stamp: int = 0
    """How many updates there have been."""
    version: int = 0
    """How many of them have changed a record."""
    size: int = 0
    """About how many characters the launcher's base has."""
    is_alone: bool = False
    """Whether there was no instance of a watched class but the receiver."""
    is_cheap: bool = False
    """Whether a search of all the records costs little."""


class Receiver(NamedTuple):
    """The root `this` of a hit."""

    key: int
    text: str


class Lease(Receipt):
    """The receipt of a line that a base gave."""

    def __init__(
        self, base: "Base", receiver: Receiver, is_entry: bool, entry: "Lease | None"
    ) -> None:
        self.base, self.receiver = base, receiver
        self.is_entry, self.is_over = is_entry, False
        self.passing: list[object] = []
        """The objects of an entry that only its arguments reach."""
        self._entry, self._stamp = entry, base.summary.stamp

    def confirm(self) -> None:
        """Says that the line has been sent."""
        self.is_over = not self.is_entry
        if self._entry is not None:
            self._entry.is_over = True
        self.base.confirm(self._stamp)


def _is_open(known: weakref.ref[Lease]) -> bool:
    lease = known()
    return lease is not None and not lease.is_over


class _Reached:
    """The objects of a shadow's latest state, found only if there is a question."""

    def __init__(self, shadow: "Shadow") -> None:
        self._shadow = shadow

    def __contains__(self, key: object) -> bool:
        return isinstance(key, int) and bool(self._shadow.has_reached(key))

    def __iter__(self) -> Iterator[int | str]:
        return iter(self._shadow.reached() or ())


class _ShadowDigest(Digest):
    """It can be worked out, or compared with the heap, until the shadow changes."""

    def __init__(self, shadow: "Shadow", receiver: Receiver, summary: Summary) -> None:
        super().__init__(functools.partial(_hash, shadow, receiver, summary.version))
        self._shadow, self.is_alone = shadow, summary.is_alone
        self.subject = (receiver, summary.version, summary.is_alone)

    def is_intact(self, value: object) -> bool:
        receiver, version, _ = self.subject
        is_known = id(value) == receiver.key and self._shadow.version() == version
        return is_known and bool(self._shadow.is_intact(value))


def _hash(shadow: "Shadow", receiver: Receiver, version: int) -> int | None:
    if shadow.version() != version:
        return None
    texts = shadow.texts(receiver.key) if '{"ref":' in receiver.text else []
    return None if texts is None else state_hash(receiver.text, texts)


def _outline(shadow: "Shadow", receiver: Receiver, summary: Summary) -> int | None:
    if not summary.is_cheap:
        own = shadow.outline(receiver.key, summary.stamp)
        return None if own is None else hash(tuple(own))
    if shadow.is_in_cycle(receiver.key):
        return None
    texts, objects = shadow.texts(receiver.key), shadow.objects(receiver.key)
    return outline(receiver.text, texts or [], (queued[1:3] for queued in objects or ()))


class Base:
    """A shadow, and what the launcher has been told of it."""

    def __init__(self, number: int, encoder: "Encoder", anchor: object, may_join: bool) -> None:
        self.number = number
        self.anchor_id = None if anchor is None else id(anchor)
        """That of the receiver for which it was made."""
        self.shadow: Shadow = accelerator.loaded.Shadow(encoder, number, id(anchor), may_join)
        self.summary = Summary()
        self.is_known = False
        """Whether the launcher has a base of this number, which may be an earlier one."""
        self.is_lost = False
        """Whether the launcher has dropped its bases since this one was made."""
        self.is_usable = True
        self.on_death: weakref.ref[object] | None = None
        """A reference to the anchor, which is kept for its callback."""
        self.rank = 0
        """The base with the lowest is the first to make room for another."""
        self._is_sent = False
        self._claims = itertools.count()
        self._leases: list[weakref.ref[Lease]] = []
        self._digest: weakref.ref[_ShadowDigest] | None = None

    @property
    def is_leased(self) -> bool:
        """Whether one of its lines may still be sent, or an entry waits for its exit."""
        return any(map(_is_open, self._leases))

    @property
    def is_worn(self) -> bool:
        """Whether it is time to replace the base."""
        return self.is_lost or not self._is_sent or bool(self.shadow.is_worn())

    def vacate(self) -> bool:
        """Gives up the number, if the base is done with it. Only one caller ever gets True."""
        return not self.is_usable and not self.is_leased and next(self._claims) == 0

    def walk(
        self,
        roots: Mapping[str, object],
        kept: Sequence[object],
        previous: Lease | None,
        is_entry: bool,
    ) -> Walk | None:
        """The next line, or None if the shadow cannot follow what has happened.

        It will be sent only after that of `previous`, if there is one.
        """
        entry = previous if previous is not None and previous.is_entry else None
        earlier = entry.passing if entry else ()
        update = self.shadow.update(dict(roots), kept, earlier, previous is not None, is_entry)
        if update is None:
            return None
        members, this, objects, passing, summary = update
        number = self.number
        opening = f'"change":{number}' if self.summary.stamp else f'"embee":1,"base":{number}'
        receiver = Receiver(id(roots.get("this")), this)
        walk = self.state(receiver, Summary._make(summary))
        lease = Lease(self, receiver, is_entry, entry)
        lease.passing = passing
        self._leases = [*filter(_is_open, self._leases), weakref.ref(lease)]
        return walk._replace(
            members=members, opening=opening, receipt=lease, entered=objects if is_entry else None
        )

    def state(self, receiver: Receiver, summary: Summary) -> Walk:
        """Takes in an update, and gives what is known of its state."""
        self.summary, shadow = summary, self.shadow
        digest = self._digest() if self._digest else None
        if digest is None or digest.subject != (receiver, summary.version, summary.is_alone):
            digest = _ShadowDigest(shadow, receiver, summary)
            self._digest = weakref.ref(digest)
        return Walk(
            "",
            _Reached(shadow),
            lambda: shadow.objects(receiver.key) or [],
            digest,
            outline=functools.partial(_outline, shadow, receiver, summary),
            is_cheap=summary.is_cheap,
        )

    def confirm(self, stamp: int) -> None:
        """Notes that the launcher has the base as it was after some update."""
        self._is_sent = self.is_known = True
        self.shadow.confirm(stamp, self.is_usable and not (self.is_lost or self.is_leased))

    def end(self) -> None:
        """Ends the base's use."""
        self.is_usable, self.on_death = False, None
        self.shadow.close()

    def settle(self) -> None:
        """Works out what others may still ask of the shadow, before that is cleared."""
        if self._digest and (digest := self._digest()):
            digest.settle()
