"""Keeps in r8 to r11 the values that a Cortex-M0+ function's loops would reload from the stack.

LLVM leaves those registers idle, since few instructions can use them. A move from one takes a cycle, and a load two.
"""

import re
from collections import Counter

_FUNCTION = re.compile(r"(?<=\t\.fnstart\n).*?(?=^\.Lfunc_end)", re.DOTALL | re.MULTILINE)
_ACCESS = re.compile(r"\t(\w+)\t(r\d), \[sp(?:, #(\d+))?\]\s*(@ 4-byte (?:Spill|Reload))?")
_ADDRESS = re.compile(r"\t(?:add|mov)\tr\d, sp(?:, #(\d+))?$", re.MULTILINE)
_PROLOGUE = re.compile(r"\tpush\t\{r4,.*lr\}\n(?:\t\..*\n)*\tsub\tsp, #\d+\n")
_EPILOGUE = re.compile(r"\tadd\tsp, #\d+\n\tpop\t\{r4,.*pc\}\n")
_MOVES_STACK = re.compile(r"^\t(push|pop|\w+\tsp,|add\tr\d, sp, r|add\tr\d, sp$)", re.MULTILINE)
_DEPTH = re.compile(r"(?:Header:|Header=\S+) Depth=(\d+)")
_REGISTERS = ("r8", "r9", "r10", "r11")
_BLOCK_BYTES = 32  # that one instruction can reach from an address on the stack
_TURNS = 8  # that a loop is taken to make
_LEAST_SAVING = 7  # cycles; saving and restoring a register takes six


def in_high_registers(assembly: str) -> str:
    """It needs LLVM's comments, which tell spills and loops."""
    return _FUNCTION.sub(lambda found: _function(found[0]), assembly)


def _function(text: str) -> str:
    frames = len(_PROLOGUE.findall(text)), len(_EPILOGUE.findall(text))
    if frames[0] != 1 or len(_MOVES_STACK.findall(text)) != 2 * sum(frames) or re.search(r"\br(8|9|10|11)\b", text):
        return text
    savings = _savings(text)
    homes = dict(
        zip((slot for slot, saved in savings.most_common() if saved >= _LEAST_SAVING), _REGISTERS, strict=False)
    )

    def moved(found: re.Match[str]) -> str:
        home = homes.get(int(found[3] or 0))
        return (
            found[0]
            if not home
            else f"\tmov\t{found[2]}, {home}"
            if found[1] == "ldr"
            else f"\tmov\t{home}, {found[2]}"
        )

    # Each slot keeps the register's old value instead. r4 is free there: it has been pushed, or is about to be popped.
    saves = "".join(f"\tmov\tr4, {home}\n\tstr\tr4, [sp, #{slot}]\n" for slot, home in homes.items())
    restores = "".join(f"\tldr\tr4, [sp, #{slot}]\n\tmov\t{home}, r4\n" for slot, home in homes.items())
    text = "\n".join(moved(found) if (found := _ACCESS.fullmatch(line)) else line for line in text.split("\n"))
    return _EPILOGUE.sub(lambda found: restores + found[0], _PROLOGUE.sub(lambda found: found[0] + saves, text))


def _savings(text: str) -> Counter[int]:
    """For each slot that only spills use, the cycles that a register would save."""
    savings: Counter[int] = Counter()
    barred = {int(start or 0) + offset for start in _ADDRESS.findall(text) for offset in range(_BLOCK_BYTES)}
    depth = 0
    for line in text.splitlines():
        if line.startswith((".LBB", "@ %bb")):
            depth = 0
        if found := _DEPTH.search(line):
            depth = int(found[1])
        if access := _ACCESS.match(line):
            savings[int(access[3] or 0)] += _TURNS**depth * (depth > 0)
            if not access[4]:
                barred.add(int(access[3] or 0))
    return Counter({slot: saved for slot, saved in savings.items() if slot not in barred})
