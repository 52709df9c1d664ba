"""Decides whether the accelerator's gate may spare Python 3.11 the tracing of most frames.

`../accelerator/calls/gate.rs` says how it does that. With the gate closed every frame is traced,
which is slower and sees the same calls.
"""

import sys
import types

from . import accelerator, untraced
from .dispatch import Dispatcher

_CODE_SIZE = 184
# These switch among stacks, or install a frame evaluator of their own.
_RIVALS = ("greenlet", "torch._dynamo", "_pydevd_frame_eval")
_DISPLACED = "a tool replaced the agent's frame evaluator; Python 3.12 and later have no such limit"
_WARMING_CALLS = 64


class _Probe:
    def __getitem__(self, _key: object) -> None:
        pass


def _index(probe: _Probe) -> None:
    for key in range(_WARMING_CALLS):
        probe[key]


class Gate:
    """The gate in front of one trace function."""

    def __init__(self, dispatcher: Dispatcher, tracer: object) -> None:
        self._dispatcher, self._tracer = dispatcher, tracer
        self._is_open = False
        self._is_sound: bool | None = None

    def open(self) -> None:
        """Opens it, unless this interpreter or this program rules that out."""
        calls = self._dispatcher.filter
        fits = sys.version_info[:2] == (3, 11) and types.CodeType.__basicsize__ == _CODE_SIZE
        if calls is None or not fits or any(name in sys.modules for name in _RIVALS):
            return
        if self._is_sound is None:
            self._is_sound = _sees_every_call()
        if self._is_sound:
            self._is_open = accelerator.loaded.open_gate(
                calls, self._tracer, self._dispatcher.leave
            )

    def note_code(self, frame: types.FrameType) -> None:
        """Some code runs for the first time."""
        if self._is_open and frame.f_globals.get("__name__") in _RIVALS:
            self.close()

    def verify(self) -> None:
        """Reports an escape if another tool has taken the gate's place."""
        if self._is_open and accelerator.loaded.is_gate_displaced():
            self._dispatcher.escape(_DISPLACED)

    def close(self) -> None:
        """From now on, every frame is traced."""
        self.verify()
        if self._is_open:
            self._is_open = False
            accelerator.loaded.close_gate()


def _sees_every_call() -> bool:
    """Early releases of 3.11 call a `__getitem__` past the evaluator, once the caller is warm."""
    untraced.run(lambda: _index(_Probe()))
    count: int = accelerator.loaded.count_frames(_index, _Probe())
    return count > _WARMING_CALLS
