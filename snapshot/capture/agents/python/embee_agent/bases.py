"""Decides which shadow serves a hit, and when one ends.

Each receiver gets a base at its first hit, unless it is a part or a view of another's structure.
Where bases do not last, they are tried less and less often.
"""

import atexit
import functools
import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, cast

from . import accelerator, classes, collector, finalizers, keeper
from .backoff import Backoff
from .base import Base, Lease
from .identity import Identities, Reference
from .recipes import Fallback
from .walks import Walk
from .writer import Writer

if TYPE_CHECKING:
    from ._accelerator import Encoder

_NUMBERS = 64
# Each may cost the launcher a megabyte, however small it is.
_MOST_BASES = 32
# A base outlasts one further idle one for each so many of its characters.
_SIZE_PER_RANK = 1024
# So many ended bases are not forgotten if they are small. The launcher keeps what it has learnt of
# each for its heir.
_SPARES = 4
_SMALL_SIZE = 1 << 18
# A view may add so many characters to the base that it joins, however small that is.
_VIEW_SIZE = 8192
# A base that has served so many hits has paid for itself.
_ENOUGH_HITS = 6


class Bases:
    """One walker's bases. All but `forgotten`, `lose` and `release` need its lock."""

    def __init__(self, writer: Writer, identities: Identities) -> None:
        self._fallback = Fallback(writer, identities)
        self.before_dump: Callable[[], None] = lambda: None
        """Called before a walk of a whole state, which may be long."""
        self.encoder: Encoder | None = None
        """What the shadows share, for as long as bases are made."""
        # By their numbers, and by the `id`s of their anchors.
        self._usable: dict[int, Base] = {}
        self._by_anchor: dict[int | None, Base] = {}
        # Those that have ended but still have their numbers, the latest last.
        self._ended: list[Base] = []
        self._free_numbers = list(reversed(range(_NUMBERS)))
        # What `release` frees: shadows, those whose anchors have died, and what shadows held.
        self._retired: list[Base] = []
        self._orphans: list[Base] = []
        self._released: list[object] = []
        self._least_rank = 0
        # A base fails if it does not pay for itself, and the joining of another's if the receiver
        # turns out to be more than a view.
        self._making, self._joining = Backoff(), Backoff()

    def start(self) -> None:
        """From now on, makes bases. The accelerator must be loaded."""
        has_versions = sys.version_info < (3, 12)
        self.encoder = accelerator.loaded.Encoder(self._fallback, self._released, has_versions)
        # The collector cannot see what the accelerator holds, such as the program's open files.
        atexit.register(self._stop)

    def _stop(self) -> None:
        self.retire()
        self.release()
        _clear(self._orphans)
        if self.encoder is not None:
            self.encoder.close()
        self.encoder = None

    def walk(self, roots: Mapping[str, object], before: Walk | None, is_entry: bool) -> Walk | None:
        """A base or a change, or None if the state is to be walked whole."""
        if self.encoder is None:
            return None
        this = roots.get("this")
        # With no receiver to say what lasts, all the roots are kept.
        kept = list(roots.values()) if this is None else [this]
        if before is not None:
            previous = cast(Lease, before.receipt)
            base = previous.base
            # At an exit, the statics count even if no instance of their class is left.
            has_statics = previous.is_entry and base.shadow.has_statics()
            if not base.is_usable or base.is_lost or has_statics:
                return None
            return self._try(base, roots, kept, previous, is_entry)
        found = self._find(self.encoder, this, kept)
        if found is not None and not found.is_worn:
            return self._try(found, roots, kept, None, is_entry)
        if found is not None:
            self._retire(found)
        if not self._making.allows(this):
            return None
        return self._start(roots, kept, is_entry, this is not None and self._joining.allows(this))

    def _start(
        self, roots: Mapping[str, object], kept: list[object], is_entry: bool, may_join: bool
    ) -> Walk | None:
        this = roots.get("this")
        if (made := self._make(this, may_join)) is None:
            return None
        walk = self._try(made, roots, kept, None, is_entry)
        if keeper.kept.get(id(this)) is not None and made.is_usable:
            keeper.watch(this, functools.partial(self._on_death, made))
        return walk

    def walk_last(self, roots: Mapping[str, object]) -> Walk | None:
        """The line of a last look, or None if the state is to be walked whole.

        A look at one instance among others needs its exact outline, which only a new shadow is sure
        to give.
        """
        this = roots["this"]
        # A shadow has the keeper hold what is new, which a test of leaks would notice.
        if self.encoder is None or len(roots) > 1 or collector.is_asked_for():
            return None
        if own := self._by_anchor.get(id(this)) or self._revive(this):
            if own.summary.is_alone and not (own.is_leased or own.is_worn):
                own.settle()
                if (walk := own.walk(roots, [this], None, False)) and own.summary.is_alone:
                    return walk
            self._retire(own)
        if (made := self._make(this, may_join=False)) is None:
            return None
        try:
            return made.walk(roots, [this], None, False)
        finally:
            self._retire(made)

    def _revive(self, this: object) -> Base | None:
        """The collector tells of an anchor's death before its last look."""
        base = next((base for base in self._orphans[:] if base.anchor_id == id(this)), None)
        if base is None or base not in self._ended or not collector.is_running_here():
            return None
        self._orphans.remove(base)
        self._ended.remove(base)
        base.is_usable = True
        self._use(base, this)
        return base

    def _find(self, encoder: "Encoder", this: object, kept: list[object]) -> Base | None:
        own = self._by_anchor.get(id(this))
        if own is not None and not own.is_leased:
            return own
        for root in kept:
            for number in reversed(encoder.having(root)):
                base = self._usable.get(number)
                if base is None or base.is_leased or (base.anchor_id is None) != (this is None):
                    continue
                if this is None or base.shadow.leads_to_anchor(this):
                    return base
        return None

    def _make(self, this: object, may_join: bool) -> Base | None:
        assert self.encoder is not None
        while len(self._usable) >= _MOST_BASES:
            least = min(list(self._usable.values()), key=lambda base: base.rank)
            self._least_rank = least.rank
            self._retire(least)
        # The launcher does less work for a base that replaces one like it.
        old = next((base for base in reversed(self._ended[:]) if base.vacate()), None)
        if old is not None:
            self._ended.remove(old)
        elif not self._free_numbers:
            return None
        number = old.number if old else self._free_numbers.pop()
        base = Base(number, self.encoder, this, may_join)
        base.is_known = old is not None and old.is_known
        self._use(base, this)
        self.before_dump()
        return base

    def _use(self, base: Base, anchor: object) -> None:
        self._usable[base.number] = self._by_anchor[base.anchor_id] = base
        if classes.weak_offset(type(anchor)):
            base.on_death = Reference(anchor, lambda _: self._on_death(base))

    def _try(
        self,
        base: Base,
        roots: Mapping[str, object],
        kept: list[object],
        previous: Lease | None,
        is_entry: bool,
    ) -> Walk | None:
        walk = base.walk(roots, kept, previous, is_entry)
        if walk is not None:
            self.note_use(base)
            return walk
        this, number = roots.get("this"), base.shadow.host()
        self._retire(base)
        if number is None or previous:
            self._making.note(this, has_failed=base.summary.stamp < _ENOUGH_HITS)
            return None
        host = self._usable.get(number)
        if host is None or host.is_leased or host.is_worn:
            return self._start(roots, kept, is_entry, may_join=False)
        size = host.summary.size
        walk = self._try(host, roots, kept, None, is_entry)
        is_owner = host.summary.size > size + max(size // 2, _VIEW_SIZE)
        self._joining.note(this, has_failed=is_owner)
        if is_owner:
            self._retire(host)
        return walk

    def note_use(self, base: Base) -> None:
        """Ranks a base by how lately it was used, and by what a new one would cost."""
        base.rank = self._least_rank + 1 + base.summary.size // _SIZE_PER_RANK

    def _end(self, base: Base) -> bool:
        """False if the base has ended already."""
        if self._usable.get(base.number) is not base or not self._usable.pop(base.number, None):
            return False
        if self._by_anchor.get(base.anchor_id) is base:
            self._by_anchor.pop(base.anchor_id, None)
        base.end()
        self._ended.append(base)
        return True

    def _retire(self, base: Base) -> None:
        if self._end(base):
            base.settle()
            self._retired.append(base)

    def _on_death(self, base: Base) -> None:
        """What the anchor reached dies with it, as it would have without a shadow."""
        if not self._end(base):
            return
        if base.shadow.holds_objects():
            base.shadow.clear()
        else:
            # In a collection the anchor's last look is still to come, and the shadow may spare it.
            self._orphans.append(base)

    def retire(self, only_holding: bool = False) -> None:
        """Ends all the bases, or those whose shadows may keep objects alive."""
        for base in list(self._usable.values()):
            if not only_holding or base.shadow.holds_objects() is not False:
                self._retire(base)

    def forget_classes(self) -> None:
        """Ends all the bases, because classes are to be read in another way."""
        self.retire()
        if self.encoder is not None:
            self.encoder.forget_classes()

    def note_watched(self, cls: type) -> None:
        """A class has been given the agent's finaliser, which its subclasses may inherit."""
        if self._fallback.took_for_unwatched(cls):
            self.forget_classes()

    @property
    def has_garbage(self) -> bool:
        """Whether `release` may free some of the program's objects."""
        return bool(self._released or self._retired)

    def release(self) -> None:
        """Frees what only shadows kept alive. The caller must hold no lock.

        An instance that would have died in the middle of a call gets no look, and so none of these do.
        """
        if self._orphans and not collector.is_running():
            _clear(self._orphans)
        if self.has_garbage:
            with finalizers.muted():
                _clear(self._retired)
                self._released.clear()

    def lose(self) -> None:
        """Notes that the launcher, or the server, has no bases any more."""
        for base in [*list(self._usable.values()), *self._ended]:
            base.is_lost, base.is_known = True, False
            base.shadow.close()

    def forgotten(self) -> list[int]:
        """The bases that the launcher may free. Their numbers serve again after that is sent."""
        ended = self._ended[:]
        spares = [base for base in ended if base.summary.size < _SMALL_SIZE][-_SPARES:]
        if len(spares) == len(ended):
            return []
        done = [base for base in ended if base not in spares and base.vacate()]
        for base in done:
            self._ended.remove(base)
            self._free_numbers.append(base.number)
        return [base.number for base in done if base.is_known]


def _clear(bases: list[Base]) -> None:
    while bases:
        try:
            base = bases.pop()
        except IndexError:
            return
        base.shadow.clear()
