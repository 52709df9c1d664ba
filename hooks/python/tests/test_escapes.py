"""Capture follows children and shares the interpreter's hooks, or else says that it could not."""

import sys

import pytest
from subjects import ACCOUNT, need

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


@pytest.mark.parametrize(
    ("work", "end", "status"),
    [("Account", "terminate", 0), ("assign", "terminate", 1), ("Account", "kill", 2)],
)
def test_a_child_that_is_ended_gets_its_last_look_or_fails_the_run(watched, work, end, status):
    steps = [
        "forks = multiprocessing.get_context('fork'); ready = forks.Event()",
        f"p = forks.Process(target=lambda: ({work}(), ready.set(), time.sleep(60))); p.start()",
        f"ready.wait(); p.{end}(); p.join(); assert p.exitcode < 0",
    ]
    done = watched("; ".join(steps))
    assert (done.returncode, "last look" in done.stdout) == (status, status == 2), done.stdout


def test_a_process_that_is_replaced_has_had_its_last_look(watched):
    done = watched("os.execv(python, [python, '-c', 'pass'])")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("path", ["src", "src:$PYTHONPATH"])
@pytest.mark.parametrize("way", ["child", "command"])
def test_a_script_that_hides_python_fails_the_run(run, tmp_path, way, path):
    python = f"{sys.executable} main.py"
    (tmp_path / "inner.sh").write_text(f"export PYTHONPATH={path}\n{python} child\n")
    first = python if way == "command" else ""
    (tmp_path / "outer").write_text(f"#!/bin/sh\n{first}\nsh inner.sh\n")
    (tmp_path / "outer").chmod(0o755)
    line = "subprocess.run(['./outer'], check=True)" if way == "child" else "pass"
    options = ("run", ACCOUNT, "--break", "Account.*", "--lang", "python")
    program = {"program": "./outer", "command": ()} if way == "command" else {}
    done = run(PROGRAM.format(line), *options, **program)
    expected = (2, "unseen") if path == "src" else (1, "Solvent")
    assert (done.returncode, expected[1] in done.stdout) == (expected[0], True), done.stdout


def test_watched_code_is_seen_under_another_tracer(watched):
    done = watched(
        "old = sys.gettrace(); sys.settrace(lambda *_: None); overdraw(); sys.settrace(old)"
    )
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the agent has no trace function")
def test_a_tracer_that_is_removed_from_c_fails_the_run(watched):
    done = watched("import ctypes; ctypes.pythonapi.PyEval_SetTrace(None, None); overdraw()")
    assert (done.returncode, "unseen" in done.stdout) == (2, True), done.stdout


@pytest.mark.packages
@pytest.mark.parametrize("way", ["capture", "hook"])
def test_coverage_and_the_agent_both_see_everything(run, tmp_path, way):
    need("coverage")
    line = "thread = threading.Thread(target=overdraw); thread.start(); thread.join(); assign()"
    covered = ("-m", "coverage", "run", "--include=main.py", "main.py")
    if way == "capture":
        done = run(PROGRAM.format(line), "run", ACCOUNT, "--break", "Account.*", command=covered)
    else:
        line = f"import embee; embee.checked({str(ACCOUNT)!r})(Account); {line}"
        done = run(PROGRAM.format(line), command=covered)
    assert (done.returncode, "unseen" in done.stdout) == (1, False), done.stdout
    assert done.stdout.count("Solvent is false") == 2 or "false in 2 dumps" in done.stdout
    report = run(PROGRAM.format(line), command=("-m", "coverage", "report", "-m")).stdout
    # Only the child's branch did not run.
    assert report.splitlines()[2].split()[2::2] == ["1", "17"], report


@pytest.mark.skipif(sys.version_info < (3, 12), reason="there is no sys.monitoring")
@pytest.mark.parametrize("step", ["m.set_events(tool, 0)", "m.use_tool_id(tool, 'other')"])
def test_the_agent_gives_way_to_another_user_of_its_monitoring_id(watched, step):
    find = "m = sys.monitoring; tool = [m.get_tool(n) for n in range(6)].index('embee')"
    done = watched(f"{find}; {step}; overdraw()")
    assert (done.returncode, "Solvent" in done.stdout) == (1, True), done.stdout
