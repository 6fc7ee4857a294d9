"""Seeks made-up calls on which a tick really runs: they return, and take as many of its branches as they can."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from inspect import signature
from random import Random
from typing import NamedTuple

from midge_host.bench.user_ticks.calls import Call, Series, Trials, tick_name
from midge_host.bench.user_ticks.maker import Maker, Materials, Recipe, Unmade
from midge_host.bench.user_ticks.state import State, contents
from midge_host.runtimes.stand_ins.machine_module import chip_state, clock
from midge_tools.compiler import ir
from midge_tools.compiler import types as t

CALLS = 16  # on one object, whose state carries over
_FIRST_CALLS, _USEFUL_LENGTH = 4, 16
_MOST_WORK = 20_000_000  # of one call: more than a tenth of a second on a Pico
_ENOUGH_WORK = 1_000_000  # of the calls on one object, which an emulator must run as bytecode too
_ATTEMPTS, _PATIENCE = 400, 100  # the second is of those since the last that was better, once calls return
_MARGIN = 1.1
_PAUSES = (10, 1, 100, 2000)  # ms between the calls of a tick that reads the clock
_SEARCH_WORK = 2_000_000_000  # of all attempts


class _Score(NamedTuple):
    """The greater, the better."""

    returns: bool = False  # at least once
    is_whole: bool = False  # every call returns
    returned: int = 0  # before one did not
    is_finite: bool = False
    reach: int = 0  # the size of the code that ran
    shortest: int = 0  # of the buffers, up to a useful length

    def beats(self, other: "_Score") -> bool:
        """Inputs that work are not given up for a little more code, which is likely that of a rare case."""
        is_close = self.is_whole and other.reach / _MARGIN <= self.reach <= other.reach * _MARGIN
        return (self._replace(reach=other.reach) if is_close else self) > other


@dataclass
class _Attempt:
    recipe: Recipe
    maker: Maker
    calls: list[Call] = field(default_factory=list)
    text: str = ""  # what was called, or why nothing was
    score: _Score = field(default_factory=_Score)

    @property
    def branches(self) -> frozenset[int]:
        calls = [call for call in self.calls if call.returns] or self.calls
        return frozenset().union(*(call.branches for call in calls))


def made_up(trials: Trials, index: int) -> Series:
    """A method that several classes share is called on an object of each."""
    entry = trials.program.code.entries[index]
    shared = State(chip_state(), trials.shared)
    receivers = t.members(entry.frame.items[0]) if entry.function.source.kind == "method" else (None,)
    materials = Materials(trials.linkage, trials.program.names, entry)
    found = [_Search(trials, materials, index, receiver, shared).best() for receiver in receivers]
    shared.restore()
    found = [one for one in found if one.score.returns] or [max(found, key=lambda one: one.score)]
    origins = [
        f"{len(one.calls)} made-up call{'s' * (len(one.calls) != 1)} of {one.text}"
        if one.calls
        else f"no inputs could be made up, since {one.text}"
        for one in found
    ]
    remarks = list(dict.fromkeys(remark for one in found for remark in one.maker.remarks))
    return Series(
        tick_name(trials.program, index), index, [call for one in found for call in one.calls], True, origins, remarks
    )


class _Search:
    """Starts from the likeliest recipe, and keeps each change that makes it better."""

    def __init__(
        self, trials: Trials, materials: Materials, index: int, receiver: t.Type | None, shared: State
    ) -> None:
        self._trials = trials
        self._materials = materials
        self._index = index
        self._receiver = receiver
        self._shared = shared
        self._random = Random(0)
        self._work_left = _SEARCH_WORK
        self._may_skip_constructors = False
        entries = trials.program.code.entries
        self._others = [
            number
            for number, other in enumerate(entries)
            if number != index and other.function.source.kind == "method"
            if receiver in t.members(other.frame.items[0]) and other.function.stores & materials.read
        ]

    def best(self) -> _Attempt:
        first = self._attempt({})
        best = self._climb(first)
        if not best.calls:
            self._may_skip_constructors = True
            best = self._climb(self._attempt({}))
        for what in list(best.recipe):  # a change may have come along with the one that helped
            plainer = self._attempt({key: choice for key, choice in best.recipe.items() if key != what})
            best = best if best.score.beats(plainer.score) else plainer
        if best.score.returns and (error := next((call.error for call in first.calls if call.error), None)):
            best.maker.remarks[f"Other inputs were tried first: {first.text} raised {error}."] = None
        return best if best.score.returns or not first.calls else first

    def _climb(self, best: _Attempt) -> _Attempt:
        """Tries each single change. While calls fail, two things may be wrong at once, so it then tries several."""
        waiting, idle = self._neighbours(best), 0
        for _ in range(_ATTEMPTS):
            if self._work_left < 0 or (best.score.is_whole and (idle >= _PATIENCE or not waiting)):
                break
            if waiting and (best.score.is_whole or idle < _PATIENCE):
                recipe = waiting.pop()
            elif changes := self._single_changes(best)[-self._random.randint(2, 4) :]:
                recipe = {**best.recipe, **dict(changes)}
            else:
                break
            attempt, idle = self._attempt(recipe, best), idle + 1
            if attempt.score.beats(best.score):
                is_cheap_win = attempt.score.shortest < best.score.shortest  # as buffers of one item are
                best, waiting, idle = attempt, self._neighbours(attempt) + waiting * is_cheap_win, 0
        return best

    def _neighbours(self, attempt: _Attempt) -> list[Recipe]:
        return [{**attempt.recipe, what: option} for what, option in self._single_changes(attempt)]

    def _single_changes(self, attempt: _Attempt) -> list[tuple[str, object]]:
        """To be taken from the end, where a choice with few options has as many turns as one with many."""
        turns = []
        for what, options in attempt.maker.offered.items():
            others = [one for one in options if one != attempt.recipe.get(what, options[0])]
            turns += [(self._random.random() * len(others), (what, other)) for other in others]
        return [change for _, change in sorted(turns, key=lambda turn: -turn[0])]

    def _attempt(self, recipe: Recipe, rival: _Attempt | None = None) -> _Attempt:
        """It is given up if its first calls reach nothing that those of a rival which returns did not."""
        is_good = rival and rival.score.is_whole and rival.score.is_finite and rival.score.shortest == _USEFUL_LENGTH
        seen = rival.branches if rival and is_good else None
        self._shared.restore()
        attempt = _Attempt(recipe, Maker(self._materials, recipe, self._may_skip_constructors))
        try:
            work = 0
            for call in self._calls(attempt):
                attempt.calls.append(call)
                work += _MOST_WORK if call.work is None else call.work
                if not call.returns or work > _ENOUGH_WORK:
                    break
                if seen is not None and len(attempt.calls) == _FIRST_CALLS and attempt.branches <= seen:
                    break
        except Unmade as reason:
            attempt.calls, attempt.text = [], str(reason)
            attempt.score = _Score(reach=-1)
            return attempt
        self._work_left -= work
        returning = [call for call in attempt.calls if call.returns]
        is_whole = len(returning) == len(attempt.calls)
        is_finite = all(map(_is_finite, contents(attempt.calls[-1].job.arguments).values()))
        shortest = min(attempt.maker.shortest, _USEFUL_LENGTH)
        reach = self._trials.size_of(attempt.branches)
        attempt.score = _Score(bool(returning), is_whole, 0 if is_whole else len(returning), is_finite, reach, shortest)
        return attempt

    def _calls(self, attempt: _Attempt) -> Iterator[Call]:
        maker, objects = attempt.maker, {}
        if self._receiver:
            objects["self"] = maker.make(self._receiver, "self")
        before = maker.choose("before", [None, *self._others])
        is_timed = "clock" in self._trials.reach(self._trials.program.code.entries[self._index])
        pause = maker.choose("pause", _PAUSES) if is_timed else 0
        for _ in range(CALLS):
            clock().sleep_ms(pause)
            prelude = f", {pause} ms apart" * is_timed
            if before is not None:  # as a `pop` needs a `push`
                earlier, text = self._call(maker, before, objects, "before.")
                self._work_left -= self._trials.tried(earlier, _ENOUGH_WORK).work or _ENOUGH_WORK
                prelude += f", each after {text}"
            call, text = self._call(maker, self._index, objects, "")
            attempt.text = f"{objects['self'][1]}.{text}{prelude}" if self._receiver else text + prelude
            yield self._trials.tried(call, _MOST_WORK)

    def _call(self, maker: Maker, index: int, objects: dict[str, tuple[object, str]], prefix: str) -> tuple[Call, str]:
        """Instances last from call to call, in `objects`; numbers and buffers are new each time."""
        entry: ir.Entry = self._trials.program.code.entries[index]
        arguments, texts, fills, function = {}, [], [], self._trials.function(index)
        source = entry.function.source
        parameters = {one.arg: one for one in source.parameters}
        defaults = {
            one.name: one.default for one in signature(function).parameters.values() if one.default is not one.empty
        }
        for place, (name, type_) in enumerate(zip(entry.names, entry.frame.items, strict=False)):
            is_receiver = bool(self._receiver) and place == 0
            path = "self" if is_receiver else prefix + name
            if name in defaults and maker.choose(f"{path} as its default", [True, False]):
                arguments[name] = defaults[name]
                continue
            value, text = objects.get(path) or maker.make(
                self._materials.narrowed(source.module, parameters[name], type_), path
            )
            if any(isinstance(member, t.Instance) for member in t.members(type_)):
                objects[path] = value, text
                fills += maker.fill(value, type_, path, is_input=not is_receiver)
            arguments[name] = value
            texts += [] if is_receiver else [f"{name}={text}"]
        text = f"{source.node.name}({', '.join(texts)})" + f", with {', '.join(fills)}" * bool(fills)
        return self._trials.untried(function, arguments), text


def _is_finite(leaf: object) -> bool:
    return all(math.isfinite(one) for one in (leaf if isinstance(leaf, list) else [leaf]) if isinstance(one, float))
