"""Mutation testing of the planner's rules. `run` installs what this needs, and starts it.

All mutants are compiled into one copy of the planner, under target/mutants. Each gets a line: killed and
by which test, survived, or unreached. It fails if one lives that survivors.txt does not list.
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
COPY = ROOT / "target/mutants"
SOURCES = "solver/planner/src"
# These print plans, or fetch memory early. They have no part in an answer.
LEFT_OUT = re.compile(r"(explain|print|lookahead)\.rs$")
MAX_MEMORY = 4 << 30


@dataclass(frozen=True)
class Test:
    name: str
    seconds: float
    reaches: set[int]


def copy_workspace() -> list[Mutant]:
    """Writes only the files that differ, so that a second run rebuilds little."""
    mutants: list[Mutant] = []
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", ":!fixtures"]
    paths = sorted(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    files = {path: (ROOT / path).read_bytes() for path in paths if (ROOT / path).is_file()}
    for path, content in files.items():
        if path.startswith(SOURCES) and not LEFT_OUT.search(path):
            files[path] = instrument(path.removeprefix(f"{SOURCES}/"), content, mutants)
    files[f"{SOURCES}/switch.rs"] = Path(__file__).with_name("switch.rs").read_bytes()
    files[f"{SOURCES}/lib.rs"] += b"mod switch;\n"
    for path, content in files.items():
        if not (COPY / path).exists() or (COPY / path).read_bytes() != content:
            (COPY / path).parent.mkdir(parents=True, exist_ok=True)
            (COPY / path).write_bytes(content)
    return mutants


def build(is_debug: bool) -> str:
    command = "cargo test -p embee-planner --test planner --no-run --message-format=json-render-diagnostics"
    profile = ["--target-dir", str(ROOT / "target")] if is_debug else ["--release"]
    environment = os.environ | {"CARGO_PROFILE_RELEASE_LTO": "off"}
    messages = subprocess.check_output(
        [*command.split(), *profile], cwd=COPY, env=environment, text=True
    )
    return str(
        next(filter(None, (json.loads(line).get("executable") for line in messages.splitlines())))
    )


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
        cwd=COPY / "solver/planner",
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


def listed_survivors(mutants: list[Mutant]) -> set[str]:
    lines = Path(__file__).with_name("survivors.txt").read_text().splitlines()
    listed = {line for line in lines if line and not line.startswith("//")}
    if gone := listed - {mutant.name for mutant in mutants}:
        raise SystemExit(
            "\n".join(["survivors.txt lists mutants that no longer exist:", *sorted(gone)])
        )
    return listed


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Mutation testing of the planner's rules.")
    parser.add_argument("--sample", type=int, help="try this many, always the same ones")
    parser.add_argument("--only", default="", help="try the mutants whose names match")
    parser.add_argument("--tests", default="", help="run the tests whose names match")
    parser.add_argument(
        "--survivors", action="store_true", help="try the listed survivors too, which is slow"
    )
    parser.add_argument("--debug", action="store_true", help="reuse the tests' unoptimised build")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    mutants = copy_workspace()
    listed = listed_survivors(mutants)
    chosen = [
        m
        for m in mutants
        if re.search(options.only, m.name) and (options.survivors or m.name not in listed)
    ]
    chosen.sort(key=lambda mutant: hashlib.sha256(mutant.name.encode()).digest())
    chosen = sorted(chosen[: options.sample], key=lambda mutant: mutant.number)
    binary = build(options.debug)
    names = re.findall(
        r"^(\S+): test$", subprocess.check_output([binary, "--list"], text=True), re.MULTILINE
    )
    kills: Counter[str] = Counter()
    unlisted = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tests = list(
            pool.map(
                lambda name: survey(binary, name), (n for n in names if re.search(options.tests, n))
            )
        )
        for mutant, fate in zip(
            chosen, pool.map(lambda m: judge(binary, m, tests, kills), chosen), strict=True
        ):
            print(f"{fate}\tline {mutant.line}\t{mutant.name}", flush=True)
            unlisted += not fate.startswith("killed") and mutant.name not in listed
    print(
        f"{len(mutants)} mutants, {len(listed)} listed as survivors, {len(chosen)} tried, {unlisted} new survivors"
    )
    return 1 if unlisted else 0


if __name__ == "__main__":
    raise SystemExit(main())
