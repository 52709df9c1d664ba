"""Keeps alive the objects that refuse weak references, until the program has done with them.

Only so can the agent tell that an `id` still means the same list. One table serves all walkers,
since each would take another's reference for the program's. An object goes soon after the table
has become its only owner. One in a cycle takes a search, which the walks pay for.
"""

import atexit
import threading
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from . import accelerator, collector, garbage
from .kept import PlainTable, Table

# A sweep may look at this many entries for each object walked since the last one.
_SWEEP_RATIO = 2
_SWEEP_ALWAYS_BELOW = 256
# A search for cycles is due when so many objects have been walked, or so many for each that
# survived the last search, whichever is more. A full collection brings it forward.
_LEAST_BETWEEN_SEARCHES = 100_000
_WALKS_PER_SURVIVOR = 16
_WALKS_PER_SURVIVOR_IN_COLLECTION = 4
_FEW_SURVIVORS = 2000
# `gc.collect` searches in any case, unless so many have with no walk between.
_MOST_IDLE_SEARCHES = 2

Listener = Callable[[Mapping[int, object]], bool]
"""It gets garbage by `id` before that is let go, and gives False if it needs it a while longer."""


class User(Protocol):
    """One who knows watched objects by their `id`."""

    by_id: dict[int, Any]
    """An object's entry is taken out just before it is let go."""


kept: Table = PlainTable()
# By `id`, those that the listeners must hear of even if they are in no cycle, each with a function
# that is called as it is let go.
_watched: dict[int, Callable[[], None] | None] = {}
users: weakref.WeakSet[User] = weakref.WeakSet()
listeners: list[Listener] = []
owners: list[Callable[[], Mapping[int, object]]] = []
"""Each gives, by `id`, objects that may be garbage although they still refer to kept ones."""


class _Schedule:
    """Has the work done often enough to free objects soon, and seldom enough to be linear."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.since_sweep = self.since_search = self.survivors = self.idle_searches = 0


_schedule = _Schedule()


def use_accelerator() -> None:
    """Changes to the accelerator's table, if that is loaded."""
    global kept
    if accelerator.loaded and isinstance(kept, PlainTable):
        plain, kept = kept, accelerator.loaded.Kept()
        plain.move_to(kept)
        # The collector cannot see what the accelerator holds, such as the program's open files.
        atexit.register(lambda: kept.drop(list(kept.copy())))


def watch(value: object, on_death: Callable[[], None] | None = None) -> None:
    """Keeps an object, and tells the listeners before it is let go."""
    kept.watch(value)
    _watched[id(value)] = on_death or _watched.get(id(value))


def objects_until_due() -> int:
    """How many more must be walked before `release` has something to do."""
    count = kept.count()
    wanted = 0 if count <= _SWEEP_ALWAYS_BELOW else -(-count // _SWEEP_RATIO)
    return max(wanted - _schedule.since_sweep, 0)


def note_walk(objects: int) -> None:
    """Earns the right to some work in the next `release`."""
    _schedule.since_sweep += objects + 1
    _schedule.since_search += objects
    _schedule.idle_searches = 0


def release() -> None:
    """Frees what only the table keeps alive, if that is due.

    That runs the program's finalisers, which may wait for the program's locks, so the caller must
    hold no lock. A walk in another thread cannot reach these objects.
    """
    if _schedule.since_sweep and not objects_until_due():
        price = max(_LEAST_BETWEEN_SEARCHES, _WALKS_PER_SURVIVOR * _schedule.survivors)
        _release(with_cycles=_schedule.since_search > price)


def _before_collection() -> None:
    price = _WALKS_PER_SURVIVOR_IN_COLLECTION * (_schedule.survivors - _FEW_SURVIVORS)
    is_due = _schedule.since_search > price
    if collector.is_asked_for():
        # The listeners give up what they have put off.
        _may_go({})
        is_due = is_due or _schedule.idle_searches < _MOST_IDLE_SEARCHES
        _schedule.idle_searches += 1
    _release(with_cycles=is_due)


def _release(with_cycles: bool) -> None:
    if not kept.count() or not _schedule.lock.acquire(blocking=False):
        return
    try:
        kept.sweep(_release_watched)
        if with_cycles:
            _release_cycles()
    finally:
        _schedule.since_sweep = 0
        _schedule.lock.release()


def _release_watched(key: int) -> None:
    if _may_go({key: kept.get(key)}):
        _forget(key)
        kept.drop([key])


def _release_cycles() -> None:
    suspects = kept.copy()
    # The lists of a dead cycle look alive unless the search has that cycle too. What they hold
    # would then outlive one collection, which a test of leaks notices.
    for find_owners in list(owners) if collector.is_asked_for() else ():
        suspects.update(find_owners())
    dead, _schedule.survivors = garbage.among(suspects, [kept])
    del suspects
    if dead and threading.active_count() > 1:
        # A thread that moves a reference during the search can make an object look dead.
        dead = garbage.among(dead, [kept]).garbage
    _schedule.since_search = 0
    if dead and _may_go(dead):
        for key in _watched.keys() & dead.keys():
            _forget(key)
        kept.drop(dead)


def _may_go(dead: Mapping[int, object]) -> bool:
    return all([listener(dead) for listener in list(listeners)])  # noqa: C419 - all are told


def _forget(key: int) -> None:
    """A watched object is about to be let go."""
    if on_death := _watched.pop(key, None):
        on_death()
    for user in list(users):
        user.by_id.pop(key, None)


def after_fork() -> None:
    """The thread that was releasing may be gone."""
    _schedule.lock = threading.Lock()


collector.before_full.append(_before_collection)
