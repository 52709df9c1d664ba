"""What each breakpoint stood for in this process: the methods that were hit, and the others."""

from . import classes, methods
from .calls import Point


def methods_of(point: Point, named: list[type]) -> tuple[dict[str, int], dict[str, str]]:
    """How often each method was hit, and why the others cannot be watched.

    `named` has the classes that the breakpoint names, if it is a `Class.*`.
    """
    hit = dict(point.calls)
    groups, unwatchable = methods.survey(named)
    for group in groups:
        # Which name of a function a call used is not known, so they share their count.
        hit.update(dict.fromkeys(group, sum(point.calls[label] for label in group)))
    return hit, unwatchable


def of(point: Point) -> dict[str, object]:
    """The `account` line for a breakpoint."""
    named = list(filter(point.place.names, classes.family(object))) if point.is_class else []
    hit, unwatchable = methods_of(point, named)
    return {
        "breakpoint": point.number,
        "hit": hit,
        "unwatchable": unwatchable,
        "skipped": point.skipped,
    }
