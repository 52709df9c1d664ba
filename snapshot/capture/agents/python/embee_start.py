"""Starts the agent, or tells the launcher that this interpreter is too old for it.

Any Python 3 may get here, so this file uses nothing that an old one lacks.
"""

import itertools
import json
import os
import sys
import time


def start() -> None:
    """Starts watching, if this process is part of a capture."""
    if sys.version_info[:2] >= (3, 10):  # noqa: UP036 - any interpreter may get here
        import embee_agent.capture

        embee_agent.capture.start()
    elif os.path.isdir(os.environ.get("EMBEE_CAPTURE", "")):
        _report_escape(os.environ["EMBEE_CAPTURE"])


def _report_escape(folder: str) -> None:
    for number in itertools.count():
        try:
            os.mkdir(os.path.join(folder, str(number) + ".claim"))
            break
        except FileExistsError:
            continue
    path = os.path.join(folder, str(number) + ".pipe")
    while not os.path.exists(path) and os.path.isdir(folder):
        time.sleep(0.002)
    reason = "Python " + sys.version.split()[0] + " ran unwatched: capture needs 3.10 or later"
    lines = [json.dumps({"started": os.getpid()}), json.dumps({"escaped": reason}), ""]
    pipe = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    os.write(pipe, "\n".join(lines).encode())
    os.close(pipe)
