"""Lowers every tick of a program, and gathers the functions, fields and classes that they reach."""

import ast
from collections.abc import Callable, Container, Iterator
from contextlib import suppress

from midge_tools.compiler import enumerations, handling, ir, outside
from midge_tools.compiler import types as t
from midge_tools.compiler.bytecode.exports import Exports
from midge_tools.compiler.definitions import Assigned, Class, Function
from midge_tools.compiler.diagnostics import AlreadyRefused, Diagnostic, Refusal, SubsetError
from midge_tools.compiler.flight_stack import is_flight_stack
from midge_tools.compiler.inference.field_types import FieldTypes
from midge_tools.compiler.lower import functions, mixed
from midge_tools.compiler.lower.scope import Scope
from midge_tools.compiler.names import TICK, Names
from midge_tools.compiler.prebuilt.folding import fold
from midge_tools.compiler.prebuilt.objects import Objects

_MOST_TRIALS = 24  # each lowers the whole program

_Lowered = tuple[Scope, list[ir.Entry]]


def lower_program(names: Names, objects: Objects) -> ir.Program:
    """Raises SubsetError with all that is outside the subset."""
    ticks = [function for function in _all_functions(names) if function.is_tick]
    field_types = FieldTypes(names)
    with ir.deep_recursion():
        scope, entries = _with_fewest_faults(lambda: _lower_ticks(names, objects, ticks, field_types), field_types)
    if faults := [*scope.diagnostics, *_misplaced_marks(names, ticks), *_odd_enumerations(names)]:
        raise SubsetError(faults)
    try:
        program = _gather(scope, entries)
    except Refusal as refusal:
        raise SubsetError([refusal.diagnostic(entries[0].function.source.place)]) from None
    fields = {(cls, slot.name) for cls, slots in program.records.items() if cls for slot in slots}
    if faults := [*_lost_in_copies(names, program), *_unseen_stores(names), *field_types.misfits(fields)]:
        raise SubsetError(faults)
    return program


def _lower_ticks(names: Names, objects: Objects, ticks: list[Function], field_types: FieldTypes) -> _Lowered:
    """Again, if a tick stored something that an inferred field had no room for."""
    while True:
        field_types.is_outdated = False
        scope, entries = Scope(names, objects, field_types), []
        for function in (one for one in ticks if one.module.name not in objects.hidden.modules):
            try:
                entries.append(_entry(scope, function))
            except Refusal as refusal:
                scope.diagnostics.append(refusal.diagnostic(function.place))
            except AlreadyRefused:
                pass
        if not field_types.is_outdated:
            return scope, entries


def _with_fewest_faults(lower: Callable[[], _Lowered], field_types: FieldTypes) -> _Lowered:
    """A field whose type was left wide for want of evidence is narrowed, if only that lets the program compile."""
    best = lower()
    suspects = list(field_types.undecided) if best[0].diagnostics else []
    narrowed = set(suspects)
    if suspects:
        field_types.start_again(narrowed)
        if len((trial := lower())[0].diagnostics) >= len(best[0].diagnostics):
            return best
        best = trial
    for field in suspects[:_MOST_TRIALS] if len(suspects) > 1 and not best[0].diagnostics else ():
        field_types.start_again(narrowed - {field})
        if not (trial := lower())[0].diagnostics:
            best, narrowed = trial, narrowed - {field}
    return best


def _all_functions(names: Names) -> list[Function]:
    found = [item.functions if isinstance(item, Class) else [item] for item in names.definitions()]
    return list(dict.fromkeys(function for group in found for function in group))


def _entry(scope: Scope, source: Function) -> ir.Entry:
    if source.refusal:
        raise source.refusal
    if source.node.name == "__init__":
        raise Refusal("__init__ is set-up code, so it cannot be a @tick; let it call a tick method")
    if source.kind == "classmethod" or (source.owner and source.owner.kind == "protocol"):
        raise Refusal("a @tick is a function, or a plain or static method of a concrete class; move the mark")
    types = {}
    for parameter in source.parameters:
        try:
            types[parameter.arg] = functions.parameter_type(scope, source, parameter, is_entry=True)
        except Refusal as refusal:
            scope.diagnostics.append(refusal.diagnostic(source.place))
            types[parameter.arg] = t.REFUSED
    is_inherited = source.has_receiver and isinstance(types[source.positional[0].arg], t.Union)
    function = (functions.for_each_class if is_inherited else functions.specialise)(scope, source, (*types.values(),))
    if t.REFUSED in types.values():
        raise AlreadyRefused
    if any(isinstance(part, t.Slice) for part in t.parts(function.result)):
        raise Refusal("a tick cannot return a slice or a view that it makes, since that allocates; return its bounds")
    if any(isinstance(part, t.Static | t.Method) or part in (t.LONG, t.CAUGHT) for part in t.parts(function.result)):
        raise Refusal(f"a tick cannot return {function.result}; return None, a number or a record, and annotate it")
    rounded = {name for name in types if types[name] == t.FLOAT and mixed.may_round(scope.names, source, name)}
    defaults = {name: scope.default(source, name, types[name], name in rounded) for name in source.defaults}
    keeps = any(_may_keep(scope, source, name, type_) for name, type_ in types.items())
    return ir.Entry(function, list(types), defaults, frozenset(rounded), keeps)


def _may_keep(scope: Scope, tick: Function, name: str, type_: t.Type) -> bool:
    """Whether a buffer in that argument may be in use after the tick."""
    if not any(isinstance(part, t.Buffer) for part in t.parts(type_)):
        return False
    is_plain = all(isinstance(member, t.Buffer | t.Scalar) for member in t.members(type_))
    return not is_plain or handling.Handling.KEEPS in handling.of_local(scope.names, tick, name)


def _misplaced_marks(names: Names, ticks: list[Function]) -> Iterator[Diagnostic]:
    """A @tick that is not compiled would run as bytecode, and allocate, without a word."""
    compiled = {function.node for function in ticks}
    for module in names.sources.modules.values():
        for node in module.nodes:
            for decorator in getattr(node, "decorator_list", []):
                mark = decorator.func if isinstance(decorator, ast.Call) else decorator
                if node not in compiled and names.try_resolve(module, mark) == TICK:
                    yield Diagnostic(
                        module.place(decorator),
                        "write a plain @tick, on a function at the top of a module or on a method of a class there",
                    )


def _odd_enumerations(names: Names) -> Iterator[Diagnostic]:
    for cls in names.definitions():
        if isinstance(cls, Class) and cls.is_enumeration:
            yield from enumerations.faults(cls)


def _lost_in_copies(names: Names, program: ir.Program) -> Iterator[Diagnostic]:
    """Set-up code reads a @value field as a copy of its typed fields, so any other part, or any change, is lost."""
    classes = [cls for cls in names.definitions() if isinstance(cls, Class)]
    mutable = {name for cls in classes if cls.kind != "value" for name in (*cls.annotations, *cls.stored)}
    stores = [use for use in names.attribute_uses if isinstance(use.node.ctx, ast.Store)]
    for slot in (slot for slots in program.records.values() for slot in slots if slot.owner):
        for value in (part for part in t.parts(slot.type) if isinstance(part, t.Value)):
            for name in value.cls.stored - set(value.names):
                reason = f"the field {value}.{name} has no type; annotate it in the class body, as `{name}: float`"
                yield Diagnostic(value.cls.module.place(value.cls.node), reason)
            for use in (use for use in stores if use.node.attr in value.names):
                path = [part.partition("[")[0] for part in ast.unparse(use.node.value).split(".")]
                is_own = use.inside is slot.owner and path == ["self", slot.name] and slot.type == value
                if is_own or (slot.name in path[1:] and use.node.attr not in mutable):
                    yield Diagnostic(use.module.place(use.node), value.cls.why_frozen(use.node.attr))


def _unseen_stores(names: Names) -> Iterator[Diagnostic]:
    """A store through `globals()` passes by both this check and the one that a built module makes."""
    for module, noted in names.noted.items():
        constants = [name for name, found in noted.items() if isinstance(found, Assigned)]
        for node in module.nodes if constants and not module.is_firmware else ():
            match node:
                case ast.Subscript(ast.Call(ast.Name("globals")), ast.Constant(key), ast.Store()) if key not in noted:
                    pass
                case ast.Subscript(ast.Call(ast.Name("globals")), _, ast.Store()) | ast.Attribute(
                    ast.Call(ast.Name("globals")), "update"
                ):
                    reason = f"this may assign '{constants[0]}', which is compiled in; keep it in a field of an object"
                    yield Diagnostic(module.place(node), reason)


def _has_variables(scope: Scope, cls: Class, compiled_in: Container[str]) -> bool:
    """Those that no tick reads, and so may be assigned. The library's may be only by the program itself."""
    own = set() if cls.is_enumeration else cls.own.intersection(cls.assignments)
    spare = (name for name in own if not (name in compiled_in or cls.is_field(name) or name.endswith("__")))
    return any(owner is cls for owner, _ in scope.names.reassigned) or (any(spare) and not cls.module.is_firmware)


def _gather(scope: Scope, entries: list[ir.Entry]) -> ir.Program:
    compiled_in, objects = scope.compiled_in(), scope.objects
    watched = {cls for cls, own in compiled_in.items() if isinstance(cls, Class) and _has_variables(scope, cls, own)}
    watched = {cls for cls in watched if not objects.hides(cls)}
    program = ir.Program(entries, [], {}, [], {}, compiled_in, watched, objects.hidden.modules)
    if objects.prebuilt:
        shared = objects.take_in(scope.shared_slots)
        program.is_prebuilt, program.holds_views = True, objects.has_views
        program.hidden_classes, program.interpreted = objects.hidden.classes, objects.hidden.interpreted
        program.running = objects.prebuilt.running
        hidden = sorted([*program.hidden, *(cls.full_name for cls in program.hidden_classes)])
        program.assumed = [*hidden, str(objects.has_views), *fold(entries, objects, shared)]
    program.is_flight_stack = is_flight_stack(scope.names.sources)
    program.borrowed, program.borrowed_parts = scope.borrowed, scope.borrowed_parts
    program.texts = scope.interpreter.texts
    slots: dict[ir.Slot, None] = {}
    seen: set[ir.Function] = set()

    def visit(function: ir.Function) -> None:
        if function not in seen:
            seen.add(function)
            for node in ir.walk(function.body):
                if isinstance(node, ir.Primitive | ir.Constant) and outside.is_its_type(node.type):
                    program.uses_interpreter = True
                if isinstance(node, ir.Call):
                    visit(node.function)
                elif isinstance(node, ir.Field):
                    slots[node.slot] = None
            program.functions.append(function)

    for entry in entries:
        visit(entry.function)
    for cls in dict.fromkeys(slot.owner for slot in slots) if program.is_prebuilt else ():
        if cls and cls in objects.instances and not program.hides(cls):  # a prebuilt object has only its record
            for name in filter(cls.is_field, cls.annotations):
                with suppress(Refusal):  # a dict or a list, say, which only set-up code can have used
                    if not any(map(t.is_list, t.parts((slot := scope.field(cls, name)).type))):
                        slots[slot] = None
    for slot in [slot for slot in slots if slot.default]:  # it leaves its class, so each relative needs the field
        for cls in slot.owner.relatives if slot.owner else ():
            if slot.name in cls.assignments and cls.is_field(slot.name) and not cls.refusal:
                slots[scope.field(cls, slot.name)] = None
    types = [(entry.frame, True) for entry in entries] + [(slot.type, not slot.is_hidden) for slot in slots]
    for type_, crosses in types:
        for part in t.parts(type_):
            program.uses_interpreter |= outside.is_its_type(part)
            if isinstance(part, t.Instance):
                program.records.setdefault(part.cls, [])
            elif isinstance(part, t.Value) and crosses and not (part in program.values or program.hides(part.cls)):
                program.values.append(part)
    for slot in slots:
        program.records.setdefault(slot.owner, []).append(slot)
        program.assumed += [f"{slot.name}:{slot.is_always_set}"] * program.is_prebuilt
    exports, classes = Exports(scope.names), filter(None, program.records)
    program.internal = frozenset(cls for cls in classes if cls.module.is_firmware and not exports.has_class(cls))
    for cls in filter(None, program.open_records):
        overridable = set() if program.saves_room else cls.reached | cls.lacked
        program.sealed[cls] = sorted(scope.sealed[cls] | overridable)
    return program
