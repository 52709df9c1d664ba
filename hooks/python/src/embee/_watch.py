"""Checks objects as their methods run.

The capture agent's own watcher decides which states to take, so that a name means here what it
means to `embee run`. This module checks its dumps at once, and makes the call fail.
"""

import contextlib
import dataclasses
import gc
import itertools
import json
import os
import random
import threading
import types
import warnings
from collections.abc import Callable, Mapping
from typing import TypeVar

from . import _places, _session
from ._agent import account, classes, collector, interpreter, natives
from ._agent.calls import Call, Point
from ._agent.headers import Header
from ._agent.places import Place
from ._agent.runners import Tests
from ._agent.walker import Walker
from ._agent.walks import Walk
from ._agent.watcher import Watcher
from ._older import OlderInstances
from ._server import EmbeeError
from ._spec import ConformanceError, Dump, EmbeeWarning, Path, Spec, as_spec, checker_of

_Class = TypeVar("_Class", bound=type)
_Dump = tuple[Header, Dump]

_call_numbers = itertools.count(1)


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
    """The watcher's output. It keeps the dumps until the recorder has let go of its lock."""

    def __init__(
        self,
        check_freed: Callable[[Dump], None],
        fail: Callable[[Exception], None],
        waiting: list[_Dump],
    ) -> None:
        self._check_freed, self._fail = check_freed, fail
        # The dumps that were taken inside the collector. All threads share this list.
        self._waiting = waiting
        self._dumps: list[_Dump] = []
        self._is_collecting = False

    def collect(self, step: Callable[[], None]) -> list[_Dump]:
        """The dumps that one step of the recorder gives, and any that have been waiting."""
        outer, self._is_collecting = self._is_collecting, True
        try:
            step()
        finally:
            self._is_collecting = outer
            dumps, self._dumps = self._dumps, []
        while self._waiting and not collector.is_running_here():
            with contextlib.suppress(IndexError):
                dumps.append(self._waiting.pop())
        return dumps

    def check_freed(self, dumps: list[Dump]) -> None:
        """Checks the dumps of instances that were freed, which no call can be failed for."""
        for dump in dumps:
            self._check_freed(dump)

    def count_hit(self, point: Point) -> str:
        """Only the dumps of a call under contract have numbers, by which they pair up."""
        if point.when != "call":
            return ""
        return f',"break":{json.dumps(point.text)},"call":{next(_call_numbers)}'

    def more_roots(self) -> Mapping[str, object]:
        return {}

    def send(self, _point: Point, header: Header, walk: Callable[[], Walk]) -> None:
        taken = walk()
        dump = Dump(taken.line(header.text()), taken.receipt)
        # The collector may have interrupted an exchange with the server.
        must_wait = collector.is_running_here() and header.event == "end" and not taken.is_kept
        (self._waiting if must_wait else self._dumps).append((header, dump))

    def after_freeing(self) -> None:
        if not self._is_collecting:
            self.check_freed([dump for _, dump in self.collect(lambda: None)])

    def skip(self, _point: Point) -> None:
        pass

    def escape(self, reason: str) -> None:
        self._fail(EmbeeError(f"watched code may have run unseen: {reason}"))


class _Checking(Watcher):
    """A watcher that has each call's dumps checked before the call returns."""

    def __init__(
        self,
        points: list[Point],
        walker: Walker,
        outbox: _Outbox,
        check: Callable[[list[_Dump], Mapping[str, Dump]], None],
    ) -> None:
        super().__init__(points, walker, outbox, Tests(is_first_process=False, redact=False))
        self._outbox, self._check = outbox, check
        # For each call that has contracts, the dumps of its entry by their numbers.
        self._entries: dict[Call, dict[str, Dump]] = {}

    def begin(self, frame: types.FrameType, call: Call) -> None:
        dumps = self._outbox.collect(lambda: self.recorder.enter(frame, call))
        if entries := {header.numbers: dump for header, dump in dumps if header.numbers}:
            self._entries[call] = entries
        self._outbox.check_freed([dump for header, dump in dumps if not header.numbers])

    def end(self, call: Call, event: str | None, outcome: object) -> None:
        __tracebackhide__ = True
        error = outcome if event == "throw" and isinstance(outcome, BaseException) else None
        is_constructor = str(call.origin.members["at"]).endswith(".__init__")
        if isinstance(error, GeneratorExit) or (error is not None and is_constructor):
            call.exits.clear()
        elif isinstance(error, ConformanceError | EmbeeError) or not isinstance(
            error, Exception | None
        ):
            event = None
        entries = self._entries.pop(call, {})
        dumps = self._outbox.collect(lambda: self.recorder.leave(call, event, outcome))
        try:
            self._check(dumps, entries)
        except (ConformanceError, EmbeeError) as failure:
            failure.__context__ = failure.__context__ or error
            raise


class Watch:
    """Methods that are being watched. As a context manager, it stops at the end of its block."""

    def __init__(self, spec: Spec, targets: tuple[type | str, ...], is_lasting: bool) -> None:
        self.checks = 0
        """How many calls were checked."""
        self._checker = checker_of(spec)
        self._is_lasting = is_lasting
        self._is_stopped = False
        self._failure: Exception | None = None
        self._older: list[OlderInstances] = []
        self._outbox = _Outbox(self._check_freed_instance, self._fail, [])
        self._points = _points(targets, self._checker.contracts)
        walker = self._checker.walker
        self._watcher = _Checking(list(self._points), walker, self._outbox, self._check)
        named = [cls for found in self._points.values() for cls in found]
        interpreter.add(self._watcher, [sub for cls in named for sub in classes.family(cls)])
        _session.open_watches.append(self)
        try:
            for point, found in () if is_lasting else self._points.items():
                self._adopt(point, [sub for cls in found for sub in classes.family(cls)])
        except BaseException:
            self._abandon()
            raise

    def _adopt(self, point: Point, family: list[type]) -> None:
        """Notes the instances that are older than the watch, so that a change gets a last look.

        Such an instance may have no watched call at all: `add = pile.append` goes past them.
        """
        kinds, walker = set(map(id, family)), self._checker.walker
        referrers = gc.get_referrers(*family) if family and point.is_class else []
        older = [value for value in referrers if id(type(value)) in kinds]
        del referrers
        # In the order of their making, each node of a chain could be walked with all those before.
        random.Random(0).shuffle(older)
        with walker.exclusive():
            self._older.append(digest := OlderInstances(older, family, self._checker.hints))
            for cls in {id(type(value)): type(value) for value in older}.values():
                self._watcher.recorder.looks.follow(point, cls)
            for value in older:
                if point.instances.find(id(value)) is None:
                    instance = point.instances.note(value)
                    instance.digest, instance.is_uncalled = digest, True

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
        found = Account()
        for point, named in self._points.items():
            hit, unwatchable = account.methods_of(point, named)
            for method, count in (hit if hit or point.is_class else {point.place.name: 0}).items():
                found.hit[method] = max(found.hit.get(method, 0), count)
            found.unwatchable |= unwatchable
            found.skipped += point.skipped
        return found

    def stop(self) -> None:
        """Takes a last look at the live instances, and stops watching.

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
        interpreter.remove(self._watcher)
        self._watcher.recorder.stop()
        self._checker.walker.drop_shadows()

    def _look_at_instances(self) -> None:
        interpreter.verify()
        if self._is_stopped or self._failure:
            return
        look = self._watcher.recorder.looks.at_live_instances
        try:
            with contextlib.ExitStack() as stack:
                for older in self._older:
                    stack.enter_context(older.at_rest())
                dumps = self._outbox.collect(lambda: look("when the watch ended"))
            for _, dump in dumps:
                self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            self._failure = failure

    def _take_failure(self) -> Exception | None:
        failure, self._failure = self._failure, None
        return failure

    def _fail(self, failure: Exception) -> None:
        self._failure = self._failure or failure

    def _check_freed_instance(self, dump: Dump) -> None:
        """A finaliser cannot raise, so the failure waits for the end of the test or the watch."""
        try:
            self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            self._fail(failure.with_traceback(None))
            if self._is_lasting:
                warnings.warn(EmbeeWarning(str(failure)), stacklevel=1)

    def _check(self, dumps: list[_Dump], entries: Mapping[str, Dump]) -> None:
        __tracebackhide__ = True
        exits = [header for header, _ in dumps if header.event != "end"]
        self.checks += bool(exits)
        # A contract's check includes the facts.
        has_contract = any(header.numbers for header in exits)
        try:
            for header, dump in dumps:
                if header.numbers:
                    self._checker.require(entries[header.numbers], dump)
                elif header.event == "end" or not has_contract:
                    self._checker.require(dump)
        except (ConformanceError, EmbeeError) as failure:
            # A decorated class has no block at whose end this could be raised again.
            if not self._is_lasting:
                self._fail(failure)
            raise


def _points(targets: tuple[type | str, ...], contracts: list[str]) -> dict[Point, list[type]]:
    """The breakpoints for some targets and their contracts, each `Class.*` with its classes."""
    points: dict[Point, list[type]] = {}

    def add(text: str, place: Place, named: list[type]) -> None:
        if named and not any(map(natives.can_forward, named)):
            raise EmbeeError(f"cannot watch `{classes.full_name(named[0])}`: it is written in C")
        points[Point(len(points), text, place)] = named

    given = [target for target in targets if isinstance(target, type)]
    for at in contracts:
        places = [place for cls in given if (place := _places.of_contract(at, cls))]
        for place in places:
            add(at, place, [])
        # Classes alone choose their own contracts; with a name, or nothing, all are wanted.
        if not places and (len(given) != len(targets) or not given):
            add(at, *_places.resolve(at, "call"))
    for target in targets:
        if isinstance(target, type):
            add(f"{target.__name__}.*", _places.of_class(target), [target])
        else:
            add(target, *_places.resolve(target, "exit"))
    if not points:
        raise EmbeeError("there is nothing to watch: give a class or a method, or bind a contract")
    return points


def _after_fork() -> None:
    for one in _session.open_watches:
        one._watcher.recorder.open.after_fork()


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
