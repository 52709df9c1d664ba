"""Capture follows children and shares the interpreter's hooks, or else says that it could not."""

import sys

import pytest
from subjects import ACCOUNT

PROGRAM = """
import _thread, multiprocessing, os, subprocess, sys, threading, time

class Account:
    def __init__(self): self.balance = 0
    def take(self, amount): self.balance -= amount

def overdraw():
    account = Account(); account.take(5); account.balance = 0

def assign():
    global account
    account = Account(); account.balance = -1

python = sys.executable
if sys.argv[1:] == ["child"]:
    overdraw()
elif __name__ == "__main__":
    Account()
    {}
"""

FOLLOWED = [
    "subprocess.run([python, 'main.py', 'child'], env={'PYTHONPATH': '.'}, check=True)",
    "subprocess.run([python, 'main.py', 'child'], env={}, close_fds=False, check=True)",
    "os.environ['PYTHONPATH'] = '.'; os.system(f'{python} main.py child')",
    "subprocess.run([python, '-I', 'main.py', 'child'], check=True)",
    "subprocess.run([python, '-BEm', 'main', 'child'], check=True)",
    "subprocess.run([python, '-S', '-c', 'import main; main.overdraw()'], check=True)",
    "os.execve(python, [python, 'main.py', 'child'], {})",
    "p = multiprocessing.get_context('fork').Process(target=assign); p.start(); p.join()",
    "e = threading.Event(); _thread.start_new_thread(lambda: (overdraw(), e.set()), ()); e.wait()",
]


@pytest.fixture
def watched(run):
    return lambda line: run(PROGRAM.format(line), "run", ACCOUNT, "--break", "Account.*")


@pytest.mark.parametrize("line", FOLLOWED)
def test_a_child_is_followed(watched, line):
    done = watched(line)
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


@pytest.mark.parametrize(
    "line",
    [
        "subprocess.run(f'PYTHONPATH=. {python} main.py child', shell=True)",
        "os.system(f'{python} -I main.py child')",
        "subprocess.run([python, '-I'], input=b'pass')",
    ],
)
def test_a_child_that_cannot_be_followed_fails_the_run(watched, line):
    done = watched(line)
    assert (done.returncode, "unseen" in done.stdout) == (2, True), done.stdout


def test_an_isolated_child_sees_what_it_would_without_the_agent(run, tmp_path):
    probe = (
        "import sys; print(sys.argv, sys.path[:2], sys.flags, __name__, globals().get('__file__'))"
    )
    (tmp_path / "probe.py").write_text(probe)
    commands = [["-I", "probe.py", "a"], ["-E", "probe.py"], ["-Em", "probe"], ["-Ic", probe, "b"]]
    source = PROGRAM.format(f"for rest in {commands}: subprocess.run([python, *rest], check=True)")
    assert run(source).stdout in run(source, "run", ACCOUNT, "--break", "Account.*").stdout


def test_another_tracer_is_an_escape_only_if_watched_code_runs_under_it(watched):
    swap = "old = sys.gettrace(); sys.settrace(lambda *_: None); {}; sys.settrace(old)"
    done = watched(swap.format("os.path.abspath('.')"))
    assert done.returncode == 0, done.stdout
    done = watched(swap.format("overdraw()"))
    assert done.returncode == (1 if sys.version_info >= (3, 12) else 2), done.stdout


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no sys.monitoring")
@pytest.mark.parametrize("step", ["m.set_events(tool, 0)", "m.use_tool_id(tool, 'other')"])
def test_the_agent_gives_way_to_another_user_of_its_monitoring_id(watched, step):
    find = "m = sys.monitoring; tool = [m.get_tool(n) for n in range(6)].index('embee')"
    done = watched(f"{find}; {step}; overdraw()")
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout
