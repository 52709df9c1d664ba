"""What `Class.*` stands for: the class's own methods, those that it inherits, and its subclasses'."""

import contextlib
import re
from collections.abc import Iterator

import gdb
from embee_agent.channel import Breakpoint

from . import functions, layout, structs, threads
from .functions import Function
from .layout import Located
from .pointers import whole_of

# How many callers are searched for a variable that holds a receiver.
_MOST_CALLERS = 16


class WatchedClass:
    """The class that a breakpoint names, in all its template instances."""

    def __init__(self, place: Breakpoint) -> None:
        self._typed = layout.name_parts(place.name)
        # The names of the subclasses whose methods have been looked for.
        self._searched: set[str] = set()
        # The methods that cannot be watched, each with the reason.
        self.unwatchable: dict[str, str] = {}
        # Set if the name is that of a struct with no methods.
        self.struct: structs.Struct | None = None

    def is_named(self, name: str | None) -> bool:
        """Whether this is the class's full name."""
        return self._is_meant(layout.name_parts(name or ""))

    def includes(self, kind: gdb.Type | None) -> bool:
        """Whether a type is the class or a subclass."""
        if kind is not None and self.struct is not None and self.struct.is_type(kind):
            return True
        return kind is not None and any(self.is_named(b.type.name) for b in layout.lineage(kind))

    def methods(self) -> list[Function]:
        """Those that are loaded now, but for the methods of subclasses in other source files."""
        near = list(functions.near(self._typed[-1]))
        found = [function for function in near if self._declares(function)]
        if not found:
            # The names of a Rust type's trait methods do not have the type's in them.
            found = [f for f in functions.taking(self._typed[-1]) if self._declares(f)]
        kinds = [function.owner for function in found if function.is_method]
        with contextlib.suppress(gdb.error):
            kinds += [] if found else [gdb.lookup_type("::".join(self._typed))]
        found += self._inherited([kind for kind in kinds if kind is not None])
        return found or self._functions_of_struct()

    def role_of(self, function: Function) -> Function:
        """A function as it is to this class. One of C may serve several structs."""
        return (
            self.struct.functions.get(function.linkage_name, function) if self.struct else function
        )

    def methods_of_subclass(self, kind: gdb.Type) -> list[Function]:
        """The methods of a class that an instance has turned out to have, the first time."""
        name = kind.name or ""
        if self.struct or name in self._searched or self.is_named(name):
            return []
        self._searched.add(name)
        found = [f for f in functions.near(layout.name_parts(name)[-1]) if self._declares(f)]
        return found + self._inherited([kind])

    def receiver(self, given: Located, function: Function) -> Located | None:
        """The instance of which a method's receiver is a part, as far as the receiver shows."""
        if layout.has_virtual_table(given.type) and not function.constructs:
            whole = whole_of(given)
            given = whole if self.includes(whole.type) else given
        return given if self.includes(given.type) else None

    def in_variables(self, part: Located) -> Located | bool:
        """The instance around a base class's part, as the callers' variables show it.

        The answer is false if they show that there is none, and true if they do not tell.
        """
        for frame, _ in zip(threads.stack(), range(_MOST_CALLERS), strict=False):
            for variable, is_whole in _variables(frame):
                around = list(layout.enclosing(variable, part))
                for candidate in around:
                    if self.includes(candidate.type) and layout.overlap(candidate, part):
                        return candidate
                if around and is_whole:
                    return False
        return True

    def _functions_of_struct(self) -> list[Function]:
        self.struct = structs.named("::".join(self._typed))
        found = list(self.struct.functions.values()) if self.struct else []
        for function in (function for function in found if function.destroys):
            self.unwatchable[function.name] = "taken for a destructor, by its name"
        return found

    def _is_meant(self, parts: list[str]) -> bool:
        """A bare `Range` or `Entry` means the program's own class, and not the standard library's."""
        is_foreign = functions.is_library(parts) and not functions.is_library(self._typed)
        return parts[-len(self._typed) :] == self._typed and not is_foreign

    def _declares(self, function: Function) -> bool:
        if self._is_meant(function.parts[:-1]):
            # A static function that neither takes nor makes an instance is like any other caller.
            signature = " ".join([function.result_name, *function.parameter_types])
            return function.has_receiver or bool(
                re.search(rf"\b{re.escape(self._typed[-1])}\b", signature)
            )
        if function.is_library:
            return False
        if function.is_method:
            return self.includes(function.owner)
        # Such as `Default::default` and `From::from`.
        return function.implements_trait and self.is_named(function.result_name)

    def _inherited(self, kinds: list[gdb.Type]) -> list[Function]:
        lineages = {kind.name: layout.lineage(kind) for kind in kinds}
        bases = {b.type.name or "": b.type for lineage in lineages.values() for b in lineage}
        found = []
        for name, base in bases.items():
            parts = layout.name_parts(name)
            if not parts or self.includes(base):
                continue
            if not functions.is_library(parts):
                methods = (f for f in functions.near(parts[-1]) if f.parts[:-1] == parts)
                found += [f for f in methods if f.is_method and not (f.constructs or f.destroys)]
            elif not parts[-1].startswith(("_", "allocator", "enable_shared_from_this")):
                self.unwatchable[f"{'::'.join(parts)}::*"] = "inherited from the standard library"
        return found


def _variables(frame: gdb.Frame) -> Iterator[tuple[Located, bool]]:
    """A frame's variables and what they point to, each with whether it is surely a whole object."""
    try:
        block: gdb.Block | None = frame.block()
    except RuntimeError:
        return
    while block is not None:
        for symbol in block:
            if (symbol.is_variable or symbol.is_argument) and symbol.type is not None:
                with contextlib.suppress(gdb.error):
                    yield from _held_by(frame.read_var(symbol))
        block = block.superblock


def _held_by(value: gdb.Value) -> Iterator[tuple[Located, bool]]:
    kind = layout.bare(value.type)
    if kind.code in (gdb.TYPE_CODE_PTR, *layout.REFERENCES):
        if layout.bare(kind.target()).code in layout.RECORDS:
            target = value.referenced_value()
            yield Located(layout.address_of(target), layout.bare(kind.target())), False
    elif kind.code in (*layout.RECORDS, gdb.TYPE_CODE_ARRAY) and value.address is not None:
        yield Located(int(value.address), kind), True
