"""Shortens the assembly for a Cortex-M0+, around its calls to the float routines in c/rp2040_float.S.

Those calls, and the moves that set them up, are a third of the code. LLVM treats them as any other call, and its
outliner does not handle these cores.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from midge_tools.targets.back_ends.thumb_layout import laid_out

PROCESSOR = "-mcpu=cortex-m0plus"
# For the program alone. Each makes the flight stack smaller, and together they make it no slower.
_LLVM_OPTIONS = (
    "-disable-constant-hoisting",  # eight registers have no room for one
    "-jump-threading-threshold=1",
    "-split-spill-mode=size",
    "-unroll-runtime-multi-exit",  # for the loops that ask to be unrolled, and have checks
    "-inline-threshold=0",  # a function is inlined only where that saves room,
    "-inlinehint-threshold=50",  # unless it is MG_QUICK, which keeps the threshold of -Os
)
# The same holds of these, but only where no loop is compiled for speed.
_SIZE_OPTIONS = ("-enable-gvn-hoist", "-enable-pre=false", "-enable-load-pre=false", "-disable-block-placement")
_THUNK_SECTIONS = (".text.thunks_before", ".text.thunks_after")
SECTION_ORDER = "*({}.*) *(.text.__aeabi_f*) *({}.*)".format(*_THUNK_SECTIONS)  # for the linker

_SWAPPED = {
    "fadd": "fadd", "fmul": "fmul", "fsub": "frsub",
    "fcmplt": "fcmpgt", "fcmpgt": "fcmplt", "fcmple": "fcmpge", "fcmpge": "fcmple",
}  # fmt: skip
_ROUTINES = "|".join(dict.fromkeys([*_SWAPPED, "frsub", "fdiv"]))
_CALL = re.compile(rf"\tbl\t__aeabi_({_ROUTINES})")
_RESULT_SECOND = re.compile(
    r"\tmov\tr1, r0\n\t(mov|movs|ldr)\tr0, (?!.*\br[01]\b)(.*)\n\tbl\t__aeabi_(" + "|".join(_SWAPPED) + ")$",
    re.MULTILINE,
)
_RETEST = re.compile(r"(\tbl\t__aeabi_fcmp[lg][te]\n)\tcmp\tr0, #0\n(?=(?:\t(?:mov|ldr|str)\t.*\n)*\tb(?:eq|ne)\t)")
# A sum or a difference has already set the overflow flag that LLVM then finds by comparing.
_OVERFLOW_RETEST = re.compile(
    r"(\tadds\t(r\d), (?!\2)(r\d), .*\n)\tcmp\t\2, \3\n(?=\tbv[sc]\t)"
    r"|(\tsubs\t(r\d), (?!.*\5)(r\d, \S+)\n)\tcmp\t\6\n(?=\tbv[sc]\t)"
)
# The shift in `mg_is_zero` has set the Z flag, which LLVM cannot see past `mg_opaque`.
_ZERO_RETEST = re.compile(r"(\tlsls\t(r\d), r\d, #1\n)\t@APP\n\t@NO_APP\n\tcmp\t\2, #0\n(?=\tb(?:eq|ne)\t)")
_MOVABLE = re.compile(r"\t(movs?|ldr|str|lsls|adds?)\t(?!.*(\.L|\b(pc|lr)\b))r\d.*")  # means the same anywhere
_MANY_CALLERS = 8
_LONGEST_THUNK = 5  # instructions before its jump
_THUNK_ROOM = 1100  # bytes in each section: a jump reaches 2 kB, and the routines take 0.9


def flags(is_for_speed: bool) -> list[str]:
    options = _LLVM_OPTIONS if is_for_speed else (*_LLVM_OPTIONS, *_SIZE_OPTIONS)
    return ["-DMG_QUICK=static inline", *(word for option in options for word in ("-mllvm", option))]


def shortened(assembly: str) -> str:
    lines = [_without_comment(line) for line in assembly.splitlines()]
    text = "\n".join(line for line in lines if line) + "\n"
    text = _RESULT_SECOND.sub(lambda found: f"\t{found[1]}\tr1, {found[2]}\n\tbl\t__aeabi_{_SWAPPED[found[3]]}", text)
    text = _RETEST.sub(r"\1", text)  # a comparison returns with its result in the flags too
    text = _ZERO_RETEST.sub(r"\1", text)
    text = _OVERFLOW_RETEST.sub(r"\1\4", text)
    return laid_out("\n".join(_with_thunks(text.splitlines())) + "\n")


def _without_comment(line: str) -> str:
    """Each block is left starting with a label, or with a comment. Either says `Loop` if it is in one."""
    if line.startswith("\t"):
        return line if '"' in line else re.sub(r"\s+@ .*", "", line)
    return line


def _with_thunks(lines: list[str]) -> list[str]:
    """A common run of moves before a call becomes a thunk that jumps on to the routine. That costs two cycles."""
    places: dict[tuple[str, ...], set[int]] = defaultdict(set)
    for end in _calls_seldom_run(lines):
        for start in range(end - 1, end - 1 - _LONGEST_THUNK, -1):
            if not _MOVABLE.fullmatch(lines[start]):
                break
            places[tuple(lines[start : end + 1])].add(end)

    def saving(run: tuple[str, ...]) -> int:
        """In bytes, less a byte for each call that it slows."""
        return (2 * (len(run) - 1) - 1) * len(places[run]) - 2 * len(run)

    thunks: list[str] = []
    for section in _THUNK_SECTIONS:
        room = _THUNK_ROOM
        while places and saving(run := max(places, key=saving)) > 0 and (room := room - 2 * len(run)) >= 0:
            name, ends = f"mg_thunk_{len(thunks)}", places[run]
            for end in ends:
                lines[end + 1 - len(run) : end + 1] = [""] * (len(run) - 1) + [f"\tbl\t{name}"]
            places = {other: left for other, at in places.items() if (left := at - ends)}
            head = [f'\t.section\t{section}.{name},"ax",%progbits', "\t.p2align\t1", "\t.thumb_func", f"{name}:"]
            thunks.append("\n".join([*head, *run[:-1], run[-1].replace("bl", "b", 1)]))
    return [*filter(None, lines), *thunks]


def _calls_seldom_run(lines: list[str]) -> Iterator[int]:
    """Those that are in no loop, nor in a function that is called from many places."""
    callers = Counter(line.removeprefix("\tbl\t") for line in lines if line.startswith("\tbl\t"))
    is_in_loop = is_busy = False
    for number, line in enumerate(lines):
        if not line.startswith("\t"):
            is_in_loop = "Loop" in line or (is_in_loop and line.startswith(" "))
            is_busy = callers[line.partition(":")[0]] >= _MANY_CALLERS if line[0].isalpha() else is_busy
        elif not (is_in_loop or is_busy) and _CALL.fullmatch(line):
            yield number
