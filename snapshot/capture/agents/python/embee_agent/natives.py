"""Makes the methods that a watched class inherits from C visible.

The interpreter reports no call of `list.append`. So a subclass of `list` is given a *forwarder*: a
Python method `append` that only calls the inherited one, and is watched like any other.
"""

import types
from collections.abc import Callable
from typing import Any

from . import classes

# Of the methods of the standard library's collections, those that change one.
_MUTATORS = frozenset(
    {"add", "append", "appendleft", "clear", "discard", "extend", "extendleft", "insert", "pop"}
    | {"popitem", "popleft", "remove", "reverse", "rotate", "setdefault", "sort", "update"}
    | {"move_to_end", "difference_update", "intersection_update", "symmetric_difference_update"}
    | {"byteswap", "frombytes", "fromfile", "fromlist", "fromunicode"}
    | {f"__{name}__" for name in ("setitem", "delitem", "iadd", "isub", "imul", "iand", "ior")}
    | {"__ixor__"}
)
_NATIVE = (types.MethodDescriptorType, types.WrapperDescriptorType)
_STANDARD = ("builtins", "collections", "array")
_REBUILDERS = ("copy", "pickle", "copyreg")
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_flags: Callable[[type], int] = vars(type)["__flags__"].__get__

# Each forwarder has globals of its own, in which this gives the method that it hides.
_hidden: Callable[[object], Callable[..., object]]
_DEFINER = "__embee_definer__"


def _forward(self: object, /, *args: object, **kwargs: object) -> object:
    return _hidden(self)(*args, **kwargs)  # noqa: F821


def is_mutator(owner: type, name: str, member: object) -> bool:
    """Whether a member is a method that is written in C, and may change its object."""
    if not issubclass(type(member), _NATIVE):
        return False
    if name == "__init__":
        return not _MUTATORS.isdisjoint(classes.members(owner))
    is_public = classes.module_name(owner) not in _STANDARD and not name.startswith("_")
    return is_public or name in _MUTATORS


def can_forward(cls: type) -> bool:
    """False for a class that is itself written in C."""
    return _flags(cls) & (_IMMUTABLE_TYPE | _HEAP_TYPE) == _HEAP_TYPE


def definer(owner: type, member: Any) -> type:
    """The class that a member is named after: for a forwarder, the one that it stands in for."""
    found: type = member.__globals__.get(_DEFINER, owner) if is_forwarder(member) else owner
    return found


def is_forwarder(member: Any) -> bool:
    """Whether a function or a frame is a forwarder's."""
    if type(member) is types.FrameType:
        return _DEFINER in member.f_globals
    return type(member) is types.FunctionType and _DEFINER in member.__globals__


def is_rebuilding(frame: types.FrameType, receiver: object, is_known: bool) -> bool:
    """Whether a forwarder is called to put the items into a copy, which is still half built.

    The unpickler has no frame. It shows by an instance that has none of its attributes yet.
    """
    if frame.f_back is not None and frame.f_back.f_globals.get("__name__") in _REBUILDERS:
        return True
    cls = type(receiver)
    constructor = classes.inherited(cls, "__init__")
    if is_known or type(constructor) is not types.FunctionType or is_forwarder(constructor):
        return False
    slots = [classes.stored(receiver, name, cls) is not cls for name in classes.slots(cls)]
    return not classes.attributes(receiver) and not any(slots)


class Forwarders:
    """The forwarders that this process has added. They stay until no watcher needs them."""

    def __init__(self) -> None:
        # By the `id` of a class: itself, who needs it, and each forwarder with what it replaced.
        self._added: dict[int, tuple[type, set[object], dict[str, tuple[object, object]]]] = {}

    def add(self, cls: type, user: object) -> None:
        """Gives a class the forwarders that it lacks."""
        for base in classes.mro(cls):
            if id(base) in self._added:
                self._added[id(base)][1].add(user)
        if not can_forward(cls):
            return
        own = classes.members(cls)
        # `@dataclass` may be about to write `__init__`, and would not if it found one.
        spared = "__init__" if any(str(name).startswith("__annot") for name in own) else None
        for name, (owner, member) in classes.visible_members(cls).items():
            if name != spared and is_mutator(owner, name, member):
                _, _, replaced = self._added.setdefault(id(cls), (cls, {user}, {}))
                forwarder = _forwarder(cls, name, owner, member)
                replaced[name] = (forwarder, own.get(name))
                type.__setattr__(cls, name, forwarder)

    def owners(self) -> list[type]:
        """Those that have some."""
        return [cls for cls, _, _ in self._added.values()]

    def remove(self, user: object) -> None:
        """Leaves as they were the classes that only this user needed."""
        for key, (cls, users, replaced) in list(self._added.items()):
            users.discard(user)
            if users:
                continue
            del self._added[key]
            for name, (forwarder, original) in replaced.items():
                if classes.members(cls).get(name) is not forwarder:
                    continue
                if original is None:
                    type.__delattr__(cls, name)
                else:
                    type.__setattr__(cls, name, original)


def _forwarder(cls: type, name: str, owner: type, native: Any) -> types.FunctionType:
    def hidden(receiver: object) -> Any:
        # In a subclass with more bases, the next method may be another's.
        if owner is not cls and classes.extends(type(receiver), cls):
            return getattr(super(cls, receiver), name)
        return native.__get__(receiver)

    qualified = f"{classes.qualified_name(cls)}.{name}"
    spelling: dict[str, Any] = {"co_name": name}
    if hasattr(_forward.__code__, "co_qualname"):
        spelling["co_qualname"] = qualified
    namespace = {"__name__": classes.module_name(cls), "_hidden": hidden, _DEFINER: owner}
    namespace["__tracebackhide__"] = True
    forwarder = types.FunctionType(_forward.__code__.replace(**spelling), namespace)
    forwarder.__qualname__, forwarder.__doc__ = qualified, native.__doc__
    return forwarder


class Notice:
    """Put into the body of a class statement, it is told of the class and then removes itself."""

    NAME = "__embee_notice__"

    def __init__(self, on_class: Callable[[type], None]) -> None:
        self._on_class = on_class

    def __set_name__(self, cls: type, name: str) -> None:
        type.__delattr__(cls, name)
        self._on_class(cls)
