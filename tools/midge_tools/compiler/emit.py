"""Writes the IR's functions as C."""

from collections.abc import Iterator

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.declarations import Declarations, identifier, string
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.marks import FOR_SPEED
from midge_tools.compiler.places import Places
from midge_tools.compiler.ranges import Refiner, is_for_speed
from midge_tools.compiler.ranges.effects import loops

_LARGEST_BY_VALUE = 8  # bytes of a struct
_LARGEST_RETURNED = 16  # in four registers
_SMALL_LIBRARY = 3000  # statements of IR; the flight stack has ten times as many
_LARGEST_INDEXER = 150  # nodes of IR


def entry_symbol(index: int) -> str:
    """The C function that runs a tick on a frame: its arguments, with room for its result."""
    return f"mg_entry_{index}"


def library_source(program: ir.Program, layout: Layout) -> str:
    """The program as a shared library for this computer."""
    declarations = Declarations(program, layout)
    functions = emit_functions(program, declarations)
    precision = ["#define MG_DOUBLE"] * (layout.float_size == 8)
    includes = ['#include "library.h"', *['#include "library_outside.h"'] * program.uses_interpreter]
    return "\n".join([*precision, *includes, *interpreter_lines(program), *declarations.lines, *functions, ""])


def interpreter_lines(program: ir.Program) -> list[str]:
    catches = any(function.is_apart for function in program.functions)
    return [f"#define MG_CATCHES {int(catches)}", '#include "catching.h"'] * program.uses_interpreter


def may_tear(slot: ir.Slot) -> bool:
    """Whether an interrupt in the middle of an access could leave a pointer under the wrong tag, or one not yet set.

    The library's ticks are not for interrupts, and have no room for the guards.
    """
    if not slot.owner or slot.owner.module.is_firmware:
        return False
    return _has_tagged_pointer(slot.type) or (not slot.is_always_set and _has_pointer(slot.type))


@ir.deep_recursion()
def emit_functions(program: ir.Program, declarations: Declarations) -> list[str]:
    names = {function: f"p_{identifier(function.source.name)}_{i}" for i, function in enumerate(program.functions)}
    inline = _indexers(program.functions)
    refiner = Refiner()
    refined = {function: refiner.refined(function) for function in program.functions}
    places = Places(refined.values(), program.is_prebuilt)
    lines = [*[FOR_SPEED] * _repays_room(program), *places.declarations()]
    for function in program.functions:
        storage = "MG_INLINE" if function in inline else "MG_QUICK" if _is_quick(program, function) else "static"
        storage = "MG_SHARED" if function.is_apart else storage
        lines += _Function(declarations, names, places).emit(refined[function], names[function], storage)
    lines.append('#line 1 "program.c"')
    for index, entry in enumerate(program.entries):
        *arguments, result = (f"frame->{declarations.item(entry.frame, i)}" for i in range(len(entry.frame.items)))
        arguments = [_passed(declarations, *pair) for pair in zip(entry.frame.items, arguments, strict=False)]
        lines += [
            f"\nMG_EXPORT void {entry_symbol(index)}(void *memory) {{",
            f"    {declarations.type(entry.frame)} *frame = memory;",
            f"    {result} = {names[entry.function]}({', '.join(arguments)});",
            "}",
        ]
    return lines


def _repays_room(program: ir.Program) -> bool:
    """Whether a user's loops gain more from -O2 than the library's code would lose in size."""
    library = sum(1 for one in program.functions if not is_for_speed(one) for _ in ir.statements(one.body))
    return library < _SMALL_LIBRARY and any(loops(one.body) for one in program.functions if is_for_speed(one))


def _indexers(functions: list[ir.Function]) -> set[ir.Function]:
    """Short functions that `m[i, j]` calls. Inlined, most of their arithmetic and checks leave a loop, or vanish."""
    found = {one for one in functions if one.source.node.name in ("__getitem__", "__setitem__")}
    found |= {node.function for one in found for node in ir.walk(one.body) if isinstance(node, ir.Call)}
    return {one for one in found if sum(1 for _ in ir.walk(one.body)) <= _LARGEST_INDEXER}


def _is_quick(program: ir.Program, function: ir.Function) -> bool:
    """A vehicle is short of heap and not of time, so the library's code is inlined there only where that saves room."""
    return not program.is_prebuilt or is_for_speed(function)


def _has_pointer(type_: t.Type) -> bool:
    return any(isinstance(part, t.Buffer | t.Table | t.Instance | t.Foreign) for part in t.parts(type_))


def _has_tagged_pointer(type_: t.Type) -> bool:
    return any(isinstance(part, t.Union) and _has_pointer(part) for part in t.parts(type_))


def _must_be_whole(access: ir.Assign) -> bool:
    match access:
        case ir.Assign(ir.Field(slot=slot)):
            return may_tear(slot)
        case ir.Assign(value=ir.Field(slot=slot)):
            return may_tear(slot) and _has_tagged_pointer(slot.type)
        case ir.Assign(ir.Element(type_, sequence)) | ir.Assign(value=ir.Element(type_, sequence)):
            return isinstance(sequence.type, t.List) and _has_tagged_pointer(type_)
    return False


def _is_by_address(c: Declarations, type_: t.Type) -> bool:
    """The callee still works on a copy, which the C compiler drops if it is never assigned."""
    return isinstance(type_, t.Struct) and c.layout.shape(type_).size > _LARGEST_BY_VALUE


def _passed(c: Declarations, type_: t.Type, value: str) -> str:
    return "&" * _is_by_address(c, type_) + value


class _Function:
    def __init__(self, declarations: Declarations, names: dict[ir.Function, str], places: Places) -> None:
        self._c = declarations
        self._names = names
        self._places = places
        self._line: ir.Line | None = None
        self._may_alias = False
        self._variables: dict[tuple[str, str], str] = {}  # by C type and name

    def emit(self, function: ir.Function, symbol: str, storage: str) -> list[str]:
        self._line = ir.Line(function.source, function.source.node.lineno)
        self._may_alias = is_for_speed(function)  # it may be given two views of one bytearray
        start = self._mark()
        parameters, copies = [], []
        for parameter in function.parameters:
            type_, name = self._c.type(parameter.type), self._value(parameter)
            if _is_by_address(self._c, parameter.type):
                copies.append(f" {type_} {name} = *at_{name};")
                name = f"const *restrict at_{name}"
            parameters.append(f"{type_} {name}")
        if isinstance(function.result, t.Struct) and self._c.layout.shape(function.result).size <= _LARGEST_RETURNED:
            storage += " MG_IN_REGISTERS"
        head = f"{storage} {self._c.type(function.result)} {symbol}"
        body = list(self._block(function.body, "    "))
        local_variables = list(self._variables.items())[len(parameters) :]
        return [
            f"\n{start}",
            f"{head}({', '.join(parameters) or 'void'}) {{" + "".join(copies),
            *(f"    {type_} {name};" for (type_, _), name in local_variables),
            *body,
            "    __builtin_unreachable();",
            "}",
        ]

    def _mark(self) -> str:
        """Profiles follow it back to the source."""
        assert self._line
        return f"#line {self._line.number} {string(self._line.function.module.relative_path)}"

    def _block(self, block: ir.Block, indent: str) -> Iterator[str]:
        for statement in ir.flattened(block):
            self._line = statement.line or self._line
            yield self._mark()
            match statement:
                case ir.If(condition, then, otherwise):
                    yield f"{indent}if ({self._value(condition)}) {{"
                    yield from self._block(then, indent + "    ")
                    if lines := list(self._block(otherwise, indent + "    ")):
                        yield f"{indent}}} else {{"
                        yield from lines
                    yield f"{indent}}}"
                case ir.Loop(label, body, unroll):
                    mark = self._mark()
                    yield f"{indent}{f'MG_UNROLL({unroll}) ' * (unroll > 1)}for (;;) {{"
                    yield from self._block(body, indent + "    ")
                    yield from (mark, f"{indent}{identifier(label)}:;}}")
                case _:
                    yield indent + self._simple(statement)

    def _simple(self, statement: ir.Statement) -> str:
        match statement:
            case ir.Assign(target, value):
                text = f"{self._value(target)} = {self._value(value)};"
                if isinstance(target, ir.Field) and not target.slot.is_always_set:
                    text += f" MG_MARK_SET({self._instance(target)}, {self._c.bit(target.slot)});"
                return f"MG_WHOLE({text})" if _must_be_whole(statement) else text
            case ir.Attempt(target, name, arguments, otherwise):
                given = ", ".join([*map(self._value, arguments), f"&{self._value(target)}"])
                return f"if (MG_UNLIKELY(!mg_{name}({given}))) {self._simple(otherwise)}"
            case ir.Label(name):
                return f"{identifier(name)}:;"
            case ir.Jump(label):
                return f"goto {identifier(label)};"
            case ir.Return(value):
                return f"return {self._value(value)};"
        assert isinstance(statement, ir.Raise) and self._line
        return self._places.raising(statement, self._line)

    def _value(self, node: ir.Expression) -> str:
        c = self._c
        match node:
            case ir.Constant() | ir.ConstantTable():
                return c.constant(node)
            case ir.Variable(type_, name):
                stem = identifier(name.partition("#")[0])
                return self._variables.setdefault((c.type(type_), name), f"v_{stem}_{len(self._variables)}")
            case ir.Make(type_, items):
                return f"({c.type(type_)}){c.braces(type_, [self._value(item) for item in items])}"
            case ir.Wrap(type_, member):
                return f"({c.type(type_)}){c.union_braces(node, self._value(member))}"
            case ir.Item(_, struct, ir.Constant(value=int(index))):
                return f"({self._value(struct)}).{c.item(struct.type, index)}"
            case ir.Item(_, struct, position):
                return f"({self._value(struct)}).item[{self._value(position)}]"
            case ir.Unwrap(type_, union):
                return f"({self._value(union)}).member_{ir.tag(union, type_)}"
            case ir.Holds(union, member_type):
                return f"(({self._value(union)}).tag == {ir.tag(union, member_type)})"
            case ir.Operator(_, "<" | "<=" | ">" | ">=" as symbol, (left, right)) if left.type == right.type == t.FLOAT:
                low, high = map(self._value, (left, right) if "<" in symbol else (right, left))
                return f"mg_is_below({low}, {high}, {int('=' in symbol)})"
            case ir.Operator(type_, symbol, (left, right)):
                return f"({c.type(type_)})({self._value(left)} {symbol} {self._value(right)})"
            case ir.Operator(type_, symbol, operands):
                return f"({c.type(type_)})({symbol}{self._value(operands[0])})"
            case ir.Primitive(_, name, arguments, may_raise):
                place = [str(self._places.numbers[self._line])] if may_raise and self._line else []
                return f"mg_{name}({', '.join([*map(self._value, arguments), *place])})"
            case ir.Call(_, function, arguments):
                passed = (_passed(c, argument.type, self._value(argument)) for argument in arguments)
                return f"{self._names[function]}({', '.join(passed)})"
            case ir.Element(_, sequence, position, start):
                first = self._value(start) if start else f"({self._value(sequence)})->items"
                element = c.element_type(sequence.type)
                if self._may_alias and isinstance(sequence.type, t.Buffer):
                    element = f"MG_ALIASING({element})"
                return f"(({element} *){first})[{self._value(position)}]"
            case ir.Field():
                return f"{self._instance(node)}->{c.field(node.slot)}"
            case ir.IsSet(field):
                return f"MG_IS_SET({self._instance(field)}, {c.bit(field.slot)})"
        raise AssertionError(f"`ranges` leaves no {type(node).__name__}")

    def _instance(self, field: ir.Field) -> str:
        return f"({self._value(field.instance)})" if field.instance else f"(({self._c.record(None)} *)mg_globals)"
