"""What `list.*` stands for in C, which has no methods.

The public functions of a struct are those that are not static, and that take or return it, by
value or through pointers. The first parameter that points to it is the receiver.
"""

import contextlib
import re

import gdb

from . import functions, layout
from .functions import Function

# Only its name tells that a function finds the struct unwritten, or leaves it unusable.
_CONSTRUCTING = ("init", "initialize", "initialise")
_DESTROYING = (
    *("free", "destroy", "dispose", "release", "cleanup", "close"),
    *("deinit", "uninit", "fini", "finalize", "finalise"),
)
_WORDS = re.compile(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])")


class Struct:
    """A struct of C, with its public functions by their linkage names."""

    def __init__(self, name: str, declared: gdb.Type) -> None:
        # A struct with no tag has only its typedef for a name.
        self._declared = declared
        self._record = record = layout.bare(declared)
        self._names = ["".join(_words(known)) for known in (name, record.name) if known]
        described = (self._describe(*found) for found in functions.exported_from_c())
        self.functions = {function.linkage_name: function for function in described if function}

    def is_type(self, kind: gdb.Type) -> bool:
        """Whether a type is this struct, which some files may only declare."""
        kind = layout.bare(kind)
        if kind.code not in layout.RECORDS or kind.name != self._record.name:
            return False
        return kind.name is not None or kind == self._record

    def _describe(self, function: Function, signature: gdb.Type) -> Function | None:
        parameters = [field.type for field in signature.fields() if field.type is not None]
        if all(self._depth(kind) is None for kind in (*parameters, signature.target())):
            return None
        depths = [self._depth(kind) for kind in parameters]
        if 1 not in depths:
            return function
        data = [kind for kind in parameters if not _is_callback(kind)]
        can_change = not str(parameters[depths.index(1)].strip_typedefs()).startswith("const ")
        words = _words(function.name)
        is_named_as_end = words[-1] in _DESTROYING or self._only_says(words, _DESTROYING)
        return function._replace(
            owner=self._declared,
            receiver_index=depths.index(1),
            is_method=True,
            has_receiver=True,
            constructs=can_change and self._only_says(words, _CONSTRUCTING),
            destroys=can_change and len(data) == 1 and is_named_as_end,
        )

    def _depth(self, kind: gdb.Type) -> int | None:
        """Through how many pointers a type leads to the struct, if it does."""
        kind, depth = layout.bare(kind), 0
        while kind.code == gdb.TYPE_CODE_PTR:
            kind, depth = layout.bare(kind.target()), depth + 1
        return depth if self.is_type(kind) else None

    def _only_says(self, words: list[str], verbs: tuple[str, ...]) -> bool:
        """Whether a name is a verb and the struct's name, as `list_init` is and `init_iterator` is not."""
        rest = "".join(word for word in words if word not in verbs)
        is_ours = any(name.startswith(rest) or name.endswith(rest) for name in self._names)
        return is_ours and any(word in verbs for word in words)


def named(name: str) -> Struct | None:
    """The struct with this tag or typedef name, if the code that is loaded has one."""
    for spelling in (f"struct {name}", name):
        with contextlib.suppress(gdb.error):
            declared = gdb.lookup_type(spelling)
            # A handle is a typedef of a pointer.
            if layout.bare(declared).code == gdb.TYPE_CODE_PTR:
                declared = layout.bare(declared).target()
            if layout.bare(declared).code in layout.RECORDS:
                return Struct(name, declared)
    return None


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [name]


def _is_callback(kind: gdb.Type) -> bool:
    kind = layout.bare(kind)
    return kind.code == gdb.TYPE_CODE_PTR and layout.bare(kind.target()).code == gdb.TYPE_CODE_FUNC
