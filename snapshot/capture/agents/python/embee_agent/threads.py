"""Runs a function in each of the other threads, which Python 3.10 and 3.11 have no call for.

Each thread is given a profile function, which runs at the thread's next call or return and then
removes itself.
"""

import ctypes
import gc
import itertools
import sys
import types
from collections.abc import Callable
from typing import Any

_CALL = 0
_ADDRESS = ctypes.c_void_p
_Profiler = ctypes.PYFUNCTYPE(ctypes.c_int, _ADDRESS, ctypes.py_object, ctypes.c_int, _ADDRESS)


def _api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


class Errand:
    """The function gets the thread's frame, and whether that frame is just starting or resuming."""

    def __init__(self, function: Callable[[types.FrameType, bool], None]) -> None:
        def profile(_owner: object, frame: types.FrameType, event: int, _value: object) -> int:
            sys.setprofile(None)
            function(frame, event == _CALL)
            return 0

        # A thread may wake at any later time, so this object must be kept.
        self._profiler = _Profiler(profile)

    def send(self) -> None:
        """Has every other thread run the function once."""
        own = _api("PyThreadState_Get", _ADDRESS)()
        interpreter = _api("PyInterpreterState_Get", _ADDRESS)()
        first = _api("PyInterpreterState_ThreadHead", _ADDRESS, _ADDRESS)
        following = _api("PyThreadState_Next", _ADDRESS, _ADDRESS)
        set_profile = _api("_PyEval_SetProfile", ctypes.c_int, _ADDRESS, _Profiler, _ADDRESS)
        # A thread's state is freed when it ends. These iterators run no Python code, so no other
        # thread runs between finding a state and using it. `following` ignores its second argument.
        steps = itertools.chain(map(first, [interpreter]), itertools.repeat(None))
        states = itertools.takewhile(bool, itertools.accumulate(steps, following))
        others = filter(own.__ne__, states)
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            list(map(set_profile, others, itertools.repeat(self._profiler), itertools.repeat(None)))
        finally:
            if was_collecting:
                gc.enable()
