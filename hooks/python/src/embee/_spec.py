"""Specifications, and checks of objects and of dumps against them."""

import dataclasses
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from ._agent import accelerator
from ._agent.hints import Hints
from ._agent.walker import Walker
from ._agent.walks import Receipt
from ._server import client

Path = str | os.PathLike[str]

_TIMEOUT = float(os.environ.get("EMBEE_TIMEOUT") or 60)
# The server's own time limit does not cover starting, reading and explaining.
_GRACE_FACTOR = 2
_GRACE_SECONDS = 2

_T = TypeVar("_T")


@dataclasses.dataclass
class _Settings:
    """What the pytest plug-in sets for a whole session."""

    strict: bool = False
    keeps_evidence: bool = False
    """Whether another process will review this one's checks."""


settings = _Settings()
_adapters: dict[type, Callable[[Any], object]] = {}


@dataclasses.dataclass(frozen=True)
class Result:
    """The outcome of a check. It is true only if the verdict is `conforms`."""

    verdict: str
    """`conforms`, `violation`, `undecided` or `error`."""
    text: str = ""
    """The explanation, with the command that replays the check. Empty for `conforms`."""
    report: Mapping[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    """The JSON report."""
    saved: str | None = None
    """The file in which the dump of a failing object was saved."""

    def __bool__(self) -> bool:
        return self.verdict == "conforms"


class ConformanceError(AssertionError):
    """A state was not shown to conform."""

    __module__ = "embee"

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        return self.result.text


class EmbeeWarning(UserWarning):
    """Something that `embee check` would print as a warning."""

    __module__ = "embee"


class Spec:
    """An Alloy specification, with the options of `embee check`.

    It holds only paths and options, so it can be pickled. Each process reads the files when it
    first uses them. A check that takes longer than `timeout` seconds fails. With `strict`, the
    session fails if a signature was empty in every check, or a fact was never tested.
    """

    def __init__(
        self,
        path: Path,
        *,
        mapping: Path | None = None,
        preds: Sequence[str] = (),
        asserts: Sequence[str] = (),
        timeout: float | None = _TIMEOUT,
        strict: bool = False,
    ) -> None:
        self.path = os.path.abspath(path)
        self.mapping = None if mapping is None else os.path.abspath(mapping)
        self.preds = _names(preds)
        options = {"mapping": self.mapping, "preds": self.preds, "asserts": _names(asserts)}
        request = {"op": "load", "spec": self.path, "timeout": timeout, **options}
        self._load = json.dumps({**request, "strict": strict or settings.strict})
        self._patience = None if timeout is None else timeout * _GRACE_FACTOR + _GRACE_SECONDS

    def __repr__(self) -> str:
        return f"embee.Spec({self.path!r})"

    def check(self, path: Path) -> Result:
        """Checks a file or a folder of dumps."""
        options = {"path": os.path.abspath(path), "report": True}
        _warn(client.load(self._load, self._patience))
        reply = client.check(self._load, lambda: options, (), self._patience)
        _warn(reply)
        return _result(reply)


def _names(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _result(reply: Mapping[str, Any]) -> Result:
    verdict = reply.get("verdict", "error")
    return Result(verdict, reply.get("text", ""), reply.get("report", {}), reply.get("saved"))


_warned: set[str] = set()
_OWN_PACKAGES = (__package__, f"{__package__}._agent")


def _warn(reply: Mapping[str, Any]) -> None:
    """Shows each of a reply's warnings once, at the line of the program that led here."""
    for text in reply.get("warnings", ()):
        if text in _warned:
            continue
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") in _OWN_PACKAGES:
            frame, level = frame.f_back, level + 1
        # If warnings are errors this raises, and then does so at every check.
        warnings.warn(EmbeeWarning(text), stacklevel=level)
        _warned.add(text)


class Dump(NamedTuple):
    """A line for the server: a whole dump, or a change."""

    text: str
    receipt: Receipt = Receipt()


class Checker:
    """A specification in use in this process."""

    def __init__(self, load: str, patience: float | None) -> None:
        self._load, self._patience = load, patience
        reply = client.load(load, patience)
        _warn(reply)
        self.path: str = json.loads(load)["spec"]
        self.contracts: list[str] = reply["capture"]["contracts"]
        self.hints = Hints(reply["capture"])
        accelerator.load(reply.get("accelerator"))
        self.walker = Walker(self.hints)
        self.walker.use_adapters(_adapters)
        client.on_loss.append(self.walker.bases.lose)
        self._takes_changes: bool = reply.get("changes", False)
        if self._takes_changes and not settings.keeps_evidence:
            self.walker.send_changes()
        self.is_review_due = False
        # The checks after which the review changed. Repeating them elsewhere gives the same review.
        self.evidence: list[Sequence[str]] = []
        self._last_review: tuple[str, str] | None = None

    def check(self, dumps: Sequence[Dump]) -> dict[str, Any]:
        """The server's reply for a state, or for a call's two."""

        def options() -> dict[str, object]:
            forgotten = self.walker.bases.forgotten()
            return {"dumps": len(dumps), **({"forget": forgotten} if forgotten else {})}

        texts = [dump.text for dump in dumps]
        reply = client.check(self._load, options, texts, self._patience)
        for dump in dumps:
            dump.receipt.confirm()
        self.is_review_due = True
        if settings.keeps_evidence and self._last_review != ("conforms", ""):
            result = self.review() or Result("error")
            review = (result.verdict, re.sub(r"\b\d+\b", "", result.text))
            if review != self._last_review:
                self._last_review = review
                self.evidence.append(texts)
            # Evidence must stand alone, so changes wait until no more of it is needed.
            if self._takes_changes and review == ("conforms", ""):
                self.walker.send_changes()
        return reply

    def require(self, *dumps: Dump) -> None:
        """Raises `ConformanceError` unless a state, or a call's two, conforms."""
        __tracebackhide__ = True
        reply = self.check(dumps)
        if not (result := _result(reply)):
            raise ConformanceError(result)
        _warn(reply)

    def review(self) -> Result | None:
        """The verdict on all the checks so far, taken together."""
        reply = client.review(self._load, self._patience)
        return None if reply is None else _result(reply)


_checkers: dict[tuple[str, float | None], Checker] = {}


def _checker(load: str, patience: float | None) -> Checker:
    key = (load, patience)
    return _checkers[key] if key in _checkers else _checkers.setdefault(key, Checker(*key))


def checkers() -> list[Checker]:
    """All that this process has used."""
    return list(_checkers.values())


def _after_fork() -> None:
    for checker in checkers():
        checker.walker.after_fork()


os.register_at_fork(after_in_child=_after_fork)


def hand_over_evidence() -> list[Any]:
    """What another process needs in order to review this one's checks, as plain data."""
    for checker in checkers():
        checker.is_review_due = False
    return [(*key, checker.evidence) for key, checker in _checkers.items() if checker.evidence]


def replay(evidence: list[Any]) -> None:
    """Repeats another process's checks for the review. That process has reported their verdicts."""
    for load, patience, checks in evidence:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", EmbeeWarning)
            checker = _checker(load, patience)
        for texts in checks:
            checker.check([Dump(text) for text in texts])


def as_spec(spec: Spec | Path) -> Spec:
    """A path stands for the specification there, with no options."""
    return spec if isinstance(spec, Spec) else Spec(spec)


def checker_of(spec: Spec | Path) -> Checker:
    """The one checker of all equal specifications."""
    spec = as_spec(spec)
    return _checker(spec._load, spec._patience)


def adapt(cls: type[_T], adapter: Callable[[_T], object] | None) -> None:
    """From now on, reads each instance of a class or a subclass as what `adapter` returns for it.

    A list, set or dict becomes the instance's content, and the string keys of a dict its fields.
    Anything else replaces the instance. With None, the class is read as usual again.
    """
    if adapter is None:
        _adapters.pop(cls, None)
    else:
        _adapters[cls] = adapter
    for checker in checkers():
        checker.walker.use_adapters(_adapters)


def assert_conforms(spec: Spec | Path, obj: object, /, **others: object) -> None:
    """Fails unless all that is reachable from `obj`, and from any further roots, conforms."""
    __tracebackhide__ = True
    checker = checker_of(spec)
    with checker.walker.exclusive():
        walk = checker.walker.walk({"this": obj, **others})
    checker.require(Dump(walk.line(), walk.receipt))
