"""Turns the dumps that `embee generate` writes into objects of the program's own classes."""

import enum
import json
import re
import subprocess
import tempfile
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

from ._agent import classes
from ._server import EmbeeError, find_binary
from ._spec import Path, Spec, as_spec

_T = TypeVar("_T")

_TAGGED: dict[str, Callable[[Any], object]] = {"set": set, "tuple": tuple}
_NUMBERS: dict[str, Callable[[str], object]] = {"int": int, "float": float}


class State:
    """The objects of one generated state. No other state shares any of them."""

    def __init__(self, objects: list[object], dump: str) -> None:
        self._objects = objects
        self.dump = dump
        """The JSON that the objects were built from."""

    def __repr__(self) -> str:
        return f"embee.State({self.dump})"

    def all(self, cls: type[_T]) -> list[_T]:
        """The instances of a class."""
        return [found for found in self._objects if isinstance(found, cls)]

    def one(self, cls: type[_T]) -> _T:
        """The only instance of a class."""
        found = self.all(cls)
        if len(found) != 1:
            raise EmbeeError(f"the state has {len(found)} objects of {cls.__name__}, and not one")
        return found[0]


def _loosely(name: str) -> str:
    return re.split(r"[./$]", name)[-1].replace("_", "").lower()


def _attribute_names(cls: type) -> dict[str, str]:
    """The attributes that a class's source shows, by their names without case and underscores."""
    found: dict[str, str] = {}
    for base in classes.mro(cls)[:-1]:
        members = classes.members(base)
        constructor = getattr(members.get("__init__"), "__wrapped__", members.get("__init__"))
        mentioned = constructor.__code__.co_names if type(constructor) is types.FunctionType else ()
        slots = [name for name, of in members.items() if type(of) is types.MemberDescriptorType]
        for name in (*slots, *getattr(base, "__annotations__", ()), *mentioned):
            is_data = not isinstance(getattr(cls, name, None), property | types.FunctionType)
            if is_data and (name in slots or not name[0].isupper()):
                found.setdefault(_loosely(name.removeprefix(f"_{base.__name__}_")), name)
    return found


class _Builder:
    def __init__(self, given: Iterable[type], values: Mapping[str, object]) -> None:
        given = list(given)
        enums = [cls for cls in given if issubclass(cls, enum.Enum)]
        self._classes = {_loosely(cls.__name__): cls for cls in given if cls not in enums}
        self._attributes = {cls: _attribute_names(cls) for cls in self._classes.values()}
        members = {name: member for cls in enums for name, member in cls.__members__.items()}
        named = {"True": True, "False": False, **members, **values}
        self._constants = {_loosely(name): value for name, value in named.items()}

    def build(self, line: str) -> State:
        records, counts = json.loads(line)["objects"], dict[str, int]()
        objects = {record["id"]: self._allocate(record, counts) for record in records}
        for record in records:
            target = objects[record["id"]]
            attributes = self._attributes.get(type(target), {})
            for name, value in record.get("fields", {}).items():
                attribute = attributes.get(_loosely(name), name)
                object.__setattr__(target, attribute, self._value(value, objects))
        return State(list(objects.values()), line.strip())

    def _allocate(self, record: Mapping[str, Any], counts: dict[str, int]) -> object:
        name = _loosely(record["type"])
        if name in self._classes:
            return object.__new__(self._classes[name])
        if record.get("fields"):
            raise EmbeeError(f"no class was given for the signature {record['type']}")
        counts[name] = counts.get(name, -1) + 1
        return self._constants.get(name, counts[name])

    def _value(self, value: Any, objects: Mapping[object, object]) -> object:
        if isinstance(value, list):
            return [self._value(item, objects) for item in value]
        if not isinstance(value, dict):
            return value
        ((tag, content),) = value.items()
        if tag == "ref":
            return objects[content]
        if tag == "enum":
            return self._constants.get(_loosely(content), content)
        if tag == "map":
            return {self._value(key, objects): self._value(item, objects) for key, item in content}
        if tag in _NUMBERS:
            return _NUMBERS[tag](content)
        return _TAGGED[tag](self._value(item, objects) for item in content)


def load_states(
    lines: Iterable[str], *types: type, values: Mapping[str, object] | None = None
) -> Iterator[State]:
    """Builds a state from each line of JSON, without running any constructor.

    A signature becomes the class of its name, and an enum constant the member of its name or its
    entry in `values`. The atoms of a signature with no class and no fields become 0, 1, 2...
    """
    builder = _Builder(types, values or {})
    return (builder.build(line) for line in lines if line.strip())


def generate(
    spec: Spec | Path, scope: str, *types: type, values: Mapping[str, object] | None = None
) -> Iterator[State]:
    """Every conforming state within a scope, once up to renaming, built as by `load_states`."""
    spec = as_spec(spec)
    command = [find_binary(), "generate", spec.path, "--scope", scope]
    command += [f"--pred={name}" for name in spec.preds]
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            encoding="utf-8",
        ) as process,
    ):
        state = None
        try:
            for state in load_states(process.stdout or (), *types, values=values):
                yield state
            status = process.wait()
        finally:
            process.kill()
        errors.seek(0)
        if status != 0:
            raise EmbeeError(
                errors.read().strip() or f"`embee generate` ended with status {status}"
            )
        if state is None:
            raise EmbeeError(f"no state conforms within the scope `{scope}`, so nothing was tested")
