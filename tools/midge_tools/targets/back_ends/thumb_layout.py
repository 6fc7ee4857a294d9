"""Lays each Thumb function out again, with the calls that raise an error close to the checks that lead to them.

A conditional branch reaches 256 bytes. LLVM puts those calls at the function's end, so a check in a long function
jumps over a longer jump, which takes 2 or 4 bytes more, and a cycle more when it passes. Moving code moves the
literals out of reach too, so all branches and literal pools are placed anew.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

_PAIRS = [("eq", "ne"), ("hs", "lo"), ("mi", "pl"), ("vs", "vc"), ("hi", "ls"), ("ge", "lt"), ("gt", "le")]
_OPPOSITE = dict([*_PAIRS, *((b, a) for a, b in _PAIRS)])
_FUNCTION = re.compile(r"(?<=\t\.fnstart\n).*?(?=^\.Lfunc_end)", re.DOTALL | re.MULTILINE)
_LITERAL = re.compile(r"^(\.LCPI\w+):\n\t\.long\t(.*)\n", re.MULTILINE)
_BRANCH = re.compile(rf"\tb({'|'.join(_OPPOSITE)}|l?)\t(\.LBB\w+)")
_LOAD = re.compile(r"\tldr\t(r\d), (\.LCPI\w+)")
_RAISE = re.compile(r"\tbl\tmg_fail_\d+")
_PLACE = re.compile(r"\tmovs\tr0, #\d+")  # the number of the line that raises
_LEAVES = re.compile(r"\t(pop\t.*pc\}|bx\t.*)")
_IGNORED = re.compile(r"\s*@.*|\t\.(p2align|save|pad)\t.*")  # no unwinding tables are made
_UNKNOWN = re.compile(r"\.L|^\t?\.|^\t(?!pop).*\bpc\b")

# In bytes, from the instruction's address plus 4.
_NEAR, _FAR, _LITERAL_REACH = 254, 2046, 1020
_LONGEST = 8  # bytes that one item can become


@dataclass(eq=False)
class _Item:
    kind: Literal["label", "plain", "load", "branch", "raise"]
    text: str = ""  # a label's name, an instruction, the register of a load, or the call that raises
    operand: str = ""  # a literal, the label of a branch, or the instruction that comes before a call that raises
    condition: str = ""
    size: int = 2

    @property
    def ends_flow(self) -> bool:
        return not self.condition and (self.kind in ("branch", "raise") or bool(_LEAVES.fullmatch(self.text)))


def laid_out(assembly: str) -> str:
    """A function that holds anything unforeseen is left as it is."""
    count = iter(range(len(assembly)))
    return _FUNCTION.sub(lambda found: _function(found[0], f".Lmg{next(count)}_") or found[0], assembly)


def _function(text: str, prefix: str) -> str | None:
    items = _parsed(text)
    if not items:
        return None
    items = _simplified(items)
    uses_of_lr = [item.text for item in items if re.search(r"\blr\b", item.text)]
    may_call = len(uses_of_lr) == 1 and items[0].text == uses_of_lr[0] and items[0].text.startswith("\tpush")
    while True:
        placer = _Placer(items, prefix)
        short = [item for item, at in placer.branches if not _reaches(item, at, placer.labels[item.operand])]
        if not short:
            return "\n".join(placer.lines) + "\n"
        for item in short:
            item.size += 2
            if _is_call(item) and not may_call:
                return None


def _is_call(branch: _Item) -> bool:
    return branch.size == (6 if branch.condition else 4)


def _reaches(branch: _Item, at: int, target: int) -> bool:
    reach = _NEAR if branch.condition and branch.size == 2 else _FAR
    return _is_call(branch) or -reach - 2 <= target - (at + branch.size - 2 + 4) <= reach


def _parsed(text: str) -> list[_Item] | None:
    literals = dict(_LITERAL.findall(text))
    items: list[_Item] = []
    for line in _LITERAL.sub("", text).splitlines():
        if _IGNORED.fullmatch(line):
            continue
        if line.startswith(".LBB"):
            items.append(_Item("label", line.partition(":")[0], size=0))
        elif found := _BRANCH.fullmatch(line):
            items.append(_Item("branch", operand=found[2], condition=found[1] if found[1] in _OPPOSITE else ""))
        elif (found := _LOAD.fullmatch(line)) and found[2] in literals and ".LPC" not in literals[found[2]]:
            items.append(_Item("load", found[1], literals[found[2]]))
        elif _RAISE.fullmatch(line) and items and _PLACE.fullmatch(items[-1].text):
            items.append(_Item("raise", line, items.pop().text))
        elif _UNKNOWN.search(line) or not line.startswith("\t"):
            return None
        else:
            items.append(_Item("plain", line, size=4 if line.startswith(("\tbl\t", "\tmrs\t", "\tmsr\t")) else 2))
    return items


def _simplified(items: list[_Item]) -> list[_Item]:
    """Each branch goes straight to its target, however far, and one that leads to an error raises it."""
    while True:
        after: dict[str, _Item] = {}
        following = items[-1]
        for item in reversed(items):
            following = following if item.kind == "label" else item
            after[item.text] = following
        simpler = list(_joined([_shortcut(item, after) for item in items]))
        if list(map(vars, simpler)) == list(map(vars, items)):
            return items
        items = simpler


def _shortcut(item: _Item, after: dict[str, _Item]) -> _Item:
    target = after[item.operand] if item.kind == "branch" else None
    if target and not target.condition and (target.kind == "raise" or (target.kind == "plain" and target.ends_flow)):
        return replace(target, condition=item.condition) if target.kind == "raise" or not item.condition else item
    return item


def _joined(items: list[_Item]) -> Iterator[_Item]:
    """Drops unused labels and what cannot be reached, and joins a jump with the branch that skips it."""
    used = {item.operand for item in items if item.kind == "branch"}
    kept: list[_Item] = []
    for item in items:
        if item.kind != "label":
            kept += [] if kept and kept[-1].ends_flow else [item]
        elif item.text in used:
            last, before = [None, None, *kept[-2:]][:-3:-1]
            if last and last.kind == "branch" and last.operand == item.text:
                kept.pop()
            elif last and before and _skips(before, last, item):
                kept[-2:] = [replace(last, condition=_OPPOSITE[before.condition])]
            kept.append(item)
    yield from kept


def _skips(branch: _Item, jump: _Item, label: _Item) -> bool:
    is_jump = jump.kind in ("branch", "raise") and not jump.condition
    return is_jump and branch.kind == "branch" and bool(branch.condition) and branch.operand == label.text


class _Placer:
    """One pass through a function. Raising calls and literals wait for a gap in the flow, as long as they can."""

    def __init__(self, items: list[_Item], prefix: str) -> None:
        self.lines: list[str] = []
        self.labels: dict[str, int] = {}
        self.branches: list[tuple[_Item, int]] = []  # each with its address
        self._prefix, self._count, self._at = prefix, 0, 0
        self._raised: dict[tuple[str, str], str] = {}  # the label of the latest copy of each call
        self._shared: dict[str, str] = {}  # and of the call itself, which other lines jump to
        self._calls: dict[tuple[str, str], str] = {}  # waiting, with their labels
        self._literals: dict[str, str] = {}
        self._calls_by = self._literals_by = 0  # the last address at which those that wait can start
        to_gap = [0] * (
            len(items) + 1
        )  # at most, from the start of each item to the end of the next that ends the flow
        for index, item in reversed(list(enumerate(items))):
            to_gap[index] = (_LONGEST if item.kind == "raise" else item.size) + to_gap[index + 1] * (not item.ends_flow)
        for index, item in enumerate(items):
            if not self._literals_can_wait(item.size + _LONGEST):
                self._line(f"\tb\t{(onward := self._new_label())}", 2)
                self._place_literals()
                self._label(onward)
            self._place(item, to_gap[index + 1])
            if item.ends_flow and not self._literals_can_wait(to_gap[index + 1] + 3 * _LONGEST):
                self._place_literals()
            elif item.ends_flow and self._at + to_gap[index + 1] > self._calls_by:
                self._place_calls()
        self._place_literals()

    def _place(self, item: _Item, to_gap: int) -> None:
        if item.kind == "label":
            self._label(item.text)
        elif item.kind == "plain":
            self._line(item.text, item.size)
        elif item.kind == "load":
            self._load(item.text, item.operand)
        elif item.kind == "raise":
            self._raise(item, to_gap)
        else:
            self.branches.append((item, self._at))
            jump = f"\tb{'l' if _is_call(item) else item.condition * (item.size == 2)}\t{item.operand}"
            if item.condition and item.size > 2:
                self._line(f"\tb{_OPPOSITE[item.condition]}\t{(onward := self._new_label())}", 2)
                self._line(jump, item.size - 2)
                self._label(onward)
            else:
                self._line(jump, item.size)

    def _raise(self, item: _Item, to_gap: int) -> None:
        call, reach = (item.text, item.operand), _NEAR if item.condition else _FAR
        latest_start = self._at + 4 + _NEAR - 6 * len(self._calls)
        if call in self._raised and self._at + 4 - self.labels[self._raised[call]] <= reach + 2:
            self._line(f"\tb{item.condition}\t{self._raised[call]}", 2)
        elif call in self._calls or (item.condition and self._at + 2 + to_gap <= latest_start):
            if call not in self._calls:
                self._calls_by = min(self._calls_by, latest_start) if self._calls else latest_start
                self._calls[call] = self._new_label()
            self._line(f"\tb{item.condition}\t{self._calls[call]}", 2)
        elif item.condition:
            self._line(f"\tb{_OPPOSITE[item.condition]}\t{(onward := self._new_label())}", 2)
            self._call(call, self._new_label())
            self._label(onward)
        else:
            self._call(call, self._new_label())

    def _call(self, call: tuple[str, str], label: str) -> None:
        self._raised[call] = label
        self._label(label)
        self._line(call[1], 2)
        if call[0] in self._shared and self._at + 4 - self.labels[self._shared[call[0]]] <= _FAR + 2:
            self._line(f"\tb\t{self._shared[call[0]]}", 2)
        else:
            self._shared[call[0]] = self._new_label()
            self._label(self._shared[call[0]])
            self._line(call[0], 4)

    def _load(self, register: str, value: str) -> None:
        if value not in self._literals:
            latest_start = (self._at + 4 & ~3) + _LITERAL_REACH - 4 * len(self._literals)
            self._literals_by = min(self._literals_by, latest_start) if self._literals else latest_start
            self._literals[value] = self._new_label()
        self._line(f"\tldr\t{register}, {self._literals[value]}", 2)

    def _literals_can_wait(self, distance: int) -> bool:
        return not self._literals or self._at + distance + 6 * len(self._calls) + 4 <= self._literals_by

    def _place_calls(self) -> None:
        for call, label in self._calls.items():
            self._call(call, label)
        self._calls = {}

    def _place_literals(self) -> None:
        self._place_calls()
        if self._literals:
            self._line("\t.p2align\t2", self._at % 4)
        for value, label in self._literals.items():
            self._line(f"{label}:\n\t.long\t{value}", 4)
        self._literals = {}

    def _new_label(self) -> str:
        self._count += 1
        return f"{self._prefix}{self._count}"

    def _label(self, name: str) -> None:
        self.labels[name] = self._at
        self.lines.append(f"{name}:")

    def _line(self, text: str, size: int) -> None:
        self.lines.append(text)
        self._at += size
