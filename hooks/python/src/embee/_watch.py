"""Checks objects as their methods run.

The capture agent's recorder decides which states to take, so that a name means here what it means
to `embee run`. This module feeds it from wrappers, and checks its dumps at once.
"""

import dataclasses
import itertools
import json
import os
import threading
import types
import warnings
import weakref
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import _places, _session
from ._agent import classes, methods
from ._agent.calls import Call, Header, Point, Site
from ._agent.recorder import Recorder
from ._agent.walks import Walk
from ._places import Place
from ._server import EmbeeError
from ._spec import ConformanceError, Dump, EmbeeWarning, Path, Spec, as_spec, checker_of
from ._wrapping import Roots, Wrappers, is_wrappable

_Class = TypeVar("_Class", bound=type)
_Dump = tuple[Header, Dump]

_call_numbers = itertools.count(1)
_recorders: weakref.WeakSet[Recorder] = weakref.WeakSet()


@dataclasses.dataclass
class Account:
    """What a watch stood for."""

    hit: dict[str, int] = dataclasses.field(default_factory=dict)
    """How often each watched method was called, with 0 for one that never was."""
    unwatchable: dict[str, str] = dataclasses.field(default_factory=dict)
    """The methods that cannot be watched, each with the reason."""
    skipped: int = 0
    """How many calls were not checked, because another thread was using the same objects."""


class _Outbox(threading.local):
    """The recorder's output. It keeps the dumps until the recorder has let go of its lock."""

    def __init__(self, check_alone: Callable[[Dump], None]) -> None:
        self._check_alone = check_alone
        self._dumps: list[_Dump] | None = None

    def collect(self, step: Callable[[], None]) -> list[_Dump]:
        """The dumps that one step of the recorder gives."""
        outer, dumps = self._dumps, list[_Dump]()
        self._dumps = dumps
        try:
            step()
        finally:
            self._dumps = outer
        return dumps

    def count_hit(self, point: Point) -> Header:
        return {"break": point.text, "call": next(_call_numbers)} if point.when == "call" else {}

    def more_roots(self) -> Mapping[str, object]:
        return {}

    def send(self, _point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        taken = walk()
        dump = Dump(taken.line(json.dumps(header)), taken.receipt)
        if self._dumps is None:
            self._check_alone(dump)
        else:
            self._dumps.append((header, dump))

    def skip(self, _point: Point) -> None:
        pass


class Watch:
    """Methods that are being watched. As a context manager, it stops at the end of its block."""

    def __init__(self, spec: Spec, targets: tuple[type | str, ...], is_lasting: bool) -> None:
        self.checks = 0
        """How many calls were checked."""
        self._checker = checker_of(spec)
        self._is_lasting = is_lasting
        self._is_stopped = False
        self._failure: Exception | None = None
        self._outbox = _Outbox(self._check_freed_instance)
        self._recorder = Recorder(self._checker.walker, self._outbox)
        _recorders.add(self._recorder)
        self._wrappers = Wrappers(lambda *call: _Checking(self, *call))
        self._points = _points(targets, self._checker.contracts)
        try:
            for point, places in self._points.items():
                for place in places:
                    self._wrappers.add(point, place, is_being_defined=is_lasting)
        except BaseException:
            self._wrappers.remove()
            raise
        _session.open_watches.append(self)

    def __enter__(self) -> "Watch":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: types.TracebackType | None,
    ) -> None:
        __tracebackhide__ = True
        if kind is None:
            self.stop()
        else:
            self._abandon()

    @property
    def account(self) -> Account:
        """The methods that were called so far, those that were not, and those it cannot see."""
        account = Account()
        for point, method, _, _ in self._wrappers.watched():
            account.hit[method] = max(account.hit.get(method, 0), point.calls[method])
        for point, places in self._points.items():
            account.skipped += point.skipped
            if point.is_class:
                _, unwatchable = methods.survey([place.owner for place in places])
                account.unwatchable |= unwatchable | _unwrappable(places)
        return account

    def stop(self) -> None:
        """Takes a last look at the live instances, and puts the methods back.

        It raises the first failure, in case the program caught it.
        """
        __tracebackhide__ = True
        try:
            self._look_at_instances()
        finally:
            failure = self._take_failure()
            self._abandon()
        if failure:
            raise failure

    def _abandon(self) -> None:
        """Stops, with no last look and no failure: the block has raised one of its own."""
        if not self._is_stopped:
            _session.open_watches.remove(self)
        self._is_stopped, self._failure = True, None
        self._recorder.stop()
        self._wrappers.remove()
        self._checker.walker.drop_shadows()

    def _look_at_instances(self) -> None:
        if self._is_stopped or self._failure:
            return
        look = self._recorder.look_at_live_instances
        try:
            for _, dump in self._outbox.collect(lambda: look("when the watch ended")):
                self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            self._failure = failure

    def _take_failure(self) -> Exception | None:
        failure, self._failure = self._failure, None
        return failure

    def _check_freed_instance(self, dump: Dump) -> None:
        """A finaliser cannot raise, so the failure waits for the end of the test or the watch."""
        try:
            self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            self._failure = self._failure or failure.with_traceback(None)
            if self._is_lasting:
                warnings.warn(EmbeeWarning(str(failure)), stacklevel=1)

    def _check(self, dumps: list[_Dump], entries: Mapping[object, Dump]) -> None:
        __tracebackhide__ = True
        exits = [header for header, _ in dumps if header["event"] != "end"]
        self.checks += bool(exits)
        # A contract's check includes the facts.
        has_contract = any("call" in header for header in exits)
        try:
            for header, dump in dumps:
                if "call" in header:
                    self._checker.require(entries[header["call"]], dump)
                elif header["event"] == "end" or not has_contract:
                    self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            # A decorated class has no block at whose end this could be raised again.
            if not self._is_lasting:
                self._failure = self._failure or failure
            raise


class _Checking:
    """One call of a wrapper."""

    def __init__(
        self,
        watch: Watch,
        frame: types.FrameType,
        at: str,
        sites: list[Site],
        first: object,
        bind: Callable[[], Roots | None],
    ) -> None:
        self.result: object = None
        self._watch = watch
        self._entries: dict[object, Dump] = {}
        self._call: Call | None = None
        if watch._is_stopped or watch._checker.walker.is_busy_here:
            return
        if watch._recorder.note_if_nested(frame, sites, first) or (roots := bind()) is None:
            return
        header: Header = {
            "at": at,
            "thread": threading.current_thread().name,
            "params": [name for name in roots if name != "this"],
        }
        self._call = Call(frame, list(sites), roots, header)
        self._is_constructor = at.endswith(".__init__")

    def __enter__(self) -> "_Checking":
        __tracebackhide__ = True
        watch, call = self._watch, self._call
        if call is None or (frame := call.frame) is None:
            return self
        if "this" in call.roots and not watch._recorder.open.here():
            with watch._checker.walker.exclusive():
                watch._wrappers.refresh(type(call.roots["this"]))
        try:
            dumps = watch._outbox.collect(lambda: watch._recorder.enter(frame, call))
            self._entries = {header["call"]: dump for header, dump in dumps if "call" in header}
            watch._check([dump for dump in dumps if "call" not in dump[0]], {})
        except BaseException:
            watch._recorder.leave(call, None)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        __tracebackhide__ = True
        watch, call = self._watch, self._call
        if call is None:
            return
        event: str | None = "exit" if error is None else "throw"
        if isinstance(error, GeneratorExit) or (error is not None and self._is_constructor):
            call.exits.clear()
        elif isinstance(error, ConformanceError | EmbeeError) or not isinstance(
            error, Exception | None
        ):
            event = None
        if watch._is_stopped or watch._checker.walker.is_busy_here:
            event = None
        outcome = self.result if error is None else error
        dumps = watch._outbox.collect(lambda: watch._recorder.leave(call, event, outcome))
        watch._check(dumps, self._entries)


def _unwrappable(places: list[Place]) -> dict[str, str]:
    return {
        methods.label(owner, name): "hidden by a decorator that is no function"
        for place in places
        for cls in classes.family(place.owner)
        for name, (owner, member) in classes.visible_members(cls).items()
        if methods.is_public(name) and methods.functions_behind(member, name)
        if not is_wrappable(member)
    }


def _resolve(text: str) -> list[Place]:
    if places := _places.resolve(text):
        return places
    raise EmbeeError(f"cannot watch `{text}`: no loaded module defines it")


def _points(targets: tuple[type | str, ...], contracts: list[str]) -> dict[Point, list[Place]]:
    """The breakpoints for some targets and for the contracts that go with them."""
    points: dict[Point, list[Place]] = {}

    def add(text: str, when: str, places: list[Place]) -> None:
        points[Point(len(points), text, text.endswith("*"), when)] = places

    given = [target for target in targets if isinstance(target, type)]
    for at in contracts:
        named = [place for cls in given if (place := _places.within(at, cls))]
        if named and not any(map(_places.exists, named)):
            raise EmbeeError(f"the contract at `{at}` names no method of that class")
        # Classes alone choose their own contracts; with a name, or nothing, all are wanted.
        if named or len(given) != len(targets) or not given:
            add(at, "call", named or _resolve(at))
    for target in targets:
        if isinstance(target, type):
            add(f"{target.__name__}.*", "exit", [Place(target, "*")])
        else:
            add(target, "exit", _resolve(target))
    if not points:
        raise EmbeeError("there is nothing to watch: give a class or a method, or bind a contract")
    return points


def _after_fork() -> None:
    for recorder in _recorders:
        recorder.open.after_fork()


os.register_at_fork(after_in_child=_after_fork)


def watch(spec: Spec | Path, *targets: type | str) -> Watch:
    """Checks calls from now on: those of the targets, and those that have a contract.

    A target is a class, or a name as `embee run --break` takes it: `Cart.add`, `shop.Cart.*`.
    """
    return Watch(as_spec(spec), targets, is_lasting=False)


def checked(spec: Spec | Path) -> Callable[[_Class], _Class]:
    """A class decorator: checks each outermost call of a public method, and each contract.

    Like `assert`, it does nothing under `python -O`.
    """

    def decorate(cls: _Class) -> _Class:
        if __debug__:
            Watch(as_spec(spec), (cls,), is_lasting=True)
        return cls

    return decorate
