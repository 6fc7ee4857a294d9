"""Reads the functions in LLVM's assembly for a Cortex-M0+, as lists of items that later passes can edit."""

import re
from dataclasses import dataclass
from typing import Literal

_PAIRS = [("eq", "ne"), ("hs", "lo"), ("mi", "pl"), ("vs", "vc"), ("hi", "ls"), ("ge", "lt"), ("gt", "le")]
OPPOSITE = dict([*_PAIRS, *((b, a) for a, b in _PAIRS)])
SPILL = "@ spill"  # ends the line of a spill or a reload

_FUNCTION = re.compile(r"^([A-Za-z_][\w.$]*):.*\n(?:\.Lfunc_begin.*\n)?\t\.fnstart\n((?s:.*?))(?=^\.Lfunc_end)", re.M)
_LITERAL = re.compile(r"^(\.LCPI\w+):\n\t\.long\t(.*)\n", re.MULTILINE)
_BRANCH = re.compile(rf"\tb({'|'.join(OPPOSITE)}|l?)\t(\.LBB\w+)")
_LOAD = re.compile(r"\tldr\t(r\d), (\.LCPI\w+)")
_RAISE = re.compile(r"\tbl\tmg_fail_\d+")
_PLACE = re.compile(r"\tmovs\tr0, #\d+")  # the number of the line that raises
_LEAVES = re.compile(r"\t(pop\t.*pc\}|bx\t.*)")
_IGNORED = re.compile(r"\s*@.*|\t\.(p2align|save|pad)\t.*")  # no unwinding tables are made
_UNKNOWN = re.compile(r"\.L|^\t?\.|^\t(?!pop).*\bpc\b")
_BLOCK = re.compile(r"\.L(BB\w+):|@ %(bb\.\d+):")
_ON_STACK = re.compile(r"r\d, (\[)?sp(?:, #(\d+))?")
_ODD_FRAME = re.compile(r"\tsp, r|sp, r\d|\tadd\tr\d, sp$")
_BLOCK_BYTES = 32  # that one instruction can reach from an address
_IN_LOOP = re.compile(r"in Loop: Header=(\w+)")


@dataclass(eq=False)
class Item:
    kind: Literal["label", "plain", "load", "branch", "raise"]
    text: str = ""  # a label's name, an instruction, the register of a load, or the call that raises
    # A literal, the label of a branch, the instruction before a call that raises, or the routine that a `blx` reaches.
    operand: str = ""
    condition: str = ""
    size: int = 2
    loop: str = ""  # the first block of the innermost loop that it is in
    is_spill: bool = False  # or a reload, of a slot on the stack that nothing else reaches
    is_aligned: bool = False  # to a word; its size then allows for the padding

    @property
    def ends_flow(self) -> bool:
        return not self.condition and (self.kind in ("branch", "raise") or bool(_LEAVES.fullmatch(self.text)))

    @property
    def callee(self) -> str:
        return "" if self.kind != "plain" else self.text[4:] if self.text.startswith("\tbl\t") else self.operand


@dataclass(eq=False)
class Function:
    name: str
    span: tuple[int, int]  # of its body in the assembly
    items: list[Item]

    @property
    def may_call(self) -> bool:
        """Anywhere, since it saves `lr` first and has no other use for it."""
        uses = [item.text for item in self.items if "lr" in item.text and re.search(r"\blr\b", item.text)]
        return uses == [self.items[0].text] and uses[0].startswith("\tpush")


def functions(assembly: str) -> list[Function]:
    """All but those that hold something unforeseen."""
    found = ((one, _parsed(one[2])) for one in _FUNCTION.finditer(assembly))
    return [Function(one[1], one.span(2), items) for one, items in found if items]


def instruction(text: str, loop: str = "") -> Item:
    text, is_spill = text.removesuffix(SPILL), text.endswith(SPILL)
    return Item(
        "plain", text, size=4 if text.startswith(("\tbl\t", "\tmrs\t", "\tmsr\t")) else 2, loop=loop, is_spill=is_spill
    )


def _parsed(text: str) -> list[Item] | None:
    literals = dict(_LITERAL.findall(text))
    items: list[Item] = []
    block = loop = ""
    for line in _LITERAL.sub("", text).splitlines():
        if found := _BLOCK.match(line):
            block, loop = found[1] or found[2], ""
        if "Loop Header" in line:
            loop = block
        elif found := _IN_LOOP.search(line):
            loop = found[1]
        if _IGNORED.fullmatch(line):
            continue
        if line.startswith(".LBB"):
            items.append(Item("label", line.partition(":")[0], size=0))
        elif found := _BRANCH.fullmatch(line):
            items.append(Item("branch", operand=found[2], condition=found[1] * (found[1] in OPPOSITE), loop=loop))
        elif (found := _LOAD.fullmatch(line)) and found[2] in literals and ".LPC" not in literals[found[2]]:
            items.append(Item("load", found[1], literals[found[2]], loop=loop))
        elif _RAISE.fullmatch(line) and items and _PLACE.fullmatch(items[-1].text):
            items.append(Item("raise", line, items.pop().text))
        elif _UNKNOWN.search(line) or not line.startswith("\t"):
            return None
        else:
            items.append(instruction(line, loop))
    _keep_plain_spills(items)
    return items


def _keep_plain_spills(items: list[Item]) -> None:
    """LLVM may also reach a slot by another kind of access, or as one of a block from its address."""
    reached: set[int] = set()
    for item in items:
        if not item.is_spill and (found := _ON_STACK.search(item.text)):
            first = int(found[2] or 0)
            reached |= set(range(first, first + (4 if found[1] else _BLOCK_BYTES)))
    is_frame_plain = not any(_ODD_FRAME.search(item.text) for item in items)
    for item in (item for item in items if item.is_spill):
        found = _ON_STACK.search(item.text)
        item.is_spill = bool(is_frame_plain and found and found[1] and int(found[2] or 0) not in reached)
