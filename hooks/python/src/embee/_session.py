"""The end of a test session: a last look for the open watches, and a review of all the checks.

One check sees one state, so it cannot tell a signature that is empty now from one that never
matches. The review judges each specification's checks together. pytest asks for it at the end of
its session; under any other runner, it happens when the process exits.
"""

import atexit
import os
import sys
from typing import TYPE_CHECKING, NamedTuple

from . import _spec
from ._server import EmbeeError

if TYPE_CHECKING:
    from ._watch import Watch

open_watches: list["Watch"] = []
"""The watches that have not stopped, as those of `@checked` never do."""

_PROCESS = os.getpid()


class Finding(NamedTuple):
    """Something to show at the end of a session."""

    text: str
    fails: bool


def decorated() -> list["Watch"]:
    """The watches of `@checked`."""
    return [watch for watch in open_watches if watch._is_lasting]


def last_look() -> list[Finding]:
    """The failures of the open watches' live instances, and those that nobody has seen yet."""
    failures = []
    for watch in list(open_watches):
        watch._look_at_instances()
        failures.append(watch._take_failure())
    return [Finding(str(failure), True) for failure in failures if failure]


def review() -> list[Finding]:
    """What the checks since the last review have left untested."""
    findings = []
    for checker in _spec.checkers():
        try:
            result = checker.review() if checker.is_review_due else None
        except EmbeeError as error:
            result = _spec.Result("error", str(error))
        checker.is_review_due = False
        if result is not None and (result.text or not result):
            findings.append(Finding(f"{checker.path}:\n{result.text}".strip(), not result))
    return findings


def _is_worker() -> bool:
    """Whether this process sees only a part of some other process's work."""
    multiprocessing = sys.modules.get("multiprocessing")
    return os.getpid() != _PROCESS or bool(multiprocessing and multiprocessing.parent_process())


def _fail_process() -> None:
    """Makes the exit status 1, which an `atexit` function has no way to set.

    The C library runs its own exit functions after Python has closed the program's files.
    """
    import ctypes

    library = ctypes.CDLL(None)
    library["__cxa_atexit"](library["_exit"], ctypes.c_void_p(1), None)


def _at_exit() -> None:
    findings = last_look() + ([] if _is_worker() else review())
    for watch in list(open_watches):
        watch._abandon()
    for checker in _spec.checkers():
        checker.walker.drop_shadows()
    for finding in findings:
        print(f"embee: {'FAILED: ' if finding.fails else ''}{finding.text}", file=sys.stderr)
    if any(finding.fails for finding in findings):
        _fail_process()


atexit.register(_at_exit)
