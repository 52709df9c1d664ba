"""Reads the first argument of a function that is starting.

Any public method may turn out to be a watched class's, so this happens at very many calls. Python
3.11 and 3.12 would build a dict of all the variables for it, at several times the cost of a call.
There the argument is read from the frame's memory instead.
"""

import importlib.util
import sys
import types
from collections.abc import Callable

from . import roots

Reader = Callable[[types.FrameType], object]

_IS_IN_MEMORY = (
    sys.version_info[:2] in ((3, 11), (3, 12))
    and sys.maxsize > 1 << 32
    and importlib.util.find_spec("_ctypes") is not None
)

if _IS_IN_MEMORY:
    from _ctypes import PyObj_FromPtr

    from .versions import words

    # In words: a frame object points to its data after `f_back`, and the variables follow nine
    # words of that data.
    _DATA = object.__basicsize__ // 8 + 1
    _VARIABLES = 9

    def _first_variable(frame: types.FrameType) -> object:
        return PyObj_FromPtr(words[(words[(id(frame) >> 3) + _DATA] >> 3) + _VARIABLES])


def reader(code: types.CodeType) -> Reader:
    """What reads the first argument. It may be used only before the function's first statement."""
    if not code.co_argcount or code.co_varnames[0] in code.co_cellvars:
        return roots.first_argument
    name = code.co_varnames[0]
    return _first_variable if _IS_IN_MEMORY else lambda frame: frame.f_locals.get(name)
