"""Keeps the launcher's base in step with one shadow, and turns its updates into lines.

A change means something only after the one before it. So a base is *leased* from the moment that
it gives a line until that line is sent or dropped, and meanwhile serves only lines that will follow
it: the exit of a call follows its entry. The records of a line that was dropped are sent again.
"""

import functools
import itertools
import weakref
from collections.abc import Iterable, Iterator, Mapping

from . import finalizers
from .scalars import quote
from .shadow import Record, Shadow, Update
from .walks import Digest, Receipt, Walk, state_hash
from .writer import Queued, Writer

# A base is replaced when it may hold much garbage: after so many hits, or so much growth.
_MOST_HITS = 8192
_GROWTH = 1.25
_SLACK = 16_384


class Lease(Receipt):
    """The receipt of a line that a base gave, and what is known of that line's state."""

    def __init__(self, base: "Base", update: Update, is_entry: bool, entry: "Lease | None") -> None:
        self.base = base
        self.is_entry, self.is_over = is_entry, False
        self._entry, self._version = entry, base.version
        # An entry needs these until its exit.
        self.update = update if is_entry else None
        self._objects: list[Queued] | None = None

    def confirm(self) -> None:
        """Says that the line has been sent."""
        self.is_over = not self.is_entry
        if self._entry is not None:
            self._entry.is_over = True
        self.base.confirm(self._version)

    def objects(self) -> list[Queued]:
        """The objects of an entry's state."""
        if self._objects is None:
            self._objects = self.base.objects(self.update) if self.update else []
        return self._objects


def _is_open(known: weakref.ref[Lease]) -> bool:
    lease = known()
    return lease is not None and not lease.is_over


class _Reached:
    """The objects of a shadow's state, found only as far as the questions need."""

    def __init__(self, shadow: Shadow, update: Update) -> None:
        self._shadow, self._passing, self._roots = shadow, update.passing, update.roots

    @functools.cached_property
    def _rest(self) -> Iterator[str]:
        return self._shadow.follow(self._roots.values(), self._passing.texts)

    @functools.cached_property
    def _found(self) -> set[str]:
        return set()

    def __contains__(self, key: object) -> bool:
        if not isinstance(key, int):
            return False
        wanted = self._shadow.references.get(key)
        if wanted is None:
            return key in self._passing.references
        while wanted not in self._found and (reference := next(self._rest, None)):
            self._found.add(reference)
        return wanted in self._found

    def __iter__(self) -> Iterator[int | str]:
        self._found.update(self._rest)
        records = self._shadow.records
        yield from (records[reference].key for reference in self._found if reference in records)
        yield from self._passing.references


def _members(update: Update, records: Mapping[Record, str], types: dict[str, str]) -> str:
    named = ",".join([f"{quote(name)}:{text}" for name, text in update.roots.items()])
    members = f'"roots":{{{named}}}'
    if types or update.passing.types:
        listed = (types | update.passing.types).items()
        if described := [f"{name}:{{{text}}}" for name, text in listed if text]:
            members += f',"types":{{{",".join(described)}}}'
    return f'{members},"objects":[{",".join([*records.values(), *update.passing.texts.values()])}]'


class Base:
    """A shadow, and what the launcher has been told of it."""

    def __init__(self, number: int, writer: Writer, anchor: object) -> None:
        self.number = number
        self.has_receiver = anchor is not None
        self.shadow = Shadow(writer, anchor, self._on_death)
        self.version = self.hits = 0
        self.is_known = False
        """Whether the launcher has a base of this number, which may be an earlier one."""
        self.is_lost = False
        """Whether the launcher has dropped its bases since this one was made."""
        self.is_usable = True
        self._is_sent = False
        self._claims = itertools.count()
        self._first_size = 0
        self._leases: list[weakref.ref[Lease]] = []
        self._unsent: dict[Record, None] = {}
        self._are_types_sent = True
        # The latest digest, with the version and the root that it stands for.
        self._digest: tuple[int, str, weakref.ref[Digest]] | None = None
        # References to the receivers that reached all that the anchor does.
        self._receivers: set[str] = set()

    @property
    def is_leased(self) -> bool:
        """Whether one of its lines may still be sent, or an entry waits for its exit."""
        return any(map(_is_open, self._leases))

    @property
    def is_worn(self) -> bool:
        """Whether it is time to replace the base."""
        has_grown = self.shadow.size > self._first_size * _GROWTH + _SLACK
        return has_grown or self.hits > _MOST_HITS or self.is_lost or not self._is_sent

    def vacate(self) -> bool:
        """Gives up the number, if the base is done with it. Only one caller ever gets True."""
        return not self.is_usable and not self.is_leased and next(self._claims) == 0

    def suits(self, receiver: object) -> bool:
        """Whether one of the shadow's objects leads to the anchor, as a node to its tree."""
        own = self.shadow.references.get(id(receiver))
        if own is None or self._receivers.isdisjoint(self.shadow.follow([own], {})):
            return False
        self._receivers.add(own)
        return True

    def walk(
        self,
        roots: Mapping[str, object],
        kept: Iterable[object],
        previous: Lease | None,
        is_entry: bool,
    ) -> Walk:
        """The next line. It will be sent only after that of `previous`, if there is one."""
        shadow = self.shadow
        entry = previous if previous is not None and previous.is_entry else None
        earlier = entry.update.passing.objects if entry and entry.update else ()
        update = shadow.update(roots, kept, earlier)
        records, types = update.changed, update.types
        if previous is None and (self._unsent or not self._are_types_sent):
            records = {**records, **{record: record.whole() for record in self._unsent}}
            types = {**shadow.types, **types}
        if update.changed or types:
            self.version += 1
            self._unsent.update(dict.fromkeys(update.changed))
            self._are_types_sent &= not types
        opening = f'"change":{self.number}' if self.hits else f'"embee":1,"base":{self.number}'
        if not self.hits:
            self._first_size = shadow.size
            self._receivers.add(shadow.references.get(shadow.anchor_id, ""))
        self.hits += 1

        members = _members(update, records, types)
        lease = Lease(self, update, is_entry, entry)
        self._leases = [*filter(_is_open, self._leases), weakref.ref(lease)]
        objects = lease.objects if is_entry else functools.partial(self.objects, update)
        digest = self._digest_of(update.roots.get("this", "null"))
        reached = _Reached(shadow, update)
        return Walk(members, reached, objects, digest, False, opening, lease, is_entry)

    def confirm(self, version: int) -> None:
        """Notes that the launcher has the base as it was in some version."""
        self._is_sent = self.is_known = True
        if version == self.version:
            self._unsent, self._are_types_sent = {}, True

    def objects(self, update: Update) -> list[Queued]:
        """The objects of the latest update's state."""
        shadow = self.shadow
        reached = shadow.follow(update.roots.values(), update.passing.texts)
        records = [shadow.records[known] for known in reached if known in shadow.records]
        return update.passing.objects + [
            (shadow.anchor() if one.value is None else one.value, one.number, one.shape, one.key)
            for one in records
        ]

    def _digest_of(self, this: str) -> Digest:
        known = self._digest and self._digest[:2] == (self.version, this) and self._digest[2]()
        if known:
            return known
        digest = Digest(functools.partial(self._hash, self.version, this))
        self._digest = (self.version, this, weakref.ref(digest))
        return digest

    def _hash(self, version: int, this: str) -> int | None:
        if version != self.version:
            return None
        records = self.shadow.records
        return state_hash(this, [records[one].whole() for one in self.shadow.follow([this], {})])

    def retire(self) -> None:
        """Ends the base's use, and works out what others may still ask of it."""
        self.is_usable = False
        if self._digest and (digest := self._digest[2]()):
            digest.settle()
        for known in self._leases:
            if (lease := known()) and not lease.is_over:
                lease.objects()
        self.version += 1

    def release(self) -> None:
        """Frees what only the shadow kept alive. That may run the program's code.

        An instance that died in the middle of a call gets no look, and neither do those that may
        have.
        """
        outliving = self.shadow.written_after_leaving()
        with finalizers.muted():
            self._unsent = {}
            self.shadow.clear()
        outliving.clear()

    def _on_death(self) -> None:
        """What the anchor reached dies with it, as it would have without a shadow."""
        shadow = self.shadow
        own = shadow.references.get(shadow.anchor_id, "") if self.is_usable else ""
        self._digest = None
        self.retire()
        reached = [shadow.records[one].value for one in shadow.follow([own], {})]
        self.release()
        reached.clear()
