"""Takes a walk while other calls are in progress, unless it would see their unfinished work."""

import contextlib
import threading
from collections.abc import Callable, Container

from . import locks
from .calls import Call
from .walker import Walker
from .walks import Walk


def walk_undisturbed(
    walker: Walker,
    this: object,
    others: list[Call],
    take: Callable[[Container[int]], Walk],
    on_failure: Callable[[Callable[[], Walk]], None],
    is_inner: bool = False,
) -> Walk | None:
    """A walk, or None if it met an object that one of the other calls is working on.

    `take` gets the `id`s of those objects. If it fails, `on_failure` gets a walk that fails alike.
    """
    in_use = {other.receiver for other in others if other.receiver is not None}
    in_use.update(*[other.lent.copy() for other in others])
    if id(this) in in_use:
        return None
    # A getter may take the lock itself, so it cannot be held for one.
    guard = (
        locks.borrowed(this, is_inner, keep=not walker.runs_program)
        if threading.active_count() > 1
        else contextlib.nullcontext(True)
    )
    try:
        with guard as is_free:
            walk = take(in_use) if is_free else None
    except Exception as error:
        on_failure(_raising(error))
        return None
    return None if walk is None or any(key in walk.reached for key in in_use) else walk


def _raising(error: Exception) -> Callable[[], Walk]:
    def walk() -> Walk:
        raise error

    return walk
