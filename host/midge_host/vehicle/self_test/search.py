"""Finds the few cases that take the most of a program's branches in the time that a board may be held."""

import json
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from midge_host.vehicle.self_test.cases import Impossible, Inventor, Inventory
from midge_host.vehicle.self_test.reference import Reference, Trial

# Shared among the ticks, each of which has at least the second figure and at most the third.
_ATTEMPTS = (3000, 40, 400)
_WORK = (8_000_000, 100_000, 1_000_000)  # in the meter's units, for one call

# A rough cost on a Pico, the slowest chip, in microseconds.
_BUDGET = 1_500_000
_PER_CASE, _PER_BYTE, _PER_WORK = 3000, 35, 0.15
_LARGEST = 11_000  # bytes of a case and its answer, which take several times that of a board's heap
_FEWEST_CASES = 4  # of a tick, budget allowing: a branch may be taken and yet leave no trace in the result


@dataclass(frozen=True, eq=False)
class Question:
    trial: Trial
    answer: list[Any]
    cost: float
    size: int  # bytes, of the case and its answer


def choose(inventory: Inventory, reference: Reference, ticks: list[int]) -> list[Question]:
    """Each tick's furthest case; then those that add the most branches for their cost; then others that return."""
    attempts, work = (min(max(total // len(ticks), least), most) for total, least, most in (_ATTEMPTS, _WORK))
    found = [
        [_question(trial, reference) for trial in _explore(Inventor(inventory, tick), reference, attempts, work)]
        for tick in ticks
    ]
    found = [[one for one in questions if one.size <= _LARGEST] for questions in found]
    chosen: list[Question] = []
    covered: dict[bool, set[int]] = {True: set(), False: set()}  # by whether the call returned
    left = float(_BUDGET)

    def take(question: Question) -> None:
        nonlocal left
        chosen.append(question)
        covered[question.trial.returned] |= question.trial.branches
        left -= question.cost

    def worth(question: Question) -> float:
        """A call that raises throws most of its work away, so that a fault there may not show."""
        news = question.trial.branches - covered[True]
        return (len(news) if question.trial.returned else len(news - covered[False]) / 4) / question.cost

    for questions in filter(None, found):
        take(max(questions, key=lambda one: (one.trial.returned, len(one.trial.branches))))
    waiting = [one for questions in found for one in questions]
    while waiting := [one for one in waiting if one.cost <= left and worth(one)]:
        take(max(waiting, key=worth))
    for questions in found:
        for one in questions:
            has_few = sum(other in chosen for other in questions) < _FEWEST_CASES
            if one.trial.returned and one.cost <= left and has_few and one not in chosen:
                take(one)
    return chosen


def _question(trial: Trial, reference: Reference) -> Question:
    answer = reference.outcome(trial)
    size = len(trial.case.as_json() + json.dumps(answer))
    return Question(trial, answer, _PER_CASE + _PER_BYTE * size + _PER_WORK * trial.work, size)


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
