"""What a stretch of code may change."""

from dataclasses import dataclass

from midge_tools.compiler import ir


@dataclass(frozen=True)
class Changes:
    slots: frozenset[ir.Slot] = frozenset()
    runs_python: bool = False  # so any field, and the length of any buffer

    def reach(self, slot: ir.Slot | None) -> bool:
        """Whether a field may be among them, or with None, a buffer's length and storage."""
        return self.runs_python or slot in self.slots


class Effects:
    def __init__(self) -> None:
        self._functions: dict[ir.Function, Changes] = {}

    def of_function(self, function: ir.Function) -> Changes:
        if function not in self._functions:
            self._functions[function] = self.of(function.body)
        return self._functions[function]

    def of(self, block: ir.Block) -> Changes:
        slots: set[ir.Slot] = set()
        runs_python = False
        for statement in ir.statements(block):
            match statement:
                case ir.Assign(ir.Field(slot=slot)):
                    slots.add(slot)
                case ir.Assign(value=ir.Primitive(runs_python=True)):
                    runs_python = True
                case ir.Assign(value=ir.Call(function=function)):
                    slots |= self.of_function(function).slots
                    runs_python |= self.of_function(function).runs_python
        return Changes(frozenset(slots), runs_python)


def assigned(block: ir.Block) -> dict[ir.Variable, None]:
    """The variables that it assigns, in order."""
    found: dict[ir.Variable, None] = {}
    for statement in ir.statements(block):
        match statement:
            case ir.Assign(ir.Variable() as target):
                found[target] = None
            case ir.Merge(pairs):
                found |= dict.fromkeys(target for target, _ in pairs)
    return found


def assigned_before_loops(body: ir.Block) -> dict[str, set[str]]:
    """By each loop's label, the variables that are assigned on every way to it."""
    found: dict[str, set[str]] = {}
    arriving: dict[str, list[set[str]]] = {}

    def through(block: ir.Block, names: set[str] | None) -> set[str] | None:
        for statement in ir.flattened(block):
            ends = [names]
            match statement:
                case ir.Label(name):
                    ends += arriving.pop(name, [])
                case _ if names is None:
                    pass
                case ir.Assign() | ir.Merge():
                    names |= {one.name for one in assigned([statement])}
                case ir.If(_, then, otherwise):
                    ends = [through(then, set(names)), through(otherwise, set(names))]
                case ir.Loop(label, inner):
                    found[label] = names
                    ends = [through(inner, set(names))]
                case ir.Jump(label):
                    arriving.setdefault(label, []).append(names)
                    ends = []
                case ir.Return() | ir.Raise():
                    ends = []
            reached = [end for end in ends if end is not None]
            names = (set.intersection(*reached) if reached[1:] else reached[0]) if reached else None
        return names

    through(body, set())
    return found


def has_effect(statement: ir.Statement) -> bool:
    """Whether running it a second time could be noticed. The blocks under it are not looked at."""
    match statement:
        case ir.Assign(ir.Variable(), value):
            return isinstance(value, ir.Call) or (isinstance(value, ir.Primitive) and not value.is_pure)
    return not isinstance(statement, ir.Merge | ir.If | ir.Loop | ir.Label | ir.Jump | ir.Return | ir.Raise | ir.Check)


def loops(block: ir.Block) -> list[ir.Loop]:
    """Each before those inside it."""
    return [statement for statement in ir.statements(block) if isinstance(statement, ir.Loop)]
