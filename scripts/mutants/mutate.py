"""Mutation testing. `run` installs what this needs, and starts it.

All of a subject's mutants are compiled into one copy of the workspace, under target/mutants. Each gets a
line: killed and by which test, survived, or unreached. It fails if one lives that survivors/ does not list.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from instrument import Mutant, instrument

ROOT = Path(__file__).resolve().parents[2]
COPY = ROOT / "target/mutants/workspace"
MAX_MEMORY = 4 << 30


@dataclass(frozen=True)
class Subject:
    # The group is the part of the path that names a mutant.
    sources: str
    folder: str
    test_target: str
    tests: str = ""


SUBJECTS = {
    # All but what prints plans or fetches memory early.
    "planner": Subject(
        r"solver/planner/src/(?!.*(?:explain|print|lookahead))(.*)", "solver/planner", "planner"
    ),
    # The way from an engine's answer to the exit code.
    "verdicts": Subject(
        r"(solver/check/src/(?:batch|checker|engines|open|outcome)|solver/pipeline/src/(?:batch|history|pipeline)"
        r"|solver/contracts/src/contracts|report/src/merge|src/bin/embee/commands/run)\.rs",
        ".",
        "cli",
        "^(check|contracts|eval|reports|runs|serve|v8|verdicts)::(?!(c|java|node|python)$)",
    ),
}


@dataclass(frozen=True)
class Test:
    name: str
    seconds: float
    reaches: set[int]


def crate_root(path: str) -> Path:
    roots = (folder / name for folder in Path(path).parents for name in ("lib.rs", "main.rs"))
    return next(root for root in roots if (ROOT / root).exists())


def copy_workspace(subject: Subject) -> list[Mutant]:
    """Writes only the files that differ, so that a second run rebuilds little."""
    mutants: list[Mutant] = []
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    paths = sorted(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    files = {path: (ROOT / path).read_bytes() for path in paths if (ROOT / path).is_file()}
    roots = set()
    for path, content in files.items():
        if match := re.fullmatch(subject.sources, path):
            files[path] = instrument(match[1], content, mutants)
            roots.add(crate_root(path))
    for root in roots:
        files[str(root.with_name("switch.rs"))] = Path(__file__).with_name("switch.rs").read_bytes()
        files[str(root)] += b"#[allow(dead_code)]\nmod switch;\n"
    for stale in [file for file in COPY.rglob("*.rs") if str(file.relative_to(COPY)) not in files]:
        stale.unlink()
    for path, content in files.items():
        if not (COPY / path).exists() or (COPY / path).read_bytes() != content:
            (COPY / path).parent.mkdir(parents=True, exist_ok=True)
            (COPY / path).write_bytes(content)
    return mutants


def build(subject: Subject, is_debug: bool) -> str:
    command = (
        f"cargo test --test {subject.test_target} --no-run --message-format=json-render-diagnostics"
    )
    # In a folder that it shared with the original, Cargo would take one build for the other.
    profile = ["--target-dir", str(COPY.parent), *([] if is_debug else ["--release"])]
    environment = os.environ | {"CARGO_PROFILE_RELEASE_LTO": "off"}
    arguments = [*command.split(), *profile]
    output = subprocess.check_output(
        arguments, cwd=COPY / subject.folder, env=environment, text=True
    )
    built = [
        message for message in map(json.loads, output.splitlines()) if message.get("executable")
    ]
    return str(next(message["executable"] for message in built if message["profile"]["test"]))


def passes(binary: str, test: str, seconds: int, **variables: str) -> bool:
    # The limit is on the processor's time, so that a busy machine kills no mutant. The other ends deadlocks.
    limits = [
        "prlimit",
        f"--as={MAX_MEMORY}",
        "--core=0",
        f"--cpu={seconds}",
        "timeout",
        str(seconds * 8),
    ]
    environment = os.environ | {
        "INSTA_UPDATE": "no",
        "INSTA_WORKSPACE_ROOT": str(COPY),
        "RUST_BACKTRACE": "0",
    }
    run = subprocess.run(
        [*limits, binary, "--exact", test],
        cwd=COPY,
        env=environment | variables,
        capture_output=True,
    )
    return run.returncode == 0


def survey(binary: str, name: str) -> Test:
    """Runs a test with no mutant, to learn its time and the mutants that it can tell apart."""
    log = COPY / f"reached-{name}"
    log.write_text("")
    started = time.monotonic()
    if not passes(binary, name, 600, EMBEE_MUTANT_LOG=str(log)):
        raise SystemExit(f"{name} fails with no mutant")
    return Test(name, time.monotonic() - started, set(map(int, log.read_text().split())))


def judge(binary: str, mutant: Mutant, tests: list[Test], kills: Counter[str]) -> str:
    reaching = [test for test in tests if mutant.number in test.reaches]
    for test in sorted(reaching, key=lambda test: test.seconds / (1 + kills[test.name]) ** 0.5):
        if not passes(
            binary, test.name, 2 + int(4 * test.seconds), EMBEE_MUTANT=str(mutant.number)
        ):
            kills[test.name] += 1
            return f"killed\t{test.name}"
    return "survived\t" if reaching else "unreached\t"


def listed_survivors(file: str, mutants: list[Mutant]) -> set[str]:
    lines = (Path(__file__).parent / file).read_text().splitlines()
    listed = {line for line in lines if line and not line.startswith("//")}
    if gone := listed - {mutant.name for mutant in mutants}:
        raise SystemExit("\n".join([f"{file} lists mutants that no longer exist:", *sorted(gone)]))
    return listed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Mutation testing.")
    parser.add_argument("subject", choices=SUBJECTS)
    parser.add_argument("--sample", type=int, help="try this many, always the same ones")
    parser.add_argument("--only", default="", help="try the mutants whose names match")
    parser.add_argument("--tests", help="run the tests whose names match")
    parser.add_argument(
        "--survivors", action="store_true", help="try the listed survivors too, which is slow"
    )
    parser.add_argument("--debug", action="store_true", help="build quickly, and run slowly")
    return parser.parse_args()


def choose(mutants: list[Mutant], pattern: str, count: int | None) -> list[Mutant]:
    matching = [mutant for mutant in mutants if re.search(pattern, mutant.name)]
    matching.sort(key=lambda mutant: hashlib.sha256(mutant.name.encode()).digest())
    return sorted(matching[:count], key=lambda mutant: mutant.number)


def test_names(binary: str, pattern: str) -> list[str]:
    listing = subprocess.check_output([binary, "--list"], text=True)
    names = re.findall(r"^(\S+): test$", listing, re.MULTILINE)
    return [name for name in names if re.search(pattern, name)]


def main() -> int:
    options = parse_options()
    subject = SUBJECTS[options.subject]
    mutants = copy_workspace(subject)
    listed = listed_survivors(f"survivors/{options.subject}.txt", mutants)
    unlisted = [mutant for mutant in mutants if mutant.name not in listed]
    chosen = choose(mutants if options.survivors else unlisted, options.only, options.sample)
    binary = build(subject, options.debug)
    names = test_names(binary, options.tests or subject.tests)
    kills: Counter[str] = Counter()
    new = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tests = list(pool.map(lambda name: survey(binary, name), names))
        fates = pool.map(lambda mutant: judge(binary, mutant, tests, kills), chosen)
        for mutant, fate in zip(chosen, fates, strict=True):
            print(f"{fate}\tline {mutant.line}\t{mutant.name}", flush=True)
            new += not fate.startswith("killed") and mutant.name not in listed
    print(f"{len(mutants)} mutants, {len(listed)} listed, {len(chosen)} tried, {new} new survivors")
    return 1 if new else 0


if __name__ == "__main__":
    raise SystemExit(main())
