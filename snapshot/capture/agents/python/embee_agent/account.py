"""What each breakpoint stood for in this process: the methods that were hit, and the others."""

from . import classes, methods, names
from .calls import Point
from .channel import Breakpoint


def of(place: Breakpoint, point: Point) -> dict[str, object]:
    """The `account` line for a breakpoint."""
    hit, unwatchable = dict(point.calls), dict[str, str]()
    if place.kind == "class":
        typed = place.name.split(".")
        watched = [cls for cls in classes.family(object) if names.class_fits(typed, cls)]
        groups, unwatchable = methods.survey(watched)
        for group in groups:
            # Which name of a function a call used is not known, so they share their count.
            hit.update(dict.fromkeys(group, sum(point.calls[label] for label in group)))
    return {
        "breakpoint": place.number,
        "hit": hit,
        "unwatchable": unwatchable,
        "skipped": point.skipped,
    }
