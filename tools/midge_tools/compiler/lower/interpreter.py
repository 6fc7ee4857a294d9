"""What the functions of one program share about the interpreter while they are lowered."""

import ast
from functools import cached_property

from midge_tools.compiler import ir
from midge_tools.compiler.definitions import Class, External, Function
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.names import Names, bound_names
from midge_tools.compiler.outside import STARRED
from midge_tools.compiler.sources import Module, is_type_checking_block

_LONGEST_NAME = 255  # bytes, that every port can intern


class Interpreter:
    def __init__(self, names: Names) -> None:
        self._names = names
        self.texts: list[str] = []  # that tick code gives it, numbered from 1
        self._numbers: dict[tuple[str, ...], int] = {}
        self.callers: set[ir.Function] = set()  # those that may run Python
        self.passed_on: set[ast.expr] = set()  # the arguments of the calls of its objects that are being lowered

    def number(self, *texts: str) -> int:
        """Of the first. The others have the numbers after it."""
        if any(len(text.encode(errors="replace")) > _LONGEST_NAME for text in texts):
            raise Refusal(f"a string that tick code gives the interpreter has at most {_LONGEST_NAME} bytes; use bytes")
        if texts not in self._numbers:
            self._numbers[texts] = len(self.texts) + 1
            self.texts += texts
        return self._numbers[texts]

    def site(self, function: Function, line: int) -> int:
        """As `mg_site` in c/outside.h has it."""
        return self.number(function.module.relative_path, function.name) << 16 | min(line, 0xFFFF)

    @cached_property
    def assigned_later(self) -> set[str]:
        """The attributes that anything but an __init__ assigns."""
        classes = (one for one in self._names.definitions() if isinstance(one, Class))
        constructors = (cls.methods["__init__"].node for cls in classes if "__init__" in cls.methods)
        early = {node for constructor in constructors for node in ast.walk(constructor)}
        stores = (use.node for use in self._names.attribute_uses if not isinstance(use.node.ctx, ast.Load))
        return {node.attr for node in stores if node not in early}

    def binding(self, near: Module, wanted: External) -> tuple[Module, str, list[str]]:
        """A module that imports it, the name that it has there, and the attributes that lead on from that."""
        for module in (near, *self._names.sources.modules.values()):
            imported = {self._names.try_resolve(module, ast.Name(name)): name for name in _imported(module)}
            parts = wanted.name.split(".")
            for count in range(len(parts), 0, -1):
                if spelling := imported.get(External(".".join(parts[:count]))):
                    return module, spelling, parts[count:]
        raise Refusal(f"{wanted.name} is imported only for type checkers; import it at the top of the module")


def _imported(module: Module) -> list[str]:
    running = [statement for statement in module.tree.body if not is_type_checking_block(statement)]
    found = list(bound_names(one for one in running if isinstance(one, ast.Import | ast.ImportFrom | ast.Try)))
    return found + [name for names in STARRED.values() for name in names] * ("*" in found)
