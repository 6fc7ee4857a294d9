"""Generated programs, run under AddressSanitizer and UndefinedBehaviorSanitizer and compared with CPython.

PYTHONPATH=tests python -m trials.generated_trials [PROGRAMS] [--seed TEXT] [--only KIND] [--jobs N]

It prints each program that differs, then the counts, and fails if there was one.
"""

import argparse
import gc
import os
import sys
import tempfile
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

from tools.generated.aiming import LIMITS
from tools.generated.batch import Batch
from tools.generated.loops import loop_program
from tools.generated.sanitizer import SanitizerError, has_sanitizer
from tools.generated.strategies import formula, with_constructs, with_objects

# Each kind's writer, its share of the programs, and how many are compiled together. A formula takes a tenth of the
# others' time to compile.
KINDS = {
    "formulas": (partial(formula, calls=5), 0.88, 400),
    "loops": (loop_program, 0.09, 200),
    "objects": (partial(with_objects, calls=6), 0.01, 100),
    "constructs": (partial(with_constructs, calls=6), 0.02, 100),
}
FOR_SIZE = 4  # one batch in this many is compiled as the library is

_AT = {limit for limits in LIMITS.values() for limit in limits}
_PAST = {limit + (1 if limit > 0 else -1) for limit in _AT}


def run_batch(seed, kind, numbers):
    """The counts, and a story for each fault."""
    gc.set_threshold(500_000)
    writer, _, size = KINDS[kind]
    started, counts = _cpu_seconds(), Counter()
    programs = [writer(Random(f"{seed} {kind} {number}"), number) for number in numbers]
    try:
        with tempfile.TemporaryDirectory() as folder:
            batch = Batch(programs, Path(folder), is_for_size=numbers.start // size % FOR_SIZE == FOR_SIZE - 1)
            cases = batch.verdicts(float_size=8)
            outcomes = batch.outcomes("sanitized", cases)
            faults = batch.faults(cases, outcomes, float_size=8)
    except Exception:
        return Counter({"batches that failed": 1}), [f"{kind}, {numbers}:\n{traceback.format_exc()}"]
    counts.update(written=len(programs), refused=len(batch.refused), run=len({case[0].name for case in cases}))
    for (_, _, verdict), outcome in zip(cases, outcomes, strict=True):
        error = "reports of a sanitizer" if isinstance(outcome, SanitizerError) else outcome.error
        counts["calls"] += 1
        counts["calls with a number at a limit"] += not _AT.isdisjoint(verdict.numbers)
        counts["calls with one just past a limit"] += not _PAST.isdisjoint(verdict.numbers)
        counts["calls that raised IndexError"] += error == "IndexError"
        counts["calls that raised another"] += error not in (None, "IndexError")
        counts["OverflowErrors that CPython lacks"] += error == "OverflowError" and outcome != verdict.outcome
        counts["reports of a sanitizer"] += isinstance(outcome, SanitizerError)
    counts["programs that broke a promise"] = len(faults)
    counts["CPU seconds"] = _cpu_seconds() - started
    return counts, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=int, nargs="?", default=1000)
    parser.add_argument("--seed", default="midge")
    parser.add_argument("--only", choices=KINDS)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if not has_sanitizer():
        sys.exit("this needs Linux, with Debian's clang-22 and libclang-rt-22-dev")
    batches = []
    for kind, (_, share, size) in KINDS.items():
        numbers = range(round(options.programs * (kind == options.only if options.only else share)))
        batches += [(kind, numbers[start : start + size]) for start in numbers[::size]]
    totals, has_failed = defaultdict(Counter), False
    with ProcessPoolExecutor(options.jobs) as pool:
        running = [(kind, pool.submit(run_batch, options.seed, kind, numbers)) for kind, numbers in batches]
        for kind, future in running:
            counts, faults = future.result()
            totals[kind].update(counts)
            has_failed |= bool(faults)
            for fault in faults:
                print(fault, end="\n\n", flush=True)
    _print_table(totals)
    sys.exit(has_failed)


def _print_table(totals):
    print(" " * 34 + "".join(f"{kind:>12}" for kind in [*totals, "all"]))
    for row in dict.fromkeys(row for counts in totals.values() for row in counts):
        numbers = [counts[row] for counts in totals.values()]
        print(f"{row:34}" + "".join(f"{number:12,.0f}" for number in [*numbers, sum(numbers)]))


def _cpu_seconds():
    return sum(os.times()[:4])


if __name__ == "__main__":
    main()
