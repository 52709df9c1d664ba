"""Finds the test that is running, under pytest or `unittest`."""

import os
import sys
import types

from . import classes

# pytest sets this to a node id and a phase, as in `test_cart.py::test_add[2] (call)`.
VARIABLE = "PYTEST_CURRENT_TEST"
UNITTEST = "unittest.case"


class Tests:
    """The tests of one process. A child process is part of the test that started it."""

    def __init__(self, is_first_process: bool, redact: bool) -> None:
        # The launcher may itself have been started by a test, which is not the program's.
        self._foreign = os.environ.get(VARIABLE) if is_first_process else None
        self._redact = redact

    def go_by_the_stack(self) -> bool:
        """Whether the running test may depend on the frame that asks."""
        return UNITTEST in sys.modules and os.environ.get(VARIABLE) in (None, self._foreign)

    def running(self, frame: types.FrameType | None) -> str | None:
        """The name of the test that a frame belongs to."""
        current = os.environ.get(VARIABLE)
        if current is None or current == self._foreign:
            return _unittest_name(frame)
        node = current.rpartition(" (")[0] or current
        # The parameters of a test are its data.
        return node.partition("[")[0] if self._redact else node


def _unittest_name(frame: types.FrameType | None) -> str | None:
    module = sys.modules.get(UNITTEST)
    namespace = None if module is None else vars(module)
    while namespace is not None and frame is not None:
        if frame.f_globals is namespace and frame.f_code.co_name in ("run", "debug"):
            case = frame.f_locals.get("self")
            method = classes.stored(case, "_testMethodName")
            return f"{classes.full_name(type(case))}.{method}" if type(method) is str else None
        frame = frame.f_back
    return None
