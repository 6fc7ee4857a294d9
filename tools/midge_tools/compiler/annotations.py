"""Turns annotations into types."""

import ast
import re
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import replace

from midge_tools.compiler import enumerations
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import Assigned, Class, Definition, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.names import Names
from midge_tools.compiler.outside import is_outside
from midge_tools.compiler.sources import Module

_NAMED: dict[str, t.Type] = {
    "builtins.bool": t.BOOL,
    "builtins.int": t.INT,
    "builtins.float": t.FLOAT,
    "builtins.bytes": t.BYTES,
    "builtins.bytearray": t.BYTEARRAY,
    "midge.subset.U32": t.U32,
    **{f"midge.subset.{buffer}": buffer for buffer in t.BUFFERS.values() if buffer != t.BYTEARRAY},
    # `plain_fields` annotates a buffer with what makes it.
    **{f"midge.subset.{str(buffer).lower()}": buffer for buffer in (t.FLOATS, t.INTS, t.SHORTS)},
}
_OPEN = (
    "object", "Any", "Self", "Callable", "Sequence", "MutableSequence", "Iterable", "type",
    "array", "memoryview", "list",
)  # fmt: skip
_VAGUE = ("array", "memoryview", "list", "tuple")
_UNFINISHED = {
    "array": "say which array this is: Floats (f), Ints (i), UInts (I), Longs (l), ULongs (L), Shorts (h), UShorts (H) "
    "or SignedBytes (b) from midge.subset, or bytearray (B)",
    "list": "say what this list holds, as in list[float]",
}
_ADVICE = {
    "str": "use an int constant, or bytes",
    "dict": "use an object with fields, or a tuple indexed by int constants",
    "set": "use the bits of an int",
    "complex": "use a @value class of two floats",
    "tuple": "say what it holds, as in tuple[float, float] or tuple[float, ...]",
}

_Annotation = tuple[Module, ast.expr] | None


class Annotations:
    def __init__(
        self,
        names: Names,
        unasked: Container[str] = (),
        infer: Callable[["Annotations", Class, str], t.Type] | None = None,
    ) -> None:
        """`infer` gives the type of a field that has no annotation."""
        self._infer = infer
        self._names = names
        self._unasked = unasked
        self._values: dict[Class, t.Value] = {}
        self._resolving: list[Class | Assigned] = []

    @property
    def value_classes(self) -> list[Class]:
        """Those that have been met."""
        return list(self._values)

    def resolve(self, module: Module, node: ast.expr) -> t.Type:
        try:
            return self._resolve(module, node)
        except Refusal as refusal:
            refusal.place = refusal.place or module.place(node)
            raise

    def stored(self, module: Module, node: ast.expr, holder: Class | None = None) -> t.Type:
        """The type of a field or of a tick's parameter, which the interpreter fills, so no caller can specialise it."""
        try:
            return self._close(self.resolve(module, node), holder)
        except Refusal as refusal:
            refusal.place = refusal.place or module.place(node)
            raise

    def is_inferred(self, cls: Class, name: str) -> bool:
        """Whether the field has no annotation, or one such as `array` that does not say what it holds."""
        if name not in cls.annotations:
            return True
        return ast.unparse(cls.annotations[name]).strip("'").rpartition(".")[2] in _VAGUE

    def of_field(self, cls: Class, name: str) -> t.Type:
        if self._infer and self.is_inferred(cls, name):
            try:
                found = self._infer(self, cls, name)
                is_buffer = name in cls.annotations and ast.unparse(cls.annotations[name]).endswith(("array", "view"))
                if not is_buffer or any(isinstance(member, t.Buffer) for member in t.members(found)):
                    return found  # otherwise its uses, such as unpacking, have misled
            except Refusal:
                if name not in cls.annotations:
                    raise
        return self.stored(cls.annotator(name).module, cls.annotations[name], cls)

    def of_class(self, cls: Class) -> t.Type:
        if cls.refusal:
            raise cls.refusal
        if cls.kind == "protocol":
            return t.Open(cls.name, cls)
        if cls.is_enumeration:
            return enumerations.type_of(cls)
        return self._value(cls) if cls.kind == "value" else t.Instance(cls)

    def of_family(self, cls: Class) -> t.Type:
        """What naming the class means: it, or any subclass."""
        if cls.kind != "instance" or cls.is_enumeration:
            return self.of_class(cls)
        return t.join([self.of_class(cls), *(t.Instance(one) for one in cls.family if self._may_exist(one))])

    def held_by(self, holder: Class, type_: t.Type) -> t.Type:
        """A user's class that holds a `Controller` does not mean the library's subclass that holds the user's class."""
        if holder.module.is_firmware or not isinstance(type_, t.Union):
            return type_
        kept = [one for one in type_.members if not (isinstance(one, t.Instance) and self._protocols_in(one.cls))]
        return t.join(kept or type_.members)

    def _may_exist(self, cls: Class) -> bool:
        """A class of the library that holds a Protocol is left out of a program that has nothing to put there."""
        return not cls.refusal and all(map(self._is_met, self._protocols_in(cls)))

    def _protocols_in(self, cls: Class) -> list[Class]:
        """Those that a class of the library holds."""
        held = (self._names.try_resolve(cls.annotator(name).module, node) for name, node in cls.annotations.items())
        return [one for one in held if isinstance(one, Class) and one.kind == "protocol" and cls.module.is_firmware]

    def _is_met(self, protocol: Class) -> bool:
        classes = (cls for cls in self._names.definitions() if isinstance(cls, Class) and cls.kind != "protocol")
        return any(not missing_members(cls, protocol) for cls in classes)

    def _resolve(self, module: Module, node: ast.expr) -> t.Type:
        match node:
            case ast.Constant(value=None):
                return t.NONE
            case ast.Constant(value=str(text)):
                try:
                    return self._resolve(module, ast.parse(text.strip(), mode="eval").body)
                except SyntaxError:
                    raise Refusal(f"{text!r} is not a type") from None
            case ast.BinOp(op=ast.BitOr()):
                return self._union(module, _options(node))
            case ast.Subscript(value=generic, slice=inner):
                return self._generic(module, generic, inner.elts if isinstance(inner, ast.Tuple) else [inner])
        return self._named(self._names.resolve(module, node), node)

    def _named(self, definition: Definition | None, node: ast.expr) -> t.Type:
        match definition:
            case Class():
                return self.of_family(definition)
            case External(name) if name in _NAMED:
                return _NAMED[name]
            case External() if _last_name(definition) in _OPEN:
                return t.Open(_last_name(definition))
            case External() if is_outside(definition):
                return t.Foreign(_last_name(definition))
            case Assigned(name=name, statement=ast.Assign(value=ast.Call(func=ast.Name(id="TypeVar")))):
                return t.Open(name)
            case Assigned(module, _, statement) if statement.value and definition not in self._resolving:
                self._resolving.append(definition)
                try:
                    return self._resolve(module, statement.value)
                finally:
                    self._resolving.pop()
        advice = _ADVICE.get(_last_name(definition), "use a number, a buffer, a tuple or one of the program's classes")
        raise Refusal(f"tick code has no type {ast.unparse(node)}; {advice}")

    def _generic(self, module: Module, generic: ast.expr, arguments: list[ast.expr]) -> t.Type:
        definition = self._names.resolve(module, generic)
        match _last_name(definition), arguments:
            case "tuple" | "Tuple", [item, ast.Constant(value=rest)] if rest is ...:
                return t.Table(self._resolve(module, item))
            case "tuple" | "Tuple", _:
                return t.Tuple(tuple(self._resolve(module, item) for item in arguments))
            case "list" | "List", [item]:
                return t.List(self._resolve(module, item))
            case "array", [ast.Name(id="float")]:
                return t.FLOATS
            case "Callable", [_, result]:
                return t.Open("Callable", result=self._result(module, result))
            case "Optional", [item]:
                return t.join([self._resolve(module, item), t.NONE])
            case "Union", _:
                return self._union(module, arguments)
            case "Final" | "ClassVar", [item]:
                return self._resolve(module, item)
        return self._named(definition, generic)

    def _result(self, module: Module, node: ast.expr) -> t.Type | None:
        """Of a callback, if it is a number or None."""
        with suppress(Refusal):
            found = self._resolve(module, node)
            return found if all(t.is_number(one) or one == t.NONE for one in t.members(found)) else None
        return None

    def _union(self, module: Module, options: list[ast.expr]) -> t.Type:
        # In `Floats | list[float]`, the list is for callers in set-up code.
        kept = [option for option in options if not ast.unparse(option).startswith("list[")]
        if not kept or all(ast.unparse(option) == "None" for option in kept):
            kept = options
        types = [self._resolve(module, option) for option in kept]
        if any(isinstance(one, t.Buffer) for one in types):  # which takes a memoryview too
            types = [one for one in types if one != t.Open("memoryview")]
        return t.as_declared(t.join(types))

    def _close(self, type_: t.Type, holder: Class | None) -> t.Type:
        """Replace each Protocol by the union of the program's classes that have its members."""
        match type_:
            case t.Open(protocol=Class() as protocol):
                classes = [cls for cls in self._names.definitions() if isinstance(cls, Class)]
                if not protocol.module.is_firmware:
                    classes = [cls for cls in classes if cls.module.name not in self._unasked]
                fitting = [
                    cls for cls in classes if self._fits(cls, protocol) and (cls.refusal or self._may_exist(cls))
                ]
                if holder in fitting and _forwards(holder, protocol):  # to hold another such would be recursion
                    fitting = [cls for cls in fitting if not _forwards(cls, protocol)]
                if not fitting:
                    raise Refusal(f"no class in this program has all the members of {protocol.name}; build one with it")
                return t.join(map(self.of_class, fitting))
            case t.Open("memoryview"):
                return t.BYTEARRAY.view
            case t.Open(name) if name in _UNFINISHED:
                raise Refusal(_UNFINISHED[name])
            case t.Open("object" | "Any" | "Callable" as name, result=result):
                return t.Foreign(name, result)
            case t.Open():
                raise Refusal(
                    f"{type_} can be a helper's parameter, but not a field or a parameter of a tick; "
                    "use a class, a union of classes or a Protocol"
                )
            case t.Union(members):
                kept = t.members(self.held_by(holder, type_)) if holder else members
                return t.join(self._close(member, holder) for member in kept)
            case t.Tuple(items):
                return replace(type_, items=tuple(self._close(item, holder) for item in items))
            case t.Table(item):
                return replace(type_, item=self._close(item, holder))
            case _ if type_ == t.LONG:
                raise Refusal("a field or a tick's parameter is an int or a U32, not either; choose one")
        return type_

    def _fits(self, cls: Class, protocol: Class) -> bool:
        """By its members and their parameters, so that an unrelated method of the same name is not compiled."""
        if cls.kind == "protocol" or cls.is_enumeration or missing_members(cls, protocol):
            return False
        pairs = [(cls.methods[name], wanted) for name, wanted in protocol.methods.items() if name in cls.methods]
        return all(_takes_as_many(*pair) and all(map(self._accepts, *map(_annotated, pair))) for pair in pairs)

    def _accepts(self, taken: _Annotation, passed: _Annotation) -> bool:
        """True where the annotations cannot tell: compiling the method then says what is wrong."""
        with suppress(Refusal):
            if taken and passed:
                source = self._resolve(*passed)
                if ast.unparse(taken[1]) == "str":
                    return False
                target = self._resolve(*taken)
                return any(map(_depends_on_caller, (source, target))) or t.converts(source, target)
        return True

    def _value(self, cls: Class) -> t.Value:
        if cls not in self._values:
            if cls in self._resolving:
                raise Refusal(f"the @value class {cls.name} cannot hold itself; make it an ordinary class")
            self._resolving.append(cls)
            try:
                fields = {name: self.stored(*annotation, cls) for name, annotation in _value_fields(cls).items()}
                for name in _in_order_of_storing(cls) if self._infer else ():
                    with suppress(Refusal):  # a name, say, which only set-up code may use
                        fields[name] = fields.get(name) or self.of_field(cls, name)
            finally:
                self._resolving.pop()
            self._values[cls] = t.Value(cls, tuple(fields), tuple(fields.values()))
        return self._values[cls]


def missing_members(cls: Class, protocol: Class) -> list[str]:
    has = {*cls.methods, *cls.annotations, *cls.assignments, *cls.stored}
    return [name for name in [*protocol.annotations, *protocol.methods] if name not in has]


def _depends_on_caller(type_: t.Type) -> bool:
    return any(isinstance(part, t.Open | t.Table) for part in t.parts(type_))


def _annotated(method: Function) -> list[_Annotation]:
    parameters = method.positional[method.has_receiver :]
    return [(method.module, one.annotation) if one.annotation else None for one in parameters]


def _takes_as_many(method: Function, wanted: Function) -> bool:
    count = len(wanted.parameters) - wanted.has_receiver
    most = len(method.parameters) - method.has_receiver
    return most - len(method.defaults) <= count and (count <= most or method.node.args.vararg is not None)


def _forwards(cls: Class, protocol: Class) -> bool:
    """Whether the class holds one of the Protocol, and passes calls on, as a chain of filters does."""
    holds = any(re.search(rf"\b{protocol.name}\b", ast.unparse(annotation)) for annotation in cls.annotations.values())
    return holds and any(
        isinstance(node, ast.Attribute) and node.attr in protocol.methods and ast.unparse(node.value) != "self"
        for method in cls.methods.values()
        for node in ast.walk(method.node)
    )


def _options(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return _options(left) + _options(right)
    return [node]


def _value_fields(cls: Class) -> dict[str, tuple[Module, ast.expr]]:
    """The annotated fields, then those that `__init__` copies straight from an annotated parameter."""
    constructor = cls.methods["__init__"]
    fields = {name: (cls.annotator(name).module, node) for name, node in cls.annotations.items() if cls.is_field(name)}
    parameters = {parameter.arg: parameter.annotation for parameter in constructor.parameters}
    pairs: list[tuple[ast.expr, ast.expr]] = []
    for statement in constructor.node.body:
        match statement:
            case ast.Assign(targets=[ast.Tuple(targets)], value=ast.Tuple(values)):
                pairs += zip(targets, values, strict=False)
            case ast.Assign(targets=[target], value=value):
                pairs.append((target, value))
    for pair in pairs:
        match pair:
            case ast.Attribute(attr=name), ast.Name(id=source) if name in cls.stored:
                if annotation := parameters.get(source):
                    fields.setdefault(name, (constructor.module, annotation))
    return fields


def _in_order_of_storing(cls: Class) -> list[str]:
    stores = [node for node in ast.walk(cls.node) if isinstance(node, ast.Attribute) and node.attr in cls.stored]
    stores.sort(key=lambda node: (node.lineno, node.col_offset))
    return [node.attr for node in stores if isinstance(node.ctx, ast.Store)]


def _last_name(definition: Definition | None) -> str:
    return definition.name.rpartition(".")[2] if isinstance(definition, External) else ""
