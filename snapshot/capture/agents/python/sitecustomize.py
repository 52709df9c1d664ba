"""Starts the agent in each interpreter that has this folder on its path, then steps aside."""

import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    try:
        import embee_start

        embee_start.start()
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
