"""Checks objects as their methods run, by wrapping those methods.

A method with a contract is checked from its entry and exit states. Any other is checked at its
exit, and under `Class.*` only if no other watched method of the class is running around it.
"""

import contextlib
import contextvars
import dataclasses
import functools
import inspect
import itertools
import threading
import types
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from . import _places
from ._agent import classes, names
from ._places import Place
from ._server import EmbeeError
from ._spec import ConformanceError, Path, Spec, as_spec, checker_of

_Class = TypeVar("_Class", bound=type)

_ABSENT = object()
_call_numbers = itertools.count(1)


@dataclasses.dataclass
class _Rule:
    """Why a method is watched."""

    outermost_only: bool = True
    # The `at` of each contract on it.
    contracts: list[str] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class _Call:
    # The watch and the class. A task that a call starts inherits this, and may outlive the call.
    group: tuple[int, int] | None
    result: object = None


_open_calls: contextvars.ContextVar[tuple[_Call, ...]] = contextvars.ContextVar("embee", default=())


class Watch:
    """Methods that are being watched. As a context manager, it stops at the end of its block."""

    def __init__(self, spec: Spec, rules: dict[Place, _Rule]) -> None:
        self.checks = 0
        """How many calls were checked."""
        self._spec = spec
        self._failure: Exception | None = None
        self._originals = {place: vars(place.owner).get(place.name, _ABSENT) for place in rules}
        members = {place: inspect.getattr_static(*place) for place in rules}
        for place, rule in rules.items():
            setattr(*place, self._wrap_member(members[place], place, rule))

    def __enter__(self) -> "Watch":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: types.TracebackType | None,
    ) -> None:
        __tracebackhide__ = True
        if kind is not None:
            self._failure = None
        self.stop()

    def stop(self) -> None:
        """Puts the methods back, and raises the first failure, in case the program caught it."""
        __tracebackhide__ = True
        while self._originals:
            place, original = self._originals.popitem()
            if original is _ABSENT:
                delattr(*place)
            else:
                setattr(*place, original)
        if failure := self._take_failure():
            raise failure

    def _take_failure(self) -> Exception | None:
        failure, self._failure = self._failure, None
        return failure

    def _wrap_member(self, member: Any, place: Place, rule: _Rule) -> object:
        if isinstance(member, property) and member.fset:
            return member.setter(self._wrap(member.fset, place, rule, has_receiver=True))
        if isinstance(member, staticmethod | classmethod):
            return type(member)(self._wrap(member.__func__, place, rule, has_receiver=False))
        return self._wrap(member, place, rule, has_receiver=isinstance(place.owner, type))

    def _wrap(
        self, function: Callable[..., Any], place: Place, rule: _Rule, has_receiver: bool
    ) -> Callable[..., Any]:
        signature = inspect.signature(function)

        def roots_of(args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, object] | None:
            try:
                bound = signature.bind(*args, **kwargs)
            except TypeError:
                return None
            bound.apply_defaults()
            roots = {names.root_name(name): value for name, value in bound.arguments.items()}
            if has_receiver and args:
                return {"this": args[0], **dict(list(roots.items())[1:])}
            return roots

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            with self._checking(place, rule, roots_of(args, kwargs)) as call:
                call.result = function(*args, **kwargs)
            return call.result

        @functools.wraps(function)
        async def async_wrapper(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            with self._checking(place, rule, roots_of(args, kwargs)) as call:
                call.result = await function(*args, **kwargs)
            return call.result

        return async_wrapper if inspect.iscoroutinefunction(function) else wrapper

    @contextlib.contextmanager
    def _checking(
        self, place: Place, rule: _Rule, roots: dict[str, object] | None
    ) -> Iterator[_Call]:
        __tracebackhide__ = True
        outer, call = _open_calls.get(), _Call((id(self), id(place.owner)))
        is_nested = any(other.group == call.group for other in outer)
        if roots is None or (
            rule.outermost_only and (is_nested or _is_overridden(place, roots.get("this")))
        ):
            finish = None
        else:
            finish = self._begin(place, rule, roots)
        token = _open_calls.set((*outer, call))
        try:
            yield call
        except (ConformanceError, EmbeeError):
            raise
        except Exception as error:
            if finish and place.name != "__init__":
                finish("throw", {"exception": error})
            raise
        else:
            if finish:
                finish("exit", {"result": call.result})
        finally:
            call.group = None
            with contextlib.suppress(ValueError):
                # An abandoned coroutine is closed in some other context.
                _open_calls.reset(token)

    def _begin(
        self, place: Place, rule: _Rule, roots: dict[str, object]
    ) -> Callable[[str, dict[str, object]], None]:
        """Takes the entry states, and gives what checks the call at its end."""
        checker = checker_of(self._spec)
        header = {
            "at": f"{place.owner.__name__}.{place.name}",
            "thread": threading.current_thread().name,
            "params": [name for name in roots if name != "this"],
        }
        calls = [{**header, "break": at, "call": next(_call_numbers)} for at in rule.contracts]
        entries = [checker.dump({**call, "event": "entry"}, roots) for call in calls]

        def finish(event: str, outcome: dict[str, object]) -> None:
            __tracebackhide__ = True
            self.checks += 1
            found = {**roots, **outcome}
            try:
                for call, entry in zip(calls, entries, strict=True):
                    checker.require(entry, checker.dump({**call, "event": event}, found))
                if not calls:
                    checker.require(checker.dump({**header, "event": event}, found))
            except (ConformanceError, EmbeeError) as failure:
                self._failure = self._failure or failure
                raise

        return finish


def _is_overridden(place: Place, receiver: object) -> bool:
    """Whether a method was reached through `super()`, in the middle of a subclass's method."""
    owners = (base for base in classes.mro(type(receiver)) if place.name in classes.members(base))
    return next(owners, place.owner) is not place.owner


def _rules(spec: Spec, targets: tuple[type | str, ...]) -> dict[Place, _Rule]:
    rules: dict[Place, _Rule] = {}
    for target in targets:
        is_class = isinstance(target, type)
        places = (
            _places.public_methods(target) if isinstance(target, type) else _places.resolve(target)
        )
        for place in places:
            rules.setdefault(place, _Rule()).outermost_only &= is_class or str(target).endswith("*")
    given = [target for target in targets if isinstance(target, type)]
    for at in checker_of(spec).contracts:
        named = [(cls, method) for cls in given if (method := _places.names_method(at, cls))]
        places = [place for cls, method in named for place in _places.places_in(cls, method)]
        if named and not places:
            raise EmbeeError(f"the contract at `{at}` names no method of that class")
        # Classes alone choose their own contracts; with a name, or nothing, all are wanted.
        for place in places or (
            _places.resolve(at) if len(given) != len(targets) or not given else ()
        ):
            rule = rules.setdefault(place, _Rule())
            rule.outermost_only &= at.endswith("*")
            rule.contracts.append(at)
    if not rules:
        raise EmbeeError("there is nothing to watch: give a class or a method, or bind a contract")
    return rules


def watch(spec: Spec | Path, *targets: type | str) -> Watch:
    """Checks calls from now on: those of the targets, and those that have a contract.

    A target is a class, or a name as `embee run --break` takes it: `Cart.add`, `shop.Cart.*`.
    """
    spec = as_spec(spec)
    return Watch(spec, _rules(spec, targets))


def checked(spec: Spec | Path) -> Callable[[_Class], _Class]:
    """A class decorator: checks each outermost call of a public method, and each contract.

    Like `assert`, it does nothing under `python -O`.
    """

    def decorate(cls: _Class) -> _Class:
        if __debug__:
            watch(spec, cls)
        return cls

    return decorate
