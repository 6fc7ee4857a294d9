"""Labels a Thumb program's finished assembly with the Python line that each instruction came from.

The code is that of a build without debugging information, so it is what a board runs. The lines come from a second
listing, made with that information and left unedited. The passes that edit assembly keep its order, so the longest
common subsequence of the two pairs their instructions, and those passes need know nothing of lines.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import count

from midge_tools.targets.back_ends.common import PROGRAM

FLAG = "-gline-tables-only"
Line = tuple[str, int]  # a module's path in an import root, and a line of it
ENTRY = (PROGRAM, 1)  # the C around a tick that was inlined into it

_FUNCTION = re.compile(r"^([A-Za-z_][\w.$]*):[^\n]*\n((?:(?!^[A-Za-z_]).)*?)(?=^\.Lfunc_end)", re.DOTALL | re.MULTILINE)
_THUNK = re.compile(r"^(mg_thunk_\d+):\n(?=((?:(?!\tbx?\t).*\n)*.*))", re.MULTILINE)  # up to its jump
_INSTRUCTION = re.compile(r"\t([a-z]\S*)\s*([^@]*)")
_PYTHON_LINE = re.compile(r"@\[? ([^@:]+\.py):([1-9]\d*):")  # the first is the innermost
_ENTRY_LINE = re.compile(rf"@ {re.escape(PROGRAM)}:[1-9]\d*:\d+$")
_MARK = re.compile(r"mg_line_\d+_(\d+)_([0-9a-f]*)")
_MOST_PAIRS = 4_000_000  # of instructions in one table; longer functions are cut at the labels that both have


def marked(assembly: str, listing: str) -> str:
    """`listing` is the compiler's assembly for the same source, with FLAG."""
    originals = {name: _located(body) for name, body in _FUNCTION.findall(listing)}
    thunks = {name: body.splitlines() for name, body in _THUNK.findall(assembly + "\n")}
    serial = count()

    def mark(line: Line | None) -> str:
        path, number = line or ("", 0)
        return f"mg_line_{next(serial)}_{number}_{path.encode().hex()}:"

    def function(found: re.Match[str]) -> str:
        texts, original = found[2].splitlines(), originals.get(found[1], [])
        if all(line in (None, ENTRY) for _, line in original):
            return found[0]
        keys = [(at, key) for at, text in enumerate(texts) for key in _keys(text, thunks)]
        paired = _paired([key for _, key in keys], [key for key, _ in original])
        lines = {at: original[partner][1] for (at, _), partner in zip(keys, paired, strict=True)}
        output, last = [f"{found[1]}:"], None
        for at, text in enumerate(texts):
            if text.startswith("\t") and lines.get(at, last) != last:
                output.append(mark(last := lines[at]))
            output.append(text)
        return "\n".join([*output, mark(None), ""])

    return _FUNCTION.sub(function, assembly)


def line_table(symbols: Mapping[str, int]) -> list[tuple[int, Line | None]]:
    """Each offset from which the code belongs to another line, or to none, in order."""
    marks = ((offset, found) for name, offset in symbols.items() if (found := _MARK.fullmatch(name)))
    rows = sorted((offset & ~1, bytes.fromhex(found[2]).decode(), int(found[1])) for offset, found in marks)
    return [(offset, (path, number) if number else None) for offset, path, number in rows]


def _keys(text: str, thunks: Mapping[str, list[str]]) -> Iterator[str]:
    """What stays the same of a label or an instruction when it is edited."""
    if text.startswith(".LBB"):
        yield text.partition(":")[0]
    elif found := _INSTRUCTION.match(text):
        operation, operands = found[1], found[2].strip()
        if operands in thunks:
            yield from (key for line in thunks[operands] if line != "\tbx\tlr" for key in _keys(line, thunks))
        elif operands.startswith("__aeabi_f") or (operation == "blx" and operands in ("r8", "r9", "r10", "r11")):
            yield "float routine"
        elif operands.startswith(".L"):
            yield "branch"
        else:
            yield f"{operation} {operands.partition('.L')[0]}"


def _located(body: str) -> list[tuple[str, Line | None]]:
    """An instruction that the compiler gives no line, such as a constant's load, goes with the next in its block."""
    blocks: list[list[tuple[str, Line | None]]] = [[]]
    line = None
    for text in body.splitlines():
        if text.startswith("\t.loc"):
            found = _PYTHON_LINE.search(text)
            line = (found[1], int(found[2])) if found else ENTRY if _ENTRY_LINE.search(text) else None
        elif text.startswith((".LBB", "@ %bb")):
            blocks.append([])
        blocks[-1] += [(key, line if text.startswith("\t") else None) for key in _keys(text, {})]
    located = []
    for block in blocks:
        last = None
        for at, (key, line) in enumerate(block):
            last = line or next((later for _, later in block[at:] if later), last)
            located.append((key, last))
    return located


def _paired(ours: list[str], theirs: list[str]) -> list[int]:
    """For each of our keys, the place of its partner among theirs, or else of what it replaced."""
    shared = (
        [key for key in ours if key.startswith(".LBB") and key in theirs]
        if len(ours) * len(theirs) > _MOST_PAIRS
        else []
    )
    if shared:
        middle = shared[len(shared) // 2]
        a, b = ours.index(middle), theirs.index(middle)
        return [*_paired(ours[:a], theirs[: b + 1]), b, *(b + at for at in _paired(ours[a + 1 :], theirs[b:]))]
    import numpy as np  # slow, and a build has no use for it

    numbers = {key: number for number, key in enumerate(theirs)}
    other = np.array([numbers[key] for key in theirs])
    lengths = np.zeros((len(ours) + 1, len(theirs) + 1), np.int32)  # of the common subsequence of two beginnings
    for row, key in enumerate(ours):
        longer = np.maximum(lengths[row, 1:], lengths[row, :-1] + (other == numbers.get(key, -1)))
        lengths[row + 1, 1:] = np.maximum.accumulate(longer)
    partners, column = [], len(theirs)
    for row in range(len(ours), 0, -1):
        while column and lengths[row, column] > lengths[row - 1, column] and theirs[column - 1] != ours[row - 1]:
            column -= 1
        partners.append(max(column - 1, 0))
        column -= bool(column) and theirs[column - 1] == ours[row - 1]
    return partners[::-1]
