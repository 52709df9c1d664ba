"""Starts the agent in each interpreter that has this folder on its path, then steps aside."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    try:
        if sys.version_info[:2] >= (3, 10):  # noqa: UP036 - any interpreter may get here
            import embee_agent.capture

            embee_agent.capture.start()
        else:
            sys.stderr.write("embee: capture needs Python 3.10 or later\n")
    finally:
        sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]


def _run_hidden_module() -> None:
    """Imports the `sitecustomize` that this one hides, if there is any."""
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


_start()
_run_hidden_module()
