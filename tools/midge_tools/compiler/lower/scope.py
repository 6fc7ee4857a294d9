"""What the functions of one program share while they are lowered: constants, fields and module-level objects."""

import ast
from collections import defaultdict
from contextlib import suppress

from midge_tools.compiler import board_values, constants, containers, handling, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.annotations import Annotations
from midge_tools.compiler.definitions import Assigned, Class, Function
from midge_tools.compiler.diagnostics import Diagnostic, Refusal
from midge_tools.compiler.evaluate import Evaluator
from midge_tools.compiler.fields import always_set
from midge_tools.compiler.handling import Handling
from midge_tools.compiler.inference.field_types import FieldTypes
from midge_tools.compiler.lower.interpreter import Interpreter
from midge_tools.compiler.names import Names
from midge_tools.compiler.prebuilt.objects import Objects
from midge_tools.compiler.sources import Module
from midge_tools.compiler.wide_ints import WideInts

Signature = tuple[Function, tuple[t.Type, ...]]


class Scope:
    def __init__(self, names: Names, objects: Objects, field_types: FieldTypes) -> None:
        self.names = names
        self.objects = objects
        self.field_types = field_types
        self.annotations = Annotations(names, objects.prebuilt.unasked if objects.prebuilt else (), field_types.of)
        self.interpreter = Interpreter(names)
        self.wide_ints = WideInts(names)
        self.diagnostics: list[Diagnostic] = []
        self.functions: dict[Signature, ir.Function | None] = {}  # None for one whose result could not be typed
        self.endless: set[ir.Function] = set()  # those that always raise, and do not say what they would return
        self.in_progress: list[Signature] = []
        self.sealed: dict[Class, set[str]] = defaultdict(set)
        self._class_constants: dict[Class, dict[str, object]] = defaultdict(dict)
        self._constant_lists: set[Assigned] = set()
        self._evaluator = Evaluator(names)
        self.constants = constants.Constants(self._evaluator, self.annotations)
        self._slots: dict[tuple[Class | None, str], ir.Slot] = {}

    def field(self, cls: Class, name: str) -> ir.Slot:
        if (cls, name) not in self._slots:
            if place := self.names.assigned_at(cls, name):
                raise Refusal(f"{place} assigns the field '{name}' on the class {cls.name}; set it on each object")
            type_ = t.join([self.annotations.of_field(cls, name), *self.field_types.written_out[cls, name]])
            type_ = self.wide_ints.field(cls.module, name, type_)
            slot = ir.Slot(cls, name, type_, name in cls.assignments or name in always_set(cls))
            if self.objects.hides(cls):
                slot.is_hidden = True
                slot.is_always_set |= self.objects.always_have(cls, name)
            if name in cls.assignments:
                home = cls.definer(name)
                slot.default = self._default(home.module, cls.assignments[name].value, home, type_)
            self._slots[cls, name] = slot
        return self._slots[cls, name]

    def shared(self, module: Module, name: str, type_: t.Type) -> ir.Slot:
        """The slot of a module-level object."""
        label = f"{module.name}:{name}"
        return self._slots.setdefault((None, label), ir.Slot(None, label, type_, is_always_set=False))

    @property
    def shared_slots(self) -> list[ir.Slot]:
        return [slot for slot in self._slots.values() if not slot.owner]

    def is_prebuilt(self, cls: Class) -> bool:
        return cls in self.objects.instances or self.objects.hides(cls)

    @property
    def has_mixed_fields(self) -> bool:
        parts = (part for slot in self._slots.values() for part in t.parts(slot.type))
        return any({t.INT, t.FLOAT} <= set(t.members(part)) for part in parts)

    def is_inferred(self, owner: t.Type, name: str) -> bool:
        return (
            isinstance(owner, t.Instance | t.Value) and owner.cls.is_field(name) and name not in owner.cls.annotations
        )

    def make_room(self, cls: Class, name: str, value: ir.Expression) -> None:
        """If that changes the field's type, the program is lowered again."""
        held, known = self.field(cls, name).type, self.field_types.written_out[cls, name]
        for member in t.members(value.type):
            is_inferred_tuple = name not in cls.annotations and not t.is_list(member)
            if not is_inferred_tuple and (written := containers.written_for(held, member)):
                self.field_types.is_outdated |= written not in known
                known.add(written)
        is_written_out = any(isinstance(member, t.Display) for member in t.members(value.type))
        if name not in cls.annotations and not cls.module.is_firmware and not is_written_out:
            self.field_types.widen(self.annotations, (cls, name), value)

    def class_level(self, cls: Class, name: str) -> ir.Expression | ir.Slot:
        """A constant, or the slot that holds a buffer, a list or an instance that the class's objects share."""
        cls.reached.add(name)
        cls = cls.definer(name)
        if found := self._of_the_board(cls.module, f"{cls.name}.{name}", cls.assignments[name]):
            self._class_constants[cls][name] = object()  # whatever it is, it stays
            return found
        value = self._class_constants[cls][name] = getattr(self._evaluator.value(cls), name)
        statement, depth = cls.assignments[name], constants.list_depth(value)
        with suppress(constants.NotConstant):
            if not (depth and self._is_changing(value, handling.of_attribute(self.names, name, depth))):
                constant = self._as_declared(self.constants.expression(value), cls.module, statement)
                self._class_constants[cls][name] = constants.CompiledList(value) if depth else value
                return constant
        type_ = self._declared(cls.module, statement) or self.constants.type_of(value)
        path = f"{cls.module.name}:{cls.name}.{name}"
        return self._slots.setdefault((None, path), ir.Slot(None, path, type_, is_always_set=False))

    @property
    def borrowed(self) -> dict[Module, list[Assigned | Class]]:
        return {module: list(objects) for module, objects in self._evaluator.borrowed.items()}

    @property
    def borrowed_parts(self) -> dict[Assigned | Class, list[str]]:
        return self._evaluator.borrowed_parts()

    def compiled_in(self) -> dict[Module | Class, dict[str, object]]:
        """As `ir.Program` has it."""
        found: dict[Module | Class, dict[str, object]] = defaultdict(dict)
        for module, noted in self.names.noted.items():
            for name, one in noted.items():
                is_shared = isinstance(one, Assigned) and (None, f"{one.module.name}:{one.name}") in self._slots
                found[module][name] = ir.ABSENT if one is None else one if is_shared else self._evaluator.known(one)
                if one in self._constant_lists:
                    found[module][name] = constants.CompiledList(found[module][name])
        compiled = {function for function, _ in self.functions if not function.is_generated}
        indirect = self._evaluator.class_constants()
        owners = [function.owner for function, _ in self.functions] + [owner for owner, _ in self._slots]
        owners += [cls for cls in self.names.definitions() if isinstance(cls, Class) and (cls.lacked or cls.reached)]
        owners = [one for cls in owners if cls for one in cls.lineage]
        for cls in dict.fromkeys(
            filter(None, [*owners, *indirect, *self._class_constants, *self.annotations.value_classes])
        ):
            methods = [*cls.setters.items(), *cls.methods.items()]
            found[cls] = {name: one for name, one in methods if one in compiled and one.owner is cls}
            found[cls] |= indirect.get(cls, {}) | self._class_constants.get(cls, {})
            passed_on = {name for one in cls.family for name in one.reached if one.definer(name) in cls.lineage[1:]}
            lacked = {name for one in cls.family for name in one.lacked}
            found[cls] |= dict.fromkeys(sorted(passed_on | lacked), ir.ABSENT)
        return dict(found)

    def module_level(self, definition: Assigned) -> ir.Expression | ir.Slot:
        """A constant, or the slot that holds a module-level buffer or instance."""
        module, statement = definition.module, definition.statement
        name = f"{module.name}:{definition.name}"
        if slot := self._slots.get((None, name)):
            return slot
        if found := self._of_the_board(module, definition.name, statement):
            return found
        declared = self._declared(module, statement) or self._made(definition)
        if declared is None or not any(map(_can_change, t.parts(declared))):
            value = self._evaluator.value(definition)
            try:
                depth = constants.list_depth(value)
                is_known = not depth or definition in self._constant_lists
                if is_known or not self._is_changing(value, handling.of_definition(self.names, definition, depth)):
                    constant = self._as_declared(self.constants.expression(value), module, statement)
                    if depth:
                        self._constant_lists.add(definition)
                    return constant
                declared = declared or self.constants.type_of(self._evaluator.filled(definition))
            except constants.NotConstant:
                declared = self.constants.type_of(value)
        return self.shared(module, definition.name, declared)

    def default(
        self, function: Function, name: str, type_: t.Type | None = None, may_round: bool = False
    ) -> ir.Expression:
        """The default value of a parameter, converted to the type if one is given."""
        return self._default(function.module, function.defaults[name], function.owner, type_, may_round)

    def _is_changing(self, value: object, found: Handling) -> bool:
        """Whether the program may change a list, so that it is shared. One that ticks cannot share is closed."""
        if found == Handling.ANY and value:
            try:
                self.constants.type_of(value)
            except Refusal:
                return False
        return bool(found & (Handling.WRITES | Handling.KEEPS))

    def _default(
        self, module: Module, node: ast.expr | None, owner: Class | None, type_: t.Type | None, may_round: bool = False
    ) -> ir.Expression:
        assert node
        try:
            constant = self.constants.expression(self._evaluator.expression(module, node, owner))
        except Refusal as refusal:
            raise Refusal(refusal.message, refusal.place or module.place(node)) from None
        converted = constants.convert(constant, type_ or constant.type)
        if converted is None and isinstance(constant, ir.Constant) and constant.value and type_ == t.FLOAT:
            if may_round:
                return constants.real(constant.value)
            raise Refusal(f"a float would round this default; write {constant.value}.0", module.place(node))
        if converted is None:
            raise Refusal(f"this default is {constant.type}, but is annotated {type_}", module.place(node))
        return converted

    def _of_the_board(
        self, module: Module, name: str, statement: ast.Assign | ast.AnnAssign
    ) -> ir.Expression | ir.Slot | None:
        """If only the board can know the value."""
        if found := board_values.alias(self.names, module, statement.value):
            return ir.Constant(t.Static(found))
        type_, declared = board_values.type_of(self.names, module, statement.value), self._declared(module, statement)
        if (
            declared
            and type_ != t.TICKS
            and board_values.needs_the_board(self.names, module, statement.value or statement)
        ):
            type_ = declared
        return self.shared(module, name, type_) if type_ else None

    def _declared(self, module: Module, statement: ast.stmt) -> t.Type | None:
        if isinstance(statement, ast.AnnAssign):
            with suppress(Refusal):  # a bare `Final`, say: the value still tells the type
                return self.annotations.stored(module, statement.annotation)
        return None

    def _as_declared(self, constant: ir.Expression, module: Module, statement: ast.stmt) -> ir.Expression:
        declared = self._declared(module, statement)
        if isinstance(declared, t.List):
            declared = containers.as_constant(declared)
        return (declared and not isinstance(declared, t.Union) and constants.convert(constant, declared)) or constant

    def _made(self, definition: Assigned) -> t.Type | None:
        """The type of `NAME = Filter(...)`, found without running it, since it may need the board."""
        match definition.statement:
            case ast.Assign(targets=[ast.Name()], value=ast.Call(func=callee) as call):
                made = self.names.try_resolve(definition.module, callee)
                if isinstance(made, Class) and made.kind == "instance":
                    return self.annotations.of_class(made)
                buffer = containers.made_by(self.names, definition.module, call, lambda _: None)
                return buffer if isinstance(buffer, t.Buffer) and buffer.is_writable else None
        return None


def _can_change(type_: t.Type) -> bool:
    return isinstance(type_, t.Instance | t.Buffer | t.Foreign) and type_ != t.BYTES
