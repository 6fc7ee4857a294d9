"""Shortens LLVM's assembly for a Cortex-M0+, much of which is calls of the float routines in c/rp2040_float.S."""

import re

from midge_tools.targets.back_ends.thumb_code import SPILL, Function, functions
from midge_tools.targets.back_ends.thumb_copies import remove_copies
from midge_tools.targets.back_ends.thumb_layout import laid_out
from midge_tools.targets.back_ends.thumb_outlining import outline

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
_MACROS = ("-DMG_QUICK=static inline", "-DMG_IN_REGISTERS=__attribute__((swiftcall))")

_RETEST = re.compile(r"(\tbl\t__aeabi_fcmp[lg][te]\n)\tcmp\tr0, #0\n(?=(?:\t(?:mov|ldr|str)\t.*\n)*\tb(?:eq|ne)\t)")
# A sum or a difference has already set the overflow flag that LLVM then finds by comparing.
_OVERFLOW_RETEST = re.compile(
    r"(\tadds\t(r\d), (?!\2)(r\d), .*\n)\tcmp\t\2, \3\n(?=\tbv[sc]\t)"
    r"|(\tsubs\t(r\d), (?!.*\5)(r\d, \S+)\n)\tcmp\t\6\n(?=\tbv[sc]\t)"
)
# The shift in `mg_is_zero` has set the Z flag, which LLVM cannot see past `mg_opaque`.
_ZERO_RETEST = re.compile(r"(\tlsls\t(r\d), r\d, #1\n)\t@APP\n\t@NO_APP\n\tcmp\t\2, #0\n(?=\tb(?:eq|ne)\t)")
_SPILL = re.compile(r"\t(ldr|str)\tr\d, \[sp.*@ 4-byte (Spill|Reload)")
_HELD = re.compile(r"^mg_held_routines:\n((?:\t\.long\t\w+\n)+)", re.MULTILINE)
_TICK_CODE = ("p_", "mg_entry_")  # how its functions' names begin
_TICK_FUNCTION = re.compile(rf"^(?:{'|'.join(_TICK_CODE)})\w+:.*?^\.Lfunc_end", re.DOTALL | re.MULTILINE)
_HIGH_REGISTERS = ("r8", "r9", "r10", "r11")


def flags(is_for_speed: bool) -> list[str]:
    options = _LLVM_OPTIONS if is_for_speed else (*_LLVM_OPTIONS, *_SIZE_OPTIONS)
    return [*_MACROS, *(word for option in options for word in ("-mllvm", option))]


def shortened(assembly: str, is_for_speed: bool) -> str:
    lines = [_without_comment(line) for line in assembly.splitlines()]
    text = "\n".join(line for line in lines if line) + "\n"
    text = _RETEST.sub(r"\1", text)  # a comparison returns with its result in the flags too
    text = _ZERO_RETEST.sub(r"\1", text)
    text = _OVERFLOW_RETEST.sub(r"\1\4", text)
    found = functions(text)
    tick_code = [function for function in found if function.name.startswith(_TICK_CODE)]
    remove_copies(tick_code)  # the binding has a function that returns twice
    _call_through_registers(text, tick_code)
    thunks = outline(found, is_for_speed)
    if _HELD.search(text):
        _avoid_false_pointers(found)
    parts, end = [], 0
    for function in found:
        start = text.rindex("\t.section\t", end, function.span[0])
        body = laid_out(function) or text[slice(*function.span)]
        parts += [text[end:start], thunks.pop(function.name, ""), text[start : function.span[0]], body]
        end = function.span[1]
    return "".join([*parts, text[end:], *thunks.values()])


def _call_through_registers(assembly: str, tick_code: list[Function]) -> None:
    """Those that `enter_tick` in c/binding.h fills, unless LLVM has a use for them, which is rare."""
    table, code = _HELD.search(assembly), "".join(_TICK_FUNCTION.findall(assembly))
    if not table or re.search(rf"\b({'|'.join(_HIGH_REGISTERS)})\b", code):
        return
    registers = dict(zip(table[1].split()[1::2], _HIGH_REGISTERS, strict=True))
    for item in (item for one in tick_code for item in one.items if item.callee in registers):
        item.text, item.operand, item.size = f"\tblx\t{registers[item.callee]}", item.callee, 2


def _avoid_false_pointers(found: list[Function]) -> None:
    """The collector scans the image, where `movs r0, #0` to `#3` in a word's upper half looks like an address in RAM.

    It would keep whatever garbage is there. A vehicle's image itself lies at the addresses that `#1` gives.
    """
    for item in (item for function in found for item in function.items):
        if item.text == "\tmovs\tr0, #0":
            item.text = "\teors\tr0, r0"
        elif item.text in ("\tmovs\tr0, #2", "\tmovs\tr0, #3"):
            item.is_aligned, item.size = True, 4


def _without_comment(line: str) -> str:
    """Each block is left starting with a label, or with a comment. Either says `Loop` if it is in one."""
    if line.startswith("\t"):
        return line if '"' in line else re.sub(r"\s+@ .*", "", line) + SPILL * bool(_SPILL.fullmatch(line))
    return line
