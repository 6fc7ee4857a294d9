"""The CPU time of a short `midge fly` with a warm cache, report included.

PYTHONPATH=tests python -m trials.start_up [FLAGS OF midge fly]
"""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

RUNS = 5


def cpu_seconds(command):
    """User and system time, of the process and its children."""
    before = os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


if __name__ == "__main__":
    with TemporaryDirectory() as out:
        command = [sys.executable, "-m", "midge_host", "fly", "--seconds", "10", "--out", out, *sys.argv[1:]]
        first, *times = [cpu_seconds(command) for _ in range(RUNS + 1)]
    print(f"{median(times):.2f} s (from {min(times):.2f} to {max(times):.2f}); the first run took {first:.1f} s")
