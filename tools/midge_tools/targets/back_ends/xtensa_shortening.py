"""Shortens llc's assembly for Xtensa, in ways that it leaves to GNU's assembler. Executable RAM is scarce."""

import re
from itertools import accumulate

_NARROW_IMMEDIATES = {"l32i": range(61), "s32i": range(61), "movi": range(-32, 96), "addi": (-1, *range(1, 16))}
_NARROWABLE = re.compile(
    rf"^\t(or|add|{'|'.join(_NARROW_IMMEDIATES)})\t(a\d+(?:, a\d+)*(?:, -?\d+)?)(?=\s)", re.MULTILINE
)
# The address of a local that is far up the frame, by way of a register that has no other use.
_FAR_LOCAL = re.compile(r"\tmovi\t(a\d+), (\d+)\n\tadd\t\1, a1, \1\n\taddi\t(a\d+), \1, 0\n")

_PAIRS = [("eq", "ne"), ("lt", "ge"), ("ltu", "geu"), ("eqi", "nei"), ("lti", "gei"), ("ltui", "geui")]
_PAIRS += [("eqz", "nez"), ("ltz", "gez"), ("t", "f")]
_OPPOSITE = dict([*_PAIRS, *((b, a) for a, b in _PAIRS)])
_BRANCH = re.compile(rf"\tb({'|'.join(_OPPOSITE)})\t(.*), (\.LBB\w+)")
_JUMP = re.compile(r"\tj\t(\.LBB\w+)")
_ROUNDS = 3  # each brings more branches within reach


def shortened(assembly: str) -> str:
    assembly = _FAR_LOCAL.sub(r"\tmovi\t\3, \2\n\tadd\t\3, a1, \3\n", assembly)
    lines = [line for line in _NARROWABLE.sub(_narrowed, assembly).splitlines() if not line.lstrip().startswith("#")]
    for number in range(_ROUNDS):
        lines = _with_short_branches(lines, f".LBBjump{number}_")
    return "\n".join(lines) + "\n"


def _narrowed(found: re.Match[str]) -> str:
    """In its two-byte form, if it has one."""
    name, operands = found[1], found[2].split(", ")
    if (name == "or" and operands[1] == operands[2]) or (name == "addi" and operands[2] == "0"):
        return f"\tmov.n\t{operands[0]}, {operands[1]}"
    fits = name == "add" or (name != "or" and int(operands[-1]) in _NARROW_IMMEDIATES[name])
    return f"\t{name}.n\t{found[2]}" if fits else found[0]


def _with_short_branches(lines: list[str], prefix: str) -> list[str]:
    """llc skips over a jump wherever a branch might not reach. Distances only shrink, so one that reaches now will."""
    addresses = [0, *accumulate(map(_most_bytes, lines))]
    labels = {line.partition(":")[0]: addresses[at] for at, line in enumerate(lines) if line.startswith(".LBB")}
    jumps: dict[str, int] = {}  # the line of the latest to each label, which a branch may borrow
    changed, borrowed = list(lines), set()
    for at, line in enumerate(lines):
        if jump := _JUMP.fullmatch(changed[at]):
            jumps[jump[1]] = at
        if not (branch := _BRANCH.fullmatch(line)):
            continue
        condition, operands, label = branch.groups()
        start, reach = addresses[at] + 4, 2048 if condition.endswith("z") else 128
        if (jump := _JUMP.fullmatch(lines[at + 1])) and lines[at + 2].startswith(f"{label}:"):
            opposite, earlier = f"\tb{_OPPOSITE[condition]}\t{operands}", jumps.get(jump[1])
            if -reach <= labels[jump[1]] - start < reach:
                changed[at : at + 2] = f"{opposite}, {jump[1]}", ""
            elif earlier is not None and -reach <= addresses[earlier] - start:
                changed[at : at + 2] = f"{opposite}, {prefix}{earlier}", ""
                borrowed.add(earlier)
        elif condition in ("eqz", "nez") and 0 < labels[label] - start < 64 and re.match(r"\t[a-z]", lines[at + 1]):
            changed[at] = f"\tb{condition}.n\t{operands}, {label}"
    return [text for at, line in enumerate(changed) for text in (f"{prefix}{at}:" * (at in borrowed), line) if text]


def _most_bytes(line: str) -> int:
    if line.startswith("\t.p2align\t"):
        return 1 << int(line.split()[1].rstrip(","))
    return 0 if not line.startswith("\t") or line[1] == "." else 2 if ".n" in line.split()[0] else 3
