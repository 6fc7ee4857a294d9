"""Finds the few cases that take the most of a program's branches in the time that a board may be held."""

import json
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from midge_host._self_test.cases import Impossible, Inventor, Inventory
from midge_host._self_test.reference import Reference, Trial

# Shared among the ticks, each of which has at least the second figure and at most the third.
_ATTEMPTS = (3000, 40, 400)
_WORK = (8_000_000, 100_000, 1_000_000)  # in the meter's units, for one call

# A rough cost on a Pico, the slowest chip, in microseconds.
_BUDGET = 1_200_000
_PER_CASE, _PER_BYTE, _PER_WORK = 3000, 35, 0.15
_FEWEST_CASES = 4  # of a tick, budget allowing: a branch may be taken and yet leave no trace in the result


@dataclass(frozen=True)
class Question:
    trial: Trial
    answer: list[Any]


def choose(inventory: Inventory, reference: Reference) -> list[Question]:
    """The ticks take turns, so each has its best case before any has a second."""
    ticks = range(len(inventory.code.entries))
    attempts, work = (min(max(total // len(ticks), least), most) for total, least, most in (_ATTEMPTS, _WORK))
    waiting = {tick: _explore(Inventor(inventory, tick), reference, attempts, work) for tick in ticks}
    chosen: list[Question] = []
    covered: dict[bool, set[int]] = {True: set(), False: set()}  # by whether the call returned
    spent, turn = 0.0, 0

    def news(trial: Trial) -> int:
        return len(trial.branches - covered[True] - (set() if trial.returned else covered[False]))

    while waiting := {tick: trials for tick, trials in waiting.items() if trials}:
        for trials in waiting.values():
            is_filler = turn < _FEWEST_CASES
            best = max(trials, key=lambda one: (one.returned and (news(one) > 0 or not turn), news(one), one.returned))
            trials.remove(best)
            if not news(best) and not is_filler:
                trials.clear()
                continue
            answer = reference.outcome(best)
            cost = _PER_CASE + _PER_BYTE * len(best.case.as_json() + json.dumps(answer)) + _PER_WORK * best.work
            if not turn or spent + cost <= _BUDGET:
                chosen.append(Question(best, answer))
                covered[best.returned] |= best.branches
                spent += cost
        turn += 1
    return chosen


def _explore(inventor: Inventor, reference: Reference, attempts: int, most_work: int) -> list[Trial]:
    """Vary the cases that went somewhere new, as a coverage-guided fuzzer does."""
    random = Random(0)
    kept: list[Trial] = []
    seen: dict[bool, set[int]] = {True: set(), False: set()}
    for _ in range(attempts):
        with suppress(Impossible):
            is_fresh = not kept or random.random() < 0.25
            case = inventor.fresh() if is_fresh else inventor.varied(random.choice(kept[len(kept) // 2 :]).case)
            if not (trial := reference.attempt(case, most_work)):
                continue
            is_wanted = is_fresh and trial.returned and sum(one.returned for one in kept) < _FEWEST_CASES
            is_furthest = all(len(trial.branches) > len(one.branches) for one in kept if one.returned == trial.returned)
            is_new = is_furthest or not trial.branches <= seen[trial.returned]
            if is_new or (is_wanted and all(case.choices != one.case.choices for one in kept)):
                kept.append(trial)
                seen[trial.returned] |= trial.branches
    return kept
