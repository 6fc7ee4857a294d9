"""LLVM 22 for the ESP32's Xtensa cores, with the detours that its young back end needs."""

import re
from collections.abc import Sequence
from pathlib import Path

from midge_tools.targets.back_ends.common import run_checked
from midge_tools.targets.back_ends.llvm import find_llvm
from midge_tools.targets.back_ends.xtensa_linker import LITERAL_SECTION
from midge_tools.targets.back_ends.xtensa_linker import link as link
from midge_tools.targets.back_ends.xtensa_shortening import shortened

# No core that QEMU emulates with floats has the high half of a product, so code that used it could not be tested.
_PROCESSOR = ("-mtriple=xtensa", "-mcpu=esp32", "-mattr=-mul32high")
_FLOAT_CONSTANT = re.compile(r"float -?\d[\w.+-]*")
_INTEGER_TO_FLOAT = re.compile(
    r"= (?P<sign>[su])itofp (?:nneg )?(?P<operand>(?P<type>i(?:[12]?\d|3[012])) (?P<value>%\S+)) to float"
)
_DIVISION = re.compile(
    r"^(?P<rest>  \S+ = [su](?:div|rem) (?:exact )?(?P<type>i(?:8|16|32)) \S+, )(?P<divisor>%[\w.]+)", re.MULTILINE
)


def version() -> str:
    return find_llvm().versions


def compile_object(flags: Sequence[str], source: Path, output: Path) -> None:
    """clang refuses -mcpu=esp32, and llc's own object files misalign their literals; so there are three steps."""
    tools, scratch = find_llvm().paths, output.parent
    text = output.with_suffix(".s")
    if source.suffix == ".c":
        code = output.with_suffix(".ll")
        run_checked("clang", [tools["clang"], *flags, "-S", "-emit-llvm", source.name, "-o", code.name], scratch)
        code.write_text(_with_pinned_divisions(_with_hidden_choices(code.read_text("utf-8"))), "utf-8")
        options = [*_PROCESSOR, "-function-sections", "-data-sections", "-stack-size-section"]
        run_checked("llc", [tools["llc"], *options, "-fp-contract=off", code.name, "-o", text.name], scratch)
        text.write_text(shortened(_with_literals_apart(text.read_text("utf-8"))), "utf-8")
    else:
        text = source
    options = ["-triple=xtensa", "-mcpu=esp32", "-filetype=obj"]
    run_checked("llvm-mc", [tools["llvm-mc"], *options, text.name, "-o", output.name], scratch)


def _with_hidden_choices(code: str) -> str:
    """llc crashes on a choice between two float constants, for which it makes a table.

    So wherever it could find one, an operand goes through an empty `asm`, which costs nothing and hides its value.
    """
    lines: list[str] = []

    def define(instruction: str) -> str:
        lines.append(f"  %hidden.{len(lines)} = {instruction}")
        return f"%hidden.{len(lines) - 1}"

    def hidden(word: str) -> str:
        return define(f'call i32 asm "", "=r,0"(i32 {word}) nounwind memory(none)')

    def constant(found: re.Match[str]) -> str:
        word = hidden(define(f"bitcast {found[0]} to i32"))
        return "float " + define(f"bitcast i32 {word} to float")

    def conversion(found: re.Match[str]) -> str:
        extension = "zext" if found["sign"] == "u" else "sext"
        word = found["value"] if found["type"] == "i32" else define(f"{extension} {found['operand']} to i32")
        return f"= {found['sign']}itofp i32 {hidden(word)} to float"

    for line in code.splitlines():
        if " = select " in line or re.search(r" call .*@llvm\.copysign\.", line):
            line = _FLOAT_CONSTANT.sub(constant, line, count=1)
        lines.append(_INTEGER_TO_FLOAT.sub(conversion, line))
    return "\n".join(lines) + "\n"


def _with_pinned_divisions(code: str) -> str:
    """llc does not know that a division by zero traps, and may lift one out of a loop, above the test for zero.

    So each divisor goes through an empty `asm` with side effects, which cannot be moved.
    """

    def pin(found: re.Match[str]) -> str:
        name, kind = f"%pinned.{found.start()}", found["type"]
        return f'  {name} = call {kind} asm sideeffect "", "=r,0"({kind} {found["divisor"]})\n{found["rest"]}{name}'

    return _DIVISION.sub(pin, code)


def _with_literals_apart(assembly: str) -> str:
    """Gives each distinct literal a section, so that the linker pools them and works out each load's distance.

    Left to llvm-mc, a load from its own section is sometimes a word off, with no error.
    """
    values = dict(re.findall(r"^\t\.literal ([^,]+), (.*)$", assembly, flags=re.MULTILINE))
    numbers = {value: number for number, value in enumerate(dict.fromkeys(values.values()))}
    assembly = re.sub(r"^\t\.literal(_position| .*)$", "", assembly, flags=re.MULTILINE)
    assembly = re.sub(
        r"^(\tl32r\ta\d+), (\S+)",
        lambda load: f"{load[1]}, .Lliteral{numbers[values[load[2]]]}",
        assembly,
        flags=re.MULTILINE,
    )
    return assembly + "".join(
        f'\t.section {LITERAL_SECTION}{number},"ax",@progbits\n\t.p2align 2\n.Lliteral{number}: .long {value}\n'
        for value, number in numbers.items()
    )
