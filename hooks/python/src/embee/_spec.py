"""Specifications, and checks of objects and of dumps against them."""

import dataclasses
import functools
import json
import os
import threading
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ._agent.walker import Walker
from ._server import client

Path = str | os.PathLike[str]

_TIMEOUT = float(os.environ.get("EMBEE_TIMEOUT") or 60)
# The server's own time limit does not cover starting, reading and explaining.
_GRACE_FACTOR = 2
_GRACE_SECONDS = 2

_walking = threading.RLock()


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


class Spec:
    """An Alloy specification, with the options of `embee check`.

    It holds only paths and options, so it can be pickled. Each process reads the files when it
    first uses them. A check that takes longer than `timeout` seconds fails.
    """

    def __init__(
        self,
        path: Path,
        *,
        mapping: Path | None = None,
        preds: Sequence[str] = (),
        asserts: Sequence[str] = (),
        timeout: float | None = _TIMEOUT,
    ) -> None:
        self.path = os.path.abspath(path)
        self.mapping = None if mapping is None else os.path.abspath(mapping)
        self.preds = _names(preds)
        options = {"mapping": self.mapping, "preds": self.preds, "asserts": _names(asserts)}
        self._load = json.dumps({"op": "load", "spec": self.path, "timeout": timeout, **options})
        self._patience = None if timeout is None else timeout * _GRACE_FACTOR + _GRACE_SECONDS

    def __repr__(self) -> str:
        return f"embee.Spec({self.path!r})"

    def check(self, path: Path) -> Result:
        """Checks a file or a folder of dumps."""
        options = {"path": os.path.abspath(path), "report": True}
        return _result(client.check(self._load, options, (), self._patience))


def _names(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _result(reply: Mapping[str, Any]) -> Result:
    verdict = reply.get("verdict", "error")
    return Result(verdict, reply.get("text", ""), reply.get("report", {}), reply.get("saved"))


class Checker:
    """A specification in use in this process."""

    def __init__(self, load: str, patience: float | None) -> None:
        self._load, self._patience = load, patience
        reply = client.load(load, patience)
        for warning in reply["warnings"]:
            warnings.warn(warning, stacklevel=4)
        self.contracts: list[str] = reply["capture"]["contracts"]
        self._walker = Walker(statics=reply["capture"]["statics"])

    def dump(self, header: Mapping[str, object], roots: Mapping[str, object]) -> str:
        """The present state of some objects."""
        with _walking:
            return f"{json.dumps({'embee': 1, **header})[:-1]},{self._walker.walk(roots)}}}"

    def require(self, *dumps: str) -> None:
        """Raises `ConformanceError` unless a state, or a call's two, conforms."""
        __tracebackhide__ = True
        result = _result(client.check(self._load, {"dumps": len(dumps)}, dumps, self._patience))
        if not result:
            raise ConformanceError(result)


_checker = functools.cache(Checker)


def as_spec(spec: Spec | Path) -> Spec:
    """A path stands for the specification there, with no options."""
    return spec if isinstance(spec, Spec) else Spec(spec)


def checker_of(spec: Spec | Path) -> Checker:
    """The one checker of all equal specifications."""
    spec = as_spec(spec)
    return _checker(spec._load, spec._patience)


def assert_conforms(spec: Spec | Path, obj: object, /, **others: object) -> None:
    """Fails unless all that is reachable from `obj`, and from any further roots, conforms."""
    __tracebackhide__ = True
    checker = checker_of(spec)
    checker.require(checker.dump({}, {"this": obj, **others}))
