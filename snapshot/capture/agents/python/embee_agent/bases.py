"""Decides which states are worth a shadow, and which shadow serves a hit.

A small state is always walked whole, and so keeps nothing alive. A large one gets a base once it
has been hit again. Where bases do not last, they are tried less and less often.
"""

import importlib.util
from collections.abc import Callable, Container, Mapping
from typing import TYPE_CHECKING, cast

from .walks import StaleError, Walk
from .writer import Writer

if TYPE_CHECKING:
    from .base import Base, Lease

_NUMBERS = 64
_MOST_BASES = 16
# The least length of a dump, in characters, for which a base is made.
_LEAST_SIZE = 2000
# A state of less than this length is often hit only a few times, so it waits for more hits.
_AMPLE_SIZE = 65_536
_HITS_WHEN_SMALLER = 5
_MOST_RECEIVERS = 256
# So many small bases outlast their use. The launcher keeps what it has learnt of each for its heir.
_SPARES = 4
# A base that has served so many hits has paid for itself.
_ENOUGH_HITS = 6
# After a base that has not, up to so many dumps of its size are sent whole.
_LONGEST_PAUSE = 64


class Bases:
    """One walker's bases. All but `forgotten`, `lose` and `release` need the walker's lock."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.before_dump: Callable[[], None] = lambda: None
        """Called before a walk of a whole state, which may be long."""
        # The one that was used last comes last. A retired one stays until it is forgotten.
        self._all: dict[int, Base] = {}
        self._retired: list[Base] = []
        # By the `id` of its anchor, each base that was usable when the latest was made.
        self._by_anchor: dict[int, Base] = {}
        # By the `id` of a receiver, how many large dumps its state has had.
        self._receivers: dict[int, int] = {}
        # The `id`s of the objects in the latest large dump, its size, and the same count for it.
        self._latest: Container[object] = ()
        self._latest_size = self._latest_hits = 0
        # By the `id` of a receiver's class: the characters to send whole, and the next factor.
        self._pauses: dict[int, tuple[int, int]] = {}

    def note_whole(self, roots: Mapping[str, object], walk: Walk) -> None:
        """Remembers a whole dump, which the next hit may show to be worth a base."""
        size = len(walk.members)
        if size < _LEAST_SIZE:
            return
        this = roots.get("this")
        if len(self._receivers) >= _MOST_RECEIVERS:
            self._receivers.clear()
        hits = self._earlier_hits(roots) + (_HITS_WHEN_SMALLER if size >= _AMPLE_SIZE else 1)
        self._receivers[id(this)] = self._latest_hits = hits
        self._latest, self._latest_size = walk.reached, size
        if pause := self._pauses.get(id(type(this))):
            self._pauses[id(type(this))] = (max(pause[0] - size, 0), pause[1])

    def _earlier_hits(self, roots: Mapping[str, object]) -> int:
        this = roots.get("this")
        kept = roots.values() if this is None else [this]
        recurs = any(id(root) in self._latest for root in kept)
        own = 0 if this is None else self._receivers.get(id(this), 0)
        return max(own, self._latest_hits if recurs else 0)

    def walk(self, roots: Mapping[str, object], before: Walk | None, is_entry: bool) -> Walk | None:
        """A base or a change, or None if the state is to be walked whole."""
        this = roots.get("this")
        # With no receiver to say what lasts, all the roots are kept.
        kept = list(roots.values()) if this is None else [this]
        if before is not None:
            previous = cast("Lease", before.receipt)
            base = previous.base
            # At an exit, the statics count even if no instance of their class is left.
            if (
                not base.is_usable
                or base.is_lost
                or (previous.is_entry and base.shadow.has_statics)
            ):
                return None
            return self._try(base, roots, kept, previous, is_entry)
        found = self._find(this, kept) if self._all else None
        if found is not None and not found.is_worn:
            return self._try(found, roots, kept, None, is_entry)
        if found is not None:
            kept += [root for root in roots.values() if id(root) in found.shadow.references]
            self._give_up(found, this)
        elif self._earlier_hits(roots) >= _HITS_WHEN_SMALLER:
            kept += [root for root in roots.values() if id(root) in self._latest]
        else:
            return None
        if self._pauses.get(id(type(this)), (0, 0))[0] or (made := self._make(this)) is None:
            return None
        self.before_dump()
        walk = self._try(made, roots, kept, None, is_entry)
        if walk is not None and len(walk.members) < _LEAST_SIZE:
            self._receivers.pop(id(this), None)
            self._latest = ()
            self._retire(made)
            return None
        return walk

    def _find(self, this: object, kept: list[object]) -> "Base | None":
        latest = self._by_anchor.get(id(this))
        if latest is not None and latest.is_usable and not latest.is_leased:
            return latest
        bases = [
            base
            for base in reversed(list(self._all.values()))
            if any(id(root) in base.shadow.references for root in kept)
            and base.has_receiver == (this is not None)
            and base.is_usable
            and not base.is_leased
        ]
        own = [base for base in bases if base.shadow.anchor_id == id(this)]
        return own[0] if own else next((base for base in bases if _suits(base, this)), None)

    def _make(self, this: object) -> "Base | None":
        # Some builds of Python lack `ctypes`, and a program that needs no base is spared the import.
        if importlib.util.find_spec("_ctypes") is None:
            return None
        from .base import Base

        usable = [base for base in list(self._all.values()) if base.is_usable]
        if len(usable) >= _MOST_BASES:
            self._give_up(usable[0], this)
        # The launcher does less work for a base that replaces one like it.
        old = next((base for base in reversed(list(self._all.values())) if base.vacate()), None)
        free = (number for number in range(_NUMBERS) if number not in self._all)
        if (number := old.number if old else next(free, None)) is None:
            return None
        base = self._all[number] = Base(number, self._writer, this)
        base.is_known = old is not None and old.is_known
        self._index()
        return base

    def _index(self) -> None:
        usable = [base for base in list(self._all.values()) if base.is_usable and base.has_receiver]
        self._by_anchor = {base.shadow.anchor_id: base for base in usable}

    def _try(
        self,
        base: "Base",
        roots: Mapping[str, object],
        kept: list[object],
        previous: "Lease | None",
        is_entry: bool,
    ) -> Walk | None:
        # Held, so that the shadow is not released in the middle of its update.
        anchor = base.shadow.anchor()
        if anchor is None and base.has_receiver:
            return None
        try:
            walk = base.walk(roots, kept, previous, is_entry)
        except StaleError:
            self._give_up(base, roots.get("this"))
            return None
        self._all[base.number] = self._all.pop(base.number)
        return walk

    def _give_up(self, base: "Base", this: object) -> None:
        key = id(type(this))
        _, factor = self._pauses.pop(key, (0, 1))
        if base.hits < _ENOUGH_HITS:
            size = max(base.shadow.size, self._latest_size)
            self._pauses[key] = (size * factor, min(factor * 2, _LONGEST_PAUSE))
        self._retire(base)

    def _retire(self, base: "Base") -> None:
        if base.is_usable:
            base.retire()
            self._retired.append(base)

    def retire(self, holding: object = None) -> bool:
        """Ends all the bases, or those that keep one object alive. True if there were any."""
        bases = [
            base
            for base in list(self._all.values())
            if base.is_usable
            and (
                holding is None
                or (id(holding) in base.shadow.references and id(holding) != base.shadow.anchor_id)
            )
        ]
        for base in bases:
            if holding is None:
                self._retire(base)
            else:
                self._give_up(base, holding)
        return bool(bases)

    def release(self) -> None:
        """Frees what the retired bases kept alive. The caller must hold no lock."""
        while self._retired:
            try:
                base = self._retired.pop()
            except IndexError:
                return
            base.release()

    def lose(self) -> None:
        """Notes that the launcher, or the server, has no bases any more."""
        for base in list(self._all.values()):
            base.is_lost, base.is_known = True, False

    def forgotten(self) -> list[int]:
        """The bases that the launcher may free. Their numbers serve again after that is sent."""
        ended = [base for base in list(self._all.values()) if not base.is_usable]
        if len(ended) <= _SPARES and all(map(_is_small, ended)):
            return []
        spares = list(filter(_is_small, ended))[-_SPARES:]
        done = [base for base in ended if base not in spares and base.vacate()]
        for base in done:
            del self._all[base.number]
        return [base.number for base in done if base.is_known]


def _is_small(base: "Base") -> bool:
    return base.shadow.size < _AMPLE_SIZE


def _suits(base: "Base", this: object) -> bool:
    # Held, so that the shadow is not released in the middle of the search.
    anchor = base.shadow.anchor()
    return anchor is not None and base.suits(this)
