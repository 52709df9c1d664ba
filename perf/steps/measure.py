"""Times one operation under a contract or in a run: `measure.py SIZE OPERATIONS [WORKLOAD...]`.

It runs `programs.py` under the `embee` on the PATH, and prints a table of processor times.
"""

import resource
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
WORKLOADS = ["lock-run", "bank-run", "bank-contract", "stack-contract", "index-contract"]
# The first operations are checked whole, until it pays to keep the state. Their time is taken off.
WARM_UP = 40


def seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(workload: str, size: int, operations: int) -> tuple[float, float]:
    """Gives the time of Embee's own process, and that of the program with its agent."""
    name, kind = workload.capitalize().split("-")
    watched = ["--break", f"{name}.operate"] if kind == "run" else []
    program = [sys.executable, "-B", "programs.py", name, str(size), str(operations)]
    command = ["embee", "run", f"{workload}.als", *watched, "--", *program]
    before = seconds_of_children()
    ran = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, check=False)
    if ran.returncode != 0:
        sys.exit(ran.stdout + ran.stderr)
    own = next(float(line) for line in ran.stderr.splitlines() if line[:1].isdigit())
    return seconds_of_children() - before - own, own


def measure(workload: str, size: int, operations: int) -> str:
    short, long = (seconds(workload, size, count) for count in (WARM_UP, WARM_UP + operations))
    embee, agent = ((long[side] - short[side]) / operations * 1e6 for side in (0, 1))
    return f"| {workload} | {embee:,.0f} | {agent:,.0f} |"


if __name__ == "__main__":
    print("| Workload | Embee's process, µs | The program with its agent, µs |")
    print("|---|--:|--:|")
    for chosen in sys.argv[3:] or WORKLOADS:
        print(measure(chosen, int(sys.argv[1]), int(sys.argv[2])), flush=True)
