"""What each Thumb instruction reads and writes, and so which places hold a value that will still be used.

A place is a register, the flags `nz`, `c` or `v`, or one of LLVM's spill slots, such as `[sp, #8]`.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache

from midge_tools.targets.back_ends.thumb_code import Item

Places = frozenset[str]

NOWHERE: Places = frozenset()
FLAGS = frozenset({"nz", "c", "v"})
ARGUMENTS = frozenset({"r0", "r1", "r2", "r3"})
LOW = frozenset(f"r{number}" for number in range(8))
REGISTER = re.compile(r"\br[0-7]\b")

_HIGH = {"r8", "r9", "r10", "r11"}
_NZ = frozenset({"nz"})
_SUMS, _SHIFTS = ("adds", "subs", "rsbs", "adcs", "sbcs"), ("lsls", "lsrs", "asrs", "rors")
_LOGIC, _EXTENSIONS = (
    ("ands", "orrs", "eors", "bics", "muls"),
    ("uxtb", "uxth", "sxtb", "sxth", "rev", "rev16", "revsh"),
)
_CONDITIONS = {"eq": _NZ, "ne": _NZ, "mi": _NZ, "pl": _NZ, "hs": {"c"}, "lo": {"c"}, "vs": {"v"}, "vc": {"v"}}
_TWO_OPERANDS = re.compile(r"__aeabi_f(add|r?sub|mul|div|cmp..)|mg_least|mg_most")


@dataclass(frozen=True)
class Effect:
    reads: Places = NOWHERE
    writes: Places = NOWHERE
    is_pure: bool = False  # it does nothing else, so it can go if nothing reads what it writes
    is_regular: bool = False  # any low registers will do, and the first operand alone is written, if any is
    is_tied: bool = False  # it reads that operand too
    source: str = ""  # the place or constant of which it makes a copy


def effect_of(item: Item, arguments: Mapping[str, Places]) -> Effect:
    """`arguments` has the registers that some functions read."""
    if item.callee:
        default = frozenset({"r0", "r1"}) if _TWO_OPERANDS.fullmatch(item.callee) else ARGUMENTS
        return Effect(arguments.get(item.callee, default), ARGUMENTS | FLAGS)
    if item.kind == "load":
        return Effect(NOWHERE, frozenset({item.text}), True, True, source=f"={item.operand}")
    if item.kind == "plain":
        return _of_instruction(item.text, item.is_spill)
    return Effect(frozenset(_CONDITIONS.get(item.condition, FLAGS)) if item.condition else NOWHERE)


@cache
def _of_instruction(text: str, is_spill: bool) -> Effect:
    _, name, rest = [*text.split("\t"), ""][:3]
    registers, (first, _, second) = REGISTER.findall(rest), rest.partition(", ")
    named, others, target = frozenset(registers), frozenset(registers[1:]), frozenset({first})
    if name == "push" or (name in ("add", "sub") and first == "sp"):
        return Effect(named)
    if name in ("pop", "bx"):  # a function's result is in r0 to r3, and the rest are its caller's
        return Effect(LOW - named | ARGUMENTS, named - ARGUMENTS if "pc" in rest else LOW)
    if name == "blx":
        return Effect(named | ARGUMENTS, ARGUMENTS | FLAGS)
    if name in ("ldm", "stm"):
        return Effect(frozenset(registers[:1]), named) if name == "ldm" else Effect(named, frozenset(registers[:1]))
    if name == "mov" and {first, second} & _HIGH and named:  # thumb_spills.py's, which are not followed
        return Effect(named - target, named & target, is_regular=True)
    if first not in LOW or re.search(r"\b(r[89]|r1\d|lr|pc)\b", rest):
        return Effect(LOW | FLAGS, LOW | FLAGS)
    if name in ("cmp", "cmn", "tst"):
        return Effect(named, _NZ if name == "tst" else FLAGS, True, True)
    if name.startswith("str"):
        return (
            Effect(named, frozenset({second}), True, True, source=first) if is_spill else Effect(named, is_regular=True)
        )
    if name.startswith("ldr"):  # one from elsewhere may be of a device's register
        return (
            Effect(frozenset({second}), target, True, True, source=second)
            if is_spill
            else Effect(others, target, is_regular=True)
        )
    if name == "mov" or (name == "add" and second.startswith("sp, #")):
        return Effect(others, target, True, True, source=second)
    if name == "movs" and second.startswith("#"):
        return Effect(NOWHERE, target | _NZ, True, True, source=second)
    if name in (*_EXTENSIONS, "mvns"):
        return Effect(others, target | _NZ if name == "mvns" else target, True, True)
    if name in (*_SUMS, *_SHIFTS, *_LOGIC):
        is_tied = name == "muls" or ", " not in second
        flags = FLAGS if name in _SUMS else _NZ | {"c"} if name in _SHIFTS else _NZ
        keeps_carry = name in ("adcs", "sbcs") or (name in _SHIFTS and (is_tied or second.endswith("#0")))
        return Effect(
            (named if is_tied else others) | ({"c"} if keeps_carry else set()), target | flags, True, True, is_tied
        )
    return Effect(LOW | FLAGS, LOW | FLAGS)


def blocks_of(items: list[Item]) -> tuple[list[range], list[list[int]]]:
    """The basic blocks, and the numbers of those that may follow each."""
    starts = [
        at
        for at, item in enumerate(items)
        if not at or item.kind == "label" or items[at - 1].kind == "branch" or items[at - 1].ends_flow
    ]
    blocks = [range(*ends) for ends in zip(starts, [*starts[1:], len(items)], strict=True)]
    numbers = {items[at].text: number for number, at in enumerate(starts) if items[at].kind == "label"}
    following = []
    for number, block in enumerate(blocks):
        last = items[block[-1]]
        onward = [number + 1] if not last.ends_flow and number + 1 < len(blocks) else []
        following.append([*onward, numbers[last.operand]] if last.kind == "branch" else onward)
    return blocks, following


def live_after(items: list[Item], effect: Callable[[Item], Effect]) -> tuple[Places, list[Places]]:
    """The places whose values may still be read: at the function's start, and after each item."""
    (blocks, following), effects = blocks_of(items), list(map(effect, items))
    at_start, after, has_changed = [NOWHERE] * len(blocks), [NOWHERE] * len(items), True
    at_end: list[Places | None] = [None] * len(blocks)
    while has_changed:
        has_changed = False
        for number in reversed(range(len(blocks))):
            if (live := NOWHERE.union(*(at_start[other] for other in following[number]))) == at_end[number]:
                continue
            at_end[number], has_changed = live, True
            for at in reversed(blocks[number]):
                after[at], one = live, effects[at]
                if not one.is_pure or not live.isdisjoint(one.writes):
                    live = live - one.writes | one.reads
            at_start[number] = live
    return at_start[0], after
