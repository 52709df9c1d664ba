"""Puts wrappers around the watched functions, and takes them away again.

A class is wrapped together with its subclasses, those defined later included. An inherited method
gets its wrapper in the class that inherits it, so that other users of the base are left alone.
"""

import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, Protocol

from ._agent import classes, methods, names
from ._agent.calls import Point, Role, Site
from ._places import Place
from ._server import EmbeeError

_ABSENT = object()
_DESCRIPTORS = (functools.partialmethod, functools.singledispatchmethod)

Function = Callable[..., Any]
Roots = dict[str, object]


class Checking(Protocol):
    """A call in progress, as a context manager around the function's body."""

    result: object

    def __enter__(self) -> "Checking": ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None: ...


# It gets the wrapper's frame, the function's name, its sites, the first argument, and what gives
# the roots, or None if the arguments do not fit the function.
Begin = Callable[[types.FrameType, str, list[Site], object, Callable[[], Roots | None]], Checking]


class Wrappers:
    """The wrappers of one watch."""

    def __init__(self, begin: Begin) -> None:
        self._begin = begin
        self._rules: list[tuple[Point, type, str]] = []
        # By the `id` of a wrapper, which is held so that the `id` stays its own.
        self._sites: dict[int, tuple[Function, list[Site]]] = {}
        # By the `id` of what was put in a place: that place, its original, and the replacement.
        self._replaced: dict[int, tuple[Place, object, object]] = {}
        # By the `id` of a class, the `id`s of its members when it was last wrapped.
        self._members: dict[int, list[int]] = {}
        self._unfinished: list[type] = []

    def add(self, point: Point, place: Place, is_being_defined: bool = False) -> None:
        """Watches a function, a method, or all the public methods of a class."""
        if not isinstance(place.owner, type):
            self._wrap(place, Site(point, point.text, Role.HIT, is_method=False))
            return
        if not any(root is place.owner for _, root, _ in self._rules):
            self._follow_subclasses(place.owner)
        self._rules.append((point, place.owner, place.name))
        for cls in classes.family(place.owner):
            self._cover(cls, is_being_defined)

    def refresh(self, cls: type) -> None:
        """Wraps the methods that were assigned since a class was last wrapped."""
        pending, self._unfinished = self._unfinished, []
        bases = classes.mro(cls)[-2::-1]
        if any(self._members.get(id(base)) != _member_ids(base) for base in bases):
            pending += bases
        for known in pending:
            self._cover(known, is_being_defined=False)

    def watched(self) -> list[Site]:
        """Each method that is or was watched, once for each breakpoint."""
        found = (site for _, sites in self._sites.values() for site in sites)
        return list(dict.fromkeys(site for site in found if site.role is Role.HIT))

    def remove(self) -> None:
        """Puts back what was there, unless the program has since replaced the wrapper."""
        self._rules.clear()
        while self._replaced:
            _, (place, original, wrapper) = self._replaced.popitem()
            if vars(place.owner).get(place.name) is wrapper:
                _assign(place, original)

    def _follow_subclasses(self, root: type) -> None:
        own = classes.members(root).get("__init_subclass__")

        def on_subclass(cls: type, /, **options: object) -> None:
            if own is not None:
                own.__get__(None, cls)(**options)
            elif classes.extends(cls, root):
                super(root, cls).__init_subclass__(**options)  # type: ignore[arg-type]
            self._cover(cls, is_being_defined=True)

        try:
            self._replace(Place(root, "__init_subclass__"), classmethod(on_subclass))
        except TypeError:
            name = classes.full_name(root)
            raise EmbeeError(f"cannot watch `{name}`: it is written in C") from None

    def _cover(self, cls: type, is_being_defined: bool) -> None:
        rules = [rule for rule in self._rules if classes.extends(cls, rule[1])]
        # `@dataclass` may be about to write `__init__`, and would not if it found a wrapper there.
        spares_init = is_being_defined and "__dataclass_fields__" not in classes.members(cls)
        spares_init = spares_init and _has_annotations(cls)
        for name, (owner, member) in classes.visible_members(cls).items() if rules else ():
            if name == "__init__" and owner is not cls and spares_init:
                continue
            for point, root, wanted in rules:
                role = _role(name, wanted, is_named_class=cls is root)
                is_unbound = isinstance(member, staticmethod | classmethod)
                can_wrap = is_wrappable(member) or (is_unbound and name == wanted)
                if role and can_wrap and not self._covers(member, point):
                    label = point.text if name == wanted else methods.label(owner, name)
                    self._wrap(Place(cls, name), Site(point, label, role, not is_unbound))
        self._members[id(cls)] = _member_ids(cls)
        if is_being_defined:
            self._unfinished.append(cls)

    def _sites_of(self, member: object) -> list[list[Site]]:
        """The sites of each of this watch's wrappers that a member is, or has inside it."""
        inner = member.__func__ if isinstance(member, staticmethod | classmethod) else member
        functions = methods.functions_behind(inner, "")
        return [self._sites[id(found)][1] for found in functions if id(found) in self._sites]

    def _covers(self, member: object, point: Point) -> bool:
        return any(site.point is point for sites in self._sites_of(member) for site in sites)

    def _wrap(self, place: Place, site: Site) -> None:
        own = vars(place.owner).get(place.name, _ABSENT)
        if id(own) in self._replaced and self._replaced[id(own)][0] == place:
            # A property's setter and deleter have one list between them.
            sites = self._sites_of(own)[0]
            if all(known.point is not site.point for known in sites):
                sites.append(site)
            return
        member = classes.inherited(*place) if own is _ABSENT else own
        sites = [site]

        def wrap(function: Function, like: Function | None = None) -> Function:
            at = f"{place.owner.__name__}.{place.name}"
            wrapper = _wrapper(function, like or function, at, sites, self._begin)
            self._sites[id(wrapper)] = (wrapper, sites)
            return wrapper

        replacement: object
        if isinstance(member, property):
            replacement = member.setter(wrap(member.fset)) if member.fset else member
            replacement = replacement.deleter(wrap(member.fdel)) if member.fdel else replacement
        elif isinstance(member, staticmethod | classmethod):
            replacement = type(member)(wrap(member.__func__))
        elif own is _ABSENT or isinstance(member, _DESCRIPTORS):
            like = member if inspect.isfunction(member) else None
            replacement = wrap(_forwarder(place, member, is_inherited=own is _ABSENT), like)
        else:
            replacement = wrap(member)
        self._replace(place, replacement)

    def _replace(self, place: Place, replacement: object) -> None:
        original = vars(place.owner).get(place.name, _ABSENT)
        _assign(place, replacement)
        self._replaced[id(replacement)] = (place, original, replacement)


def is_wrappable(member: object) -> bool:
    """Whether a member of a class is a method or a property that can be changed."""
    is_setter = isinstance(member, property) and bool(member.fset or member.fdel)
    return is_setter or type(member) is types.FunctionType or type(member) in _DESCRIPTORS


def _role(name: str, wanted: str, is_named_class: bool) -> Role | None:
    if wanted == "*" and name in methods.BUILDERS:
        return Role.BUILDER
    if wanted == "*":
        return Role.HIT if methods.is_public(name) else None
    # A subclass's constructor is no override: it has parameters of its own.
    if name == wanted and (is_named_class or name != "__init__"):
        return Role.HIT
    return Role.NEIGHBOUR if methods.is_public(name) and name != "__init__" else None


def _has_annotations(cls: type) -> bool:
    own = classes.members(cls)
    return any(own.get(name) for name in ("__annotations__", "__annotate__", "__annotate_func__"))


def _member_ids(cls: type) -> list[int]:
    return list(map(id, classes.members(cls).values()))


def _assign(place: Place, value: object) -> None:
    # A metaclass has no say: an ORM's would take the wrapper for a new column.
    kind: Any = type if isinstance(place.owner, type) else types.ModuleType
    if value is _ABSENT:
        kind.__delattr__(*place)
    else:
        kind.__setattr__(*place, value)


def _forwarder(place: Place, member: Any, is_inherited: bool) -> Function:
    """Calls what the wrapper hides. In a subclass with more bases, that may be another's method."""

    def forward(receiver: object, /, *args: object, **kwargs: object) -> object:
        __tracebackhide__ = True
        if is_inherited and classes.extends(type(receiver), place.owner):
            return getattr(super(place.owner, receiver), place.name)(*args, **kwargs)
        return member.__get__(receiver, type(receiver))(*args, **kwargs)

    return forward


def _wrapper(
    function: Function, like: Function, at: str, sites: list[Site], begin: Begin
) -> Function:
    """Runs `function` as a watched call, with the name, signature and kind of `like`."""
    # Most wrappers are never called, and a test session makes them anew for each test.
    signature = functools.cache(lambda: inspect.signature(like))

    def checking(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Checking:
        def roots() -> Roots | None:
            return _roots(signature(), sites[0].is_method, args, kwargs)

        return begin(sys._getframe(1), at, sites, args[0] if args else None, roots)

    def plain(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with checking(args, kwargs) as call:
            call.result = function(*args, **kwargs)
        return call.result

    def generator(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with checking(args, kwargs) as call:
            call.result = yield from function(*args, **kwargs)
        return call.result

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with checking(args, kwargs) as call:
            call.result = await function(*args, **kwargs)
        return call.result

    async def async_generator(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        with checking(args, kwargs):
            inner = function(*args, **kwargs)
            step = inner.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)

    if inspect.isasyncgenfunction(like):
        return functools.wraps(like)(async_generator)
    if inspect.iscoroutinefunction(like):
        return functools.wraps(like)(coroutine)
    return functools.wraps(like)(generator if inspect.isgeneratorfunction(like) else plain)


def _roots(
    signature: inspect.Signature, is_method: bool, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Roots | None:
    try:
        bound = signature.bind(*args, **kwargs)
    except TypeError:
        # A decorator may supply some of the arguments that the signature lists.
        return {"this": args[0], "args": args[1:], "kwargs": kwargs} if is_method and args else None
    bound.apply_defaults()
    roots = {names.root_name(name): value for name, value in bound.arguments.items()}
    if not is_method:
        return roots
    first, *others = roots.items() if roots else [("", None)]
    return {"this": args[0] if args else first[1], **dict(others)}
