"""Makes a built program refuse the assignments that its compiled code would never see. c/binding_seals.h does it."""

import ast
from collections.abc import Iterable

from midge_tools.compiler import ir
from midge_tools.compiler.binding import name_hash
from midge_tools.compiler.bytecode.text import Text
from midge_tools.compiler.constants import constant_lists
from midge_tools.compiler.definitions import Assigned, Class
from midge_tools.compiler.names import Names
from midge_tools.compiler.sources import Module

_LIST = "_midge_sealed"  # the hashes of an owner's sealed names. The library saves the room, and seals them all
_SETTLED = '__import__("midge._settled")._settled'
_IS_VALUE, _IS_WATCHED = 1, 2


def module_seal(program: ir.Program, module: Module, image: str) -> str:
    """The lines that end it. `image` is the Python that reaches the image."""
    if module not in program.compiled_in and module.name not in program.hidden:
        return ""
    listed = "" if module.is_firmware else f"{_LIST} = {_hashes(program.compiled_in.get(module, {}))!r}\n"
    return f'{listed}if __name__ != "__main__": {image}.seal(__import__("sys").modules.get(__name__), 0)\n'


def class_seal(program: ir.Program, cls: Class, image: str) -> str:
    """The line that follows it."""
    is_value, is_watched = cls.kind == "value" and not program.hides(cls), cls in program.watched
    names = [*program.compiled_in.get(cls, {}), *(slot.name for slot in program.records.get(cls, []))]
    is_listed = is_watched or (is_value and (any(map(cls.is_field, cls.assignments)) or not cls.module.is_firmware))
    listed = f"{cls.name}.{_LIST} = {_hashes(names)!r}; " * is_listed
    return f"{listed}{image}.seal({cls.name}, {_IS_VALUE * is_value | _IS_WATCHED * is_watched})"


def seal_lists(names: Names, program: ir.Program, texts: dict[Module, Text], kept: set[ast.stmt], image: str) -> None:
    """Close each constant list as soon as it is made."""
    for owner, name in constant_lists(program):
        if isinstance(owner, Class):
            statement, module = owner.assignments[name], owner.module
        elif isinstance(found := names.lookup(owner, name), Assigned) and (found.module, found.name) == (owner, name):
            statement, module = found.statement, owner
        else:
            continue  # it only imports it
        if (owner.node if isinstance(owner, Class) else statement) in kept:
            texts[module].extend(statement, f"; {image}.seal({name}, 0)")


def guard_borrowed(program: ir.Program, texts: dict[Module, Text]) -> None:
    """A list or the like cannot be sealed, so a module that computes a constant from one checks it on import."""
    for source, parts in program.borrowed_parts.items():
        read = f"lambda {source.name}={source.name}: [{', '.join(parts)}]"
        call = f"{_SETTLED}.note('{source.module.name}.{source.name}', {read})"
        if isinstance(source, Class):
            texts[source.module].follow(source.node, call)
        else:
            texts[source.module].extend(source.statement, f"; {call}")
    for module, objects in program.borrowed.items():
        imports = [line for line in module.tree.body if isinstance(line, ast.Import | ast.ImportFrom)]
        for line in imports[:1] if not module.is_firmware else ():
            texts[module].extend(
                line, "".join(f"; {_SETTLED}.require('{one.module.name}.{one.name}')" for one in objects)
            )


def sealed_classes(program: ir.Program, definitions: Iterable[object], kept: set[ast.stmt]) -> list[Class]:
    """`kept` has the statements that stay in the modules which are not hidden."""
    return [
        cls
        for cls in definitions
        if isinstance(cls, Class)
        and (cls.module.name in program.hidden or (cls in program.compiled_in and cls.node in kept))
    ]


def _hashes(names: Iterable[str]) -> bytes:
    return b"".join(name_hash(name).to_bytes(4, "little") for name in sorted(names))
