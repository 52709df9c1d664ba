"""Runs the agent's own work at full speed where the interpreter has called it as the program's.

That happens in a finaliser and in the collector. Before Python 3.12 the work would be traced there.
"""

import sys
from collections.abc import Callable

# Taken before the agent puts its stand-ins in their place.
_get, _set = sys.gettrace, sys.settrace


def run(step: Callable[[], None]) -> None:
    """Runs a step with this thread's trace function switched off."""
    current = _get() if sys.version_info < (3, 12) else None
    if current is None:
        step()
        return
    _set(None)
    try:
        step()
    finally:
        _set(current)
