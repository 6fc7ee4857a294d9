"""Moves the runs of Thumb instructions that recur into thunks. LLVM's own outliner does not handle a Cortex-M0+.

A run that ends in a call costs two cycles, since its thunk jumps on to the callee. Any other costs five. A call changes
no flag and no register but `lr`, so a run may hold a comparison, or use the stack.
"""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from midge_tools.targets.back_ends.thumb_code import Function, Item, instruction

# A thunk lies before the section that it jumps into, its home. These are the support routines that may have any.
_SUMS = ("__aeabi_fsub", "__aeabi_frsub", "__aeabi_fadd")  # which stay together
_OTHERS = ("mg_least", "mg_most", *(f"__aeabi_f{name}" for name in ("mul", "div", "cmplt", "cmple", "cmpgt", "cmpge")))
_HOMES = dict.fromkeys(_SUMS, _SUMS[0]) | {name: name for name in _OTHERS}
SECTION_ORDER = " ".join(f"*(.text.before.{name}.*) *(.text.{name})" for name in _HOMES)  # for the linker

_MOVABLE = re.compile(r"\t(?!push|pop|b(?!ics)|cps|mrs|msr|udf)\w+\t(?!sp\b)(?!.*\b(lr|pc)\b).*")  # the same anywhere
_LONGEST = 24  # items in a run
_ROOM = 1700  # bytes of thunks before one home: a jump reaches 2 kB
_LITERAL_BYTES = 3  # on average, since loads near one another share theirs
_CYCLE_BYTES = 0.15  # that a cycle is worth, where code is not hot
_MANY_CALLERS = 8
_SHORT_LOOP, _SHORT_FUNCTION = 120, 180  # items; a longer one is seldom run often


@dataclass
class _Thunk:
    name: str
    items: list[Item]
    entries: dict[int, str] = field(default_factory=dict)  # shorter thunks that are its tails, by where they start


def outline(functions: Sequence[Function], is_for_speed: bool) -> dict[str, str]:
    """Changes their items. Gives the thunks' assembly, by the name of the function that it must come before."""
    homes = _HOMES | {one.name: one.name for one in functions}
    room: dict[str, int] = defaultdict(lambda: _ROOM)
    hot, thunks = _hot_items(functions, is_for_speed), list[_Thunk]()
    for _ in range(1 if is_for_speed else 2):  # the second round's runs may end in a call of a thunk
        items = [item for one in functions for item in one.items]
        has_lr_free = {item for one in functions if one.may_call and not is_for_speed for item in one.items}
        changes: dict[Item, Item | None] = {}
        for run, starts in _best_runs(items, list(_repeats(items, hot, has_lr_free, homes)), homes, room):
            thunks.append(thunk := _Thunk(f"mg_thunk_{len(thunks)}", run))
            homes[thunk.name] = homes.get(run[-1].callee, thunk.name)
            for start in starts:
                changes |= dict.fromkeys(items[start : start + len(run)])
                changes[items[start]] = instruction(f"\tbl\t{thunk.name}")
        for one in functions:
            one.items = [kept for item in one.items if (kept := changes.get(item, item))]
    texts: dict[str, str] = defaultdict(str)
    for thunk in _with_shared_tails(thunks):
        texts[homes[thunk.name]] += _assembly(thunk, homes[thunk.name])
    return texts


def _hot_items(functions: Sequence[Function], is_for_speed: bool) -> set[Item]:
    """Those in loops, and in functions that are called from many places."""
    hot: set[Item] = set()
    callers = Counter(item.callee for function in functions for item in function.items)
    for function in functions:
        sizes = Counter(item.loop for item in function.items)
        hot |= {item for item in function.items if item.loop and (is_for_speed or sizes[item.loop] < _SHORT_LOOP)}
        if callers[function.name] >= _MANY_CALLERS and (is_for_speed or len(function.items) < _SHORT_FUNCTION):
            hot |= set(function.items)
    return hot


def _repeats(
    items: list[Item], hot: set[Item], has_lr_free: set[Item], homes: dict[str, str]
) -> Iterator[tuple[int, list[int]]]:
    """Each run that could be a thunk and is in several places, as its length and their starts."""
    keys = [(item.text, item.operand) if item not in hot and _can_move(item, homes) else None for item in items]
    keys.append(None)
    groups = [list(range(len(items)))]
    for length in range(1, _LONGEST + 1):
        by_run: dict[object, list[int]] = defaultdict(list)
        for number, group in enumerate(groups):
            for start in group:
                if key := keys[start + length - 1]:
                    by_run[number, key].append(start)
        groups = []
        for starts in (starts for starts in by_run.values() if len(starts) > 1):
            if items[starts[0] + length - 1].callee:
                yield length, starts
            else:
                groups.append(starts)
                yield length, [start for start in starts if items[start] in has_lr_free]


def _can_move(item: Item, homes: dict[str, str]) -> bool:
    return item.kind == "load" or item.callee in homes or (item.kind == "plain" and bool(_MOVABLE.fullmatch(item.text)))


def _best_runs(
    items: list[Item], repeats: list[tuple[int, list[int]]], homes: dict[str, str], room: dict[str, int]
) -> Iterator[tuple[list[Item], list[int]]]:
    """The one that saves most of those that are left, again and again, with the starts of its places."""
    is_taken = bytearray(len(items))

    def loss(length: int, starts: list[int]) -> float:
        run = items[starts[0] : starts[0] + length] if starts else []
        return _thunk_bytes(run) - _saving(run) * len(starts) if run else 0

    queue = [entry for repeat in repeats if (entry := (loss(*repeat), *repeat))[0] < 0]
    heapq.heapify(queue)
    while queue:
        before, length, places = heapq.heappop(queue)
        starts: list[int] = []
        for start in places:
            if not any(is_taken[start : start + length]) and not (starts and start < starts[-1] + length):
                starts.append(start)
        if before < (now := loss(length, starts)):
            if now < 0:
                heapq.heappush(queue, (now, length, starts))
            continue
        run = items[starts[0] : starts[0] + length]
        if home := homes.get(run[-1].callee):
            if room[home] <= _thunk_bytes(run):
                continue
            room[home] -= _thunk_bytes(run) + 1
        for start in starts:
            is_taken[start : start + length] = b"\1" * length
        yield run, starts


def _literals(run: list[Item]) -> list[str]:
    return list(dict.fromkeys(item.operand for item in run if item.kind == "load"))


def _saving(run: list[Item]) -> float:
    """The bytes that each place saves, less what its cycles are worth."""
    cycles = 6 - run[-1].size if run[-1].callee else 5
    return sum(item.size for item in run) + _LITERAL_BYTES * len(_literals(run)) - 4 - _CYCLE_BYTES * cycles


def _thunk_bytes(run: list[Item]) -> int:
    """With a byte, on average, to align its literals."""
    literals = len(_literals(run))
    return sum(item.size for item in run if not item.callee) + 2 + 4 * literals + bool(literals)


def _with_shared_tails(thunks: list[_Thunk]) -> list[_Thunk]:
    """One that ends in a call, and is the tail of another, becomes a second entry to that."""
    tails: dict[tuple[tuple[str, str], ...], tuple[_Thunk, int]] = {}
    kept = []
    for thunk in sorted(thunks, key=lambda one: -len(one.items)):
        run = tuple((item.text, item.operand) for item in thunk.items)
        if run in tails and tails[run][1] not in tails[run][0].entries:
            tails[run][0].entries[tails[run][1]] = thunk.name
            continue
        kept.append(thunk)
        if thunk.items[-1].callee:
            tails |= {run[start:]: (thunk, start) for start in range(1, len(run)) if run[start:] not in tails}
    return kept


def _assembly(thunk: _Thunk, home: str) -> str:
    """It has a frame size, as a C function has, so that the call graph follows only its jump."""
    labels = {value: f".L{thunk.name}_{number}" for number, value in enumerate(_literals(thunk.items))}
    section = f".text.before.{home}.{thunk.name}"
    lines = [f'\t.section\t{section},"ax",%progbits', "\t.p2align\t1"]
    for at, item in enumerate(thunk.items):
        if name := thunk.entries.get(at) if at else thunk.name:
            lines += ["\t.thumb_func", f"{name}:"]
        if item.kind == "load":
            lines.append(f"\tldr\t{item.text}, {labels[item.operand]}")
        else:
            lines.append(f"\tb\t{item.callee}" if item.callee else item.text)
    lines += [] if thunk.items[-1].callee else ["\tbx\tlr"]
    lines += [f"\t.p2align\t2\n{label}:\n\t.long\t{value}" for value, label in labels.items()]
    lines += [f'\t.section\t.stack_sizes,"o",%progbits,{section}', f"\t.long\t{thunk.name}", "\t.byte\t0", ""]
    return "\n".join(lines)
