"""Lays each Thumb function out again, with the calls that raise an error close to the checks that lead to them.

A conditional branch reaches 256 bytes. LLVM puts those calls at the function's end, so a check in a long function
jumps over a longer jump, which takes 2 or 4 bytes more, and a cycle more when it passes. Moving code moves the
literals out of reach too, so all branches and literal pools are placed anew.
"""

from collections.abc import Iterator
from dataclasses import replace

from midge_tools.targets.back_ends.thumb_code import OPPOSITE, Function, Item

# In bytes, from the instruction's address plus 4.
_NEAR, _FAR, _LITERAL_REACH = 254, 2046, 1020
_LONGEST = 8  # bytes that one item can become


def laid_out(function: Function) -> str | None:
    """Its body. None if a branch is out of reach."""
    items, prefix, may_call = _simplified(function.items), f".L{function.name}_", function.may_call
    while True:
        placer = _Placer(items, prefix)
        short = [item for item, at in placer.branches if not _reaches(item, at, placer.labels[item.operand])]
        if not short:
            return "\n".join(placer.lines) + "\n"
        for item in short:
            item.size += 2
            if _is_call(item) and not may_call:
                return None


def _is_call(branch: Item) -> bool:
    return branch.size == (6 if branch.condition else 4)


def _reaches(branch: Item, at: int, target: int) -> bool:
    reach = _NEAR if branch.condition and branch.size == 2 else _FAR
    return _is_call(branch) or -reach - 2 <= target - (at + branch.size - 2 + 4) <= reach


def _simplified(items: list[Item]) -> list[Item]:
    """Each branch goes straight to its target, however far, and one that leads to an error raises it."""
    while True:
        after: dict[str, Item] = {}
        following = items[-1]
        for item in reversed(items):
            following = following if item.kind == "label" else item
            after[item.text] = following
        simpler = list(_joined([_shortcut(item, after) for item in items]))
        if list(map(vars, simpler)) == list(map(vars, items)):
            return items
        items = simpler


def _shortcut(item: Item, after: dict[str, Item]) -> Item:
    target = after[item.operand] if item.kind == "branch" else None
    if target and not target.condition and (target.kind == "raise" or (target.kind == "plain" and target.ends_flow)):
        return replace(target, condition=item.condition) if target.kind == "raise" or not item.condition else item
    return item


def _joined(items: list[Item]) -> Iterator[Item]:
    """Drops unused labels and what cannot be reached, and joins a jump with the branch that skips it."""
    used = {item.operand for item in items if item.kind == "branch"}
    kept: list[Item] = []
    for item in items:
        if item.kind != "label":
            kept += [] if kept and kept[-1].ends_flow else [item]
        elif item.text in used:
            last, before = [None, None, *kept[-2:]][:-3:-1]
            if last and last.kind == "branch" and last.operand == item.text:
                kept.pop()
            elif last and before and _skips(before, last, item):
                kept[-2:] = [replace(last, condition=OPPOSITE[before.condition])]
            kept.append(item)
    yield from kept


def _skips(branch: Item, jump: Item, label: Item) -> bool:
    is_jump = jump.kind in ("branch", "raise") and not jump.condition
    return is_jump and branch.kind == "branch" and bool(branch.condition) and branch.operand == label.text


class _Placer:
    """One pass through a function. Raising calls and literals wait for a gap in the flow, as long as they can."""

    def __init__(self, items: list[Item], prefix: str) -> None:
        self.lines: list[str] = []
        self.labels: dict[str, int] = {}
        self.branches: list[tuple[Item, int]] = []  # each with its address
        self._prefix, self._count, self._at = prefix, 0, 0
        self._raised: dict[tuple[str, str], str] = {}  # the label of the latest copy of each call
        self._shared: dict[str, str] = {}  # and of the call itself, which other lines jump to
        self._jumps: dict[str, str] = {}  # and of the latest jump to each label, which a short branch may borrow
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

    def _place(self, item: Item, to_gap: int) -> None:
        if item.kind == "label":
            self._label(item.text)
        elif item.kind == "plain" and item.is_aligned:
            self._line("\t.p2align\t2", self._at % 4)
            self._line(item.text, 2)
        elif item.kind == "plain":
            self._line(item.text, item.size)
        elif item.kind == "load":
            self._load(item.text, item.operand)
        elif item.kind == "raise":
            self._raise(item, to_gap)
        elif item.size > 2 and self._is_behind(self._jumps.get(item.operand), _NEAR if item.condition else _FAR):
            self._line(f"\tb{item.condition}\t{self._jumps[item.operand]}", 2)
        else:
            self.branches.append((item, self._at))
            jump = f"\tb{'l' if _is_call(item) else item.condition * (item.size == 2)}\t{item.operand}"
            if item.condition and item.size > 2:
                self._line(f"\tb{OPPOSITE[item.condition]}\t{(onward := self._new_label())}", 2)
                self._jump(item, jump, item.size - 2)
                self._label(onward)
            elif item.condition:
                self._line(jump, 2)
            else:
                self._jump(item, jump, item.size)

    def _jump(self, branch: Item, text: str, size: int) -> None:
        self._jumps[branch.operand] = self._new_label()
        self._label(self._jumps[branch.operand])
        self._line(text, size)

    def _is_behind(self, label: str | None, reach: int) -> bool:
        return label is not None and self._at + 4 - self.labels[label] <= reach + 2

    def _raise(self, item: Item, to_gap: int) -> None:
        call, reach = (item.text, item.operand), _NEAR if item.condition else _FAR
        latest_start = self._at + 4 + _NEAR - 6 * len(self._calls)
        if self._is_behind(self._raised.get(call), reach):
            self._line(f"\tb{item.condition}\t{self._raised[call]}", 2)
        elif call in self._calls or (item.condition and self._at + 2 + to_gap <= latest_start):
            if call not in self._calls:
                self._calls_by = min(self._calls_by, latest_start) if self._calls else latest_start
                self._calls[call] = self._new_label()
            self._line(f"\tb{item.condition}\t{self._calls[call]}", 2)
        elif item.condition:
            self._line(f"\tb{OPPOSITE[item.condition]}\t{(onward := self._new_label())}", 2)
            self._call(call, self._new_label())
            self._label(onward)
        else:
            self._call(call, self._new_label())

    def _call(self, call: tuple[str, str], label: str) -> None:
        self._raised[call] = label
        self._label(label)
        self._line(call[1], 2)
        if self._is_behind(self._shared.get(call[0]), _FAR):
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
