import os
import pickle
import re
import shlex
import subprocess
import sys

import pytest
from hypothesis import settings, strategies
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test
from subjects import ROOT, STACK, Stack, broken_stack

import embee


def test_a_failure_explains_and_replays():
    embee.assert_conforms(STACK, Stack(1, 2))
    with pytest.raises(AssertionError, match="SizeIsCount") as failure:
        embee.assert_conforms(STACK, broken_stack())
    result = pickle.loads(pickle.dumps(failure.value)).result
    assert (result.verdict, bool(result)) == ("violation", False)
    replay = shlex.split(re.search(r"embee (check .*)", result.text)[1])
    assert result.saved in replay
    assert subprocess.run([os.environ["EMBEE_BIN"], *replay], check=False).returncode == 1


def test_nothing_passes_by_accident(tmp_path):
    with pytest.raises(embee.ConformanceError) as failure:
        embee.assert_conforms(STACK, "no stack")
    assert failure.value.result.verdict == "error"
    (tmp_path / "bad.als").write_text("sig Stack { top: Nod }")
    with pytest.raises(embee.EmbeeError, match=r"bad\.als:1:18"):
        embee.assert_conforms(tmp_path / "bad.als", Stack())


def test_hypothesis_shrinks_to_the_planted_bug():
    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.stack = Stack()

        @rule(value=strategies.integers(0, 2))
        def push(self, value):
            self.stack.push(value)

        @rule(value=strategies.integers(0, 2))
        def remove(self, value):
            self.stack.remove(value)

        @invariant()
        def conforms(self):
            embee.assert_conforms(STACK, self.stack)

    options = settings(derandomize=True, deadline=None, database=None, stateful_step_count=10)
    with pytest.raises(embee.ConformanceError, match="SizeIsCount") as failure:
        run_state_machine_as_test(Machine, settings=options)
    steps = re.findall(r"state\.(push|remove)\(", "\n".join(failure.value.__notes__))
    assert steps == ["push", "push", "remove"]


def test_a_spec_maps_over_dumps_on_dask():
    from distributed import Client, LocalCluster

    spec = embee.Spec(ROOT / "fixtures/list/spec.als")
    paths = [ROOT / "fixtures/list" / name for name in ("dumps", "buggy-dumps", "absent")]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        results = client.gather(client.map(spec.check, paths))  # Dask
        assert [bool(result) for result in results] == [True, False, False]
        for worker in client.scheduler_info()["workers"]:
            results = client.gather(client.map(spec.check, paths, workers=worker, pure=False))
            assert [result.verdict for result in results] == ["conforms", "violation", "error"]


@pytest.mark.parametrize("page", ["README.md", "docs/python-hook.md"])
def test_the_documented_lines_run(page, tmp_path):
    blocks = re.findall(r"```python\n(import embee\n.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert blocks
    for number, block in enumerate(blocks):
        (tmp_path / f"test_{number}.py").write_text(block)
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", str(tmp_path)]
    subprocess.run(command, cwd=ROOT, check=True)


def test_the_benchmark_runs():
    command = [sys.executable, "-B", str(ROOT / "perf/capture/hook.py")]
    assert "by hand: " in subprocess.check_output(command, encoding="utf-8")
