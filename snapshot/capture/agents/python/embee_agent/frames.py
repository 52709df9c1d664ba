"""Follows one frame under `sys.settrace`, for Python 3.10 and 3.11.

That hook reports each resumption as a call, and each `yield` and each exception that leaves a
frame as a return. The instruction that the frame stands at tells them apart.
"""

import types
from collections.abc import Callable
from opcode import opmap
from typing import Any

from .dispatch import Dispatcher

__tracebackhide__ = True

_CO_SUSPENDS = 0x20 | 0x80 | 0x200
_RETURN = opmap["RETURN_VALUE"]
_YIELDS = (opmap["YIELD_VALUE"], opmap.get("YIELD_FROM"))

_TAKEN_OVER = (
    "a debugger took over a watched call before it ended; Python 3.12 and later have no such limit"
)


class FrameTracer:
    """The trace function of one frame, through all its resumptions."""

    __slots__ = ("_dispatcher", "_exception", "_frame_id", "_survive", "_unwinding")

    def __init__(
        self,
        frame: types.FrameType,
        dispatcher: Dispatcher,
        survive: Callable[[types.FrameType], None],
    ) -> None:
        self._dispatcher, self._survive, self._frame_id = dispatcher, survive, id(frame)
        self._exception: object = None
        self._unwinding = False

    def __call__(self, frame: types.FrameType, event: str, argument: Any) -> None:
        if event == "return" and _instruction(frame) == _RETURN:
            self._leave(frame, "exit", argument)
        elif event == "return" and (self._unwinding or not frame.f_code.co_flags & _CO_SUSPENDS):
            self._leave(frame, "throw", self._exception)
        elif event == "line":
            self._dispatcher.reach(frame, frame.f_lineno)
        elif event == "exception":
            self._exception, self._unwinding = argument[1], True
            # If the exception is caught, the only sign of a later yield is its instruction.
            frame.f_trace_opcodes = bool(frame.f_code.co_flags & _CO_SUSPENDS)
        elif event == "opcode" and _instruction(frame) in _YIELDS:
            self._exception, self._unwinding, frame.f_trace_opcodes = None, False, False

    def _leave(self, frame: types.FrameType, event: str, outcome: object) -> None:
        # The exception leads back to the frame, and so would keep it alive.
        self._frame_id, self._exception = 0, None
        try:
            self._dispatcher.leave(frame, event, outcome)
        except BaseException:
            self._survive(frame)
            raise

    def __del__(self) -> None:
        if self._frame_id and self._dispatcher.is_following(self._frame_id):
            self._dispatcher.escape(_TAKEN_OVER)


def _instruction(frame: types.FrameType) -> int:
    return frame.f_code.co_code[max(frame.f_lasti, 0)]
