import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = """
import embee, os, subjects
spec = subjects.STACK
embee.assert_conforms(spec, subjects.Stack(1))
"""


def run(tmp_path, server, script):
    """Runs a script against a shell command for a server; gives its outcome, once that has gone."""
    binary, pids = tmp_path / "server", tmp_path / "pids"
    binary.write_text(f"#!/bin/sh\necho $$ >> '{pids}'\n{server}\n")
    binary.chmod(0o755)
    options = {"cwd": Path(__file__).parent, "env": {**os.environ, "EMBEE_BIN": str(binary)}}
    command = [sys.executable, "-c", script]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=60, check=False, **options
    )
    for pid in pids.read_text().split():
        with pytest.raises(ProcessLookupError):
            os.kill(int(pid), 0)
    return done, len(pids.read_text().split())


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ("read line; echo out of memory >&2", "ended\nout of memory"),
        ("exec sleep 600", "no answer in 3 s"),
        ("read line; echo nonsense; exec sleep 600", "no reply"),
    ],
)
def test_a_lost_server_fails_the_check_and_is_ended(tmp_path, monkeypatch, server, message):
    monkeypatch.setenv("EMBEE_TIMEOUT", "0.5")
    done, _ = run(tmp_path, server, CHECK)
    assert done.returncode == 1
    assert message in done.stderr


def test_each_process_has_one_server(tmp_path):
    again = "embee.assert_conforms(spec, subjects.Stack(2))\n"
    script = f"{CHECK}child = os.fork()\n{again}{again}assert not child or os.wait()[1] == 0"
    done, servers = run(tmp_path, f"exec '{os.environ['EMBEE_BIN']}' serve", script)
    assert (done.returncode, done.stderr, servers) == (0, "", 2)
