"""What is watched in each code object. That is worked out at its first call."""

import functools
import opcode
import types
from collections.abc import Container, Iterable

from . import names, natives, roots, targets
from .places import Place

# This agent and the test hook, which are never watched.
_OWN_PACKAGES = ("embee_agent.", "embee.")
_CO_NEWLOCALS = 2
_CO_SUSPENDS = 0x20 | 0x80 | 0x200


class Plan:
    """What is watched in one code object."""

    def __init__(
        self,
        frame: types.FrameType,
        calls: list[targets.Target],
        lines: list[Place],
        defines_class: bool,
        strangers: Container[int],
    ) -> None:
        self.code = code = frame.f_code
        self.calls, self.lines = calls, lines
        self.defines_class = defines_class
        """Whether it is the body of a class statement that has a watched class's name."""
        goes_by_receiver = not (lines or defines_class or any(call.always for call in calls))
        self.strangers = strangers if goes_by_receiver else ()
        """The `id`s of the classes on whose instances it is not watched. Most calls end there."""
        self.suspends = bool(code.co_flags & _CO_SUSPENDS)
        self.receiver = _receiver(code) if goes_by_receiver else None
        """Where the first argument is, if the accelerator may decide on a call by its class."""
        self.start = _start(code)
        """The offset at which a frame stands when it is first entered, and not resumed."""
        self.is_forwarder = natives.is_forwarder(frame)
        self._module = names.module_names(frame.f_globals)[-1:]

    @functools.cached_property
    def shown_name(self) -> str:
        """The function's name in a dump."""
        return ".".join(filter(None, [*self._module, names.code_name(self.code)]))

    @functools.cached_property
    def method_roots(self) -> list[tuple[str, str]]:
        """Each parameter with its name as a root, if the first is the receiver."""
        first, *others = roots.parameters(self.code)
        return [(first, "this"), *((name, names.root_name(name)) for name in others)]

    def arguments(self, frame: types.FrameType, is_method: bool) -> dict[str, object]:
        """The receiver, as `this`, and the arguments of a call that is starting."""
        if not (is_method and self.code.co_argcount):
            return roots.arguments(frame, is_method)
        variables = frame.f_locals
        return {root: variables[name] for name, root in self.method_roots if name in variables}

    @functools.cached_property
    def parameters(self) -> set[str]:
        """The roots that are arguments."""
        return {names.root_name(name) for name in roots.parameters(self.code)}


def _receiver(code: types.CodeType) -> tuple[int, str, bool] | None:
    """The parameter's place among the variables, its name, and whether it is `*args`."""
    name = roots.parameters(code)[0]
    # A generator's frame has made its cells by the time that it is entered.
    is_in_cell = bool(code.co_flags & _CO_SUSPENDS) and name in code.co_cellvars
    return None if is_in_cell else (code.co_varnames.index(name), name, not code.co_argcount)


def _start(code: types.CodeType) -> int:
    resume = opcode.opmap.get("RESUME")
    return -1 if resume is None else code.co_code[::2].index(resume) * 2


def make(frame: types.FrameType, places: Iterable[Place], strangers: Container[int]) -> Plan | None:
    """The plan of a frame's code, or None if nothing in it is ever watched."""
    if str(frame.f_globals.get("__name__")).startswith(_OWN_PACKAGES):
        return None
    code = frame.f_code
    calls = [target for place in places if (target := targets.call_target(place, frame))]
    lines = [place for place in places if targets.has_line(place, code)]
    defines_class = not code.co_flags & _CO_NEWLOCALS and any(
        place.kind == "class" and place.cls is None and place.owner[-1] == code.co_name
        for place in places
    )
    if calls or lines or defines_class:
        return Plan(frame, calls, lines, defines_class, strangers)
    return None
