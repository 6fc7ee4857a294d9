"""What a name at the top of a module or a class can stand for."""

import ast
from dataclasses import dataclass, field
from typing import Literal

from midge_tools.compiler.diagnostics import Place, Refusal
from midge_tools.compiler.sources import Module

FunctionKind = Literal["function", "method", "staticmethod", "classmethod", "property", "setter"]


@dataclass(frozen=True)
class External:
    """Something that the program does not define, such as `math.sin`, `builtins.len` or `midge.subset.tick`."""

    name: str


ENUM, FLAG = External("midge.subset.Enum"), External("midge.subset.Flag")


@dataclass(frozen=True)
class Assigned:
    """A module-level name that one assignment binds."""

    module: Module
    name: str
    statement: ast.Assign | ast.AnnAssign


@dataclass(eq=False)
class Function:
    module: Module
    node: ast.FunctionDef | ast.AsyncFunctionDef
    owner: "Class | None"
    kind: FunctionKind
    is_tick: bool = False
    is_generated: bool = False  # so that its node is in no module's tree
    refusal: Refusal | None = None  # why it cannot be compiled, should a tick reach it

    @property
    def name(self) -> str:
        return f"{self.owner.name}.{self.node.name}" if self.owner else self.node.name

    @property
    def place(self) -> Place:
        return self.module.place(self.node)

    @property
    def first_line(self) -> int:
        """Of its decorators, if it has any."""
        return min(node.lineno for node in [self.node, *self.node.decorator_list])

    @property
    def positional(self) -> list[ast.arg]:
        return self.node.args.posonlyargs + self.node.args.args

    @property
    def parameters(self) -> list[ast.arg]:
        return self.positional + self.node.args.kwonlyargs

    @property
    def defaults(self) -> dict[str, ast.expr]:
        arguments = self.node.args
        pairs = [
            *zip(reversed(self.positional), reversed(arguments.defaults), strict=False),
            *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
        ]
        return {parameter.arg: default for parameter, default in pairs if default}

    @property
    def is_stub(self) -> bool:
        """Whether it does nothing, and a subclass overrides it."""
        lines = (line.value if isinstance(line, ast.Expr) else line for line in self.node.body)
        heirs = self.owner.family[1:] if self.owner else []
        is_overridden = any(self.node.name in heir.own for heir in heirs)
        return is_overridden and all(isinstance(line, ast.Pass | ast.Constant) for line in lines)

    @property
    def has_receiver(self) -> bool:
        return self.kind not in ("function", "staticmethod")


@dataclass(eq=False)
class Class:
    """Its members include those that it inherits."""

    module: Module
    node: ast.ClassDef
    kind: Literal["instance", "value", "protocol"] = "instance"
    methods: dict[str, Function] = field(default_factory=dict)
    setters: dict[str, Function] = field(default_factory=dict)
    annotations: dict[str, ast.expr] = field(default_factory=dict)
    assignments: dict[str, ast.Assign | ast.AnnAssign] = field(default_factory=dict)  # in the class body
    stored: set[str] = field(default_factory=set)  # names that its methods assign through `self`
    lacked: set[str] = field(default_factory=set)  # special methods that tick code would have called, had it had them
    reached: set[str] = field(default_factory=set)  # methods and constants that tick code looked up through it
    own: set[str] = field(default_factory=set)  # the methods and assignments of its own body
    base: "Class | None" = None
    builtin_base: External | None = None  # at the top of its lineage, such as `framebuf.FrameBuffer`
    subclasses: list["Class"] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def is_enumeration(self) -> bool:
        return self.builtin_base in (ENUM, FLAG)

    @property
    def lineage(self) -> list["Class"]:
        """It, its base, and so on."""
        return [self, *(self.base.lineage if self.base else ())]

    @property
    def family(self) -> list["Class"]:
        """It, and all that inherit from it."""
        return [self, *(one for subclass in self.subclasses for one in subclass.family)]

    @property
    def relatives(self) -> list["Class"]:
        return self.lineage[-1].family

    def definer(self, name: str) -> "Class":
        """The class whose body gives it that method or assignment."""
        return next((one for one in self.lineage if name in one.own), self)

    def annotator(self, name: str) -> "Class":
        """The class in which that annotation is written."""
        return [one for one in self.lineage if one.annotations.get(name) is self.annotations[name]][-1]

    @property
    def full_name(self) -> str:
        return f"{self.module.name}.{self.name}"

    @property
    def functions(self) -> list[Function]:
        """Those of its own body."""
        return [one for one in (*self.methods.values(), *self.setters.values()) if one.owner is self]

    def why_frozen(self, field_name: str) -> str:
        return f"{self.name} is a @value, so only its __init__ can set '{field_name}'; make a new {self.name}"

    def instead_of(self, method: str) -> str:
        """What to do about a special method that it lacks. A user cannot add one to the library's classes."""
        fields = [name for name in self.annotations if name[0] != "_"] * self.module.is_firmware
        return f"use its fields, such as .{fields[0]}" if fields else f"define {self.name}.{method}"

    def is_field(self, name: str) -> bool:
        """Whether each object has its own. `LIMIT = 3`, which no method assigns, belongs to the class."""
        if name in self.methods or self.is_enumeration:
            return False
        if name not in self.assignments:
            return name in self.annotations or name in self.stored
        if any(name in one.methods for one in self.lineage):
            return False
        if any(name in one.stored for one in self.relatives):
            return True
        if name.isupper() or self.kind == "value":
            return False
        if name in self.annotations:
            return not any(word in ast.unparse(self.annotations[name]) for word in ("Final", "ClassVar"))
        defaults = (one.assignments[name].value for one in self.relatives if name in one.assignments)
        return not name.startswith("_") and any(map(_is_number, defaults))


def _is_number(node: ast.expr | None) -> bool:
    """Written out, as a default that users override is."""
    if isinstance(node, ast.UnaryOp):
        return _is_number(node.operand)
    if isinstance(node, ast.BinOp):
        return _is_number(node.left) and _is_number(node.right)
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


Definition = Module | External | Assigned | Function | Class
