import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import embee

pytest_plugins = ["pytester"]


@pytest.fixture(autouse=True)
def _failures_stay_with_the_test(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EMBEE_FAILURES", str(tmp_path_factory.getbasetemp() / "failures"))
    yield
    # Many tests are about bad input on purpose, which must not fail the session's review.
    for checker in embee._spec.checkers():
        checker.is_review_due = False
    for watch in list(embee._session.open_watches):
        watch._abandon()


@pytest.fixture
def spec(tmp_path):
    """Writes a specification, with a mapping if one is given."""

    def write(text, mapping=None):
        path = tmp_path / f"spec{len(list(tmp_path.glob('*.als')))}.als"
        path.write_text(text)
        if mapping:
            path.with_suffix(".toml").write_text(mapping)
        return path

    return write


@pytest.fixture
def run(tmp_path):
    """Runs a program, after the given arguments of `embee` if there are any."""

    def run(source, *arguments, program=sys.executable, command=("main.py",)):
        (tmp_path / "main.py").write_text(textwrap.dedent(source))
        before = [os.environ["EMBEE_BIN"], *map(str, arguments), "--"] if arguments else []
        packages = os.pathsep.join(
            [str(Path(__file__).parent), str(Path(embee.__path__[0]).parent)]
        )
        return subprocess.run(
            [*before, program, *command],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": packages, "PYTHONDONTWRITEBYTECODE": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )

    return run
