"""Keeps the outline of each checked program on disk, so that an unchanged one runs without the compiler.

An outline is what it takes to call a library that is already compiled: the ticks' signatures, the fields of each class,
and what is compiled in. It has no code and no syntax trees, so nothing can be generated from it.
"""

import ast
import io
import pickle
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from midge_host.runtimes.compiled_in import expectations
from midge_host.runtimes.linkage import shared_fields
from midge_tools.cache import cache_entry, package_digest, replace_entry
from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.sources import Module, Sources
from midge_tools.observations import still_hold
from midge_tools.packaging.program import CheckedProgram, check, fingerprint

if TYPE_CHECKING:
    from midge_tools.compiler.names import Names

RUNTIMES_DIGEST = package_digest(Path(__file__).parent)  # taken now, so that it is of the code that was imported

_NAME = "outline.pickle"
_SINGLETONS = [ir.ABSENT, t.FLOAT]  # which are compared by identity
_KEPT_OF_A_NODE = ("name", "lineno", "col_offset", "decorator_list")


class OutlinedProgram(CheckedProgram):
    """Raises as `check` does. If these very sources have passed before, it is checked only when `code` is needed."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        # The paths count too, since a function is known by its file.
        inputs = [fingerprint(sources), RUNTIMES_DIGEST, *(str(module.file) for module in sources.modules.values())]
        data = _fetch(inputs, sources) or _store(inputs, self._checked)
        self.outline: ir.Program = _Unpickler(data, sources).load()
        self.fingerprint = fingerprint(sources)

    @property
    def sources(self) -> Sources:
        return self._sources

    @cached_property
    def names(self) -> "Names":  # type: ignore[override]
        return self._checked.names

    @cached_property
    def code(self) -> ir.Program:  # type: ignore[override]
        return self._checked.code

    @cached_property
    def _checked(self) -> CheckedProgram:
        return check(self._sources)


def outline_of(program: CheckedProgram) -> ir.Program:
    return program.outline if isinstance(program, OutlinedProgram) else program.code


def _fetch(inputs: list[str], sources: Sources) -> bytes | None:
    """The check may have looked for modules that nothing imports, such as `package.module`. Those count as well."""
    try:
        observations, modules, data = pickle.loads(cache_entry(_NAME, inputs).read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        return None
    return data if still_hold(observations - sources.disk.observations) and all(map(sources.find, modules)) else None


def _store(inputs: list[str], program: CheckedProgram) -> bytes:
    file, sources = io.BytesIO(), program.sources
    with ir.deep_recursion():
        _Pickler(file).dump(_outline(program.code))
    replace_entry(_NAME, inputs, pickle.dumps((sources.disk.observations, list(sources.modules), file.getvalue())))
    return file.getvalue()


def _outline(code: ir.Program) -> ir.Program:
    def without_code(entry: ir.Entry) -> ir.Entry:
        """Its body only names the module-level objects that it reaches."""
        body: ir.Block = [ir.Return(field) for field in shared_fields(code, entry).values()]
        return replace(entry, function=replace(entry.function, body=body))

    return replace(
        code,
        entries=list(map(without_code, code.entries)),
        functions=[],
        compiled_in=expectations(code),
        borrowed={},
        borrowed_parts={},
    )


class _Pickler(pickle.Pickler):
    def persistent_id(self, item: object) -> str | int | None:
        if isinstance(item, Module):
            return item.name
        return next((index for index, one in enumerate(_SINGLETONS) if one is item), None)

    def reducer_override(self, item: object) -> Any:
        if not isinstance(item, ast.AST):
            return NotImplemented
        return ast.AST, (), {name: getattr(item, name) for name in _KEPT_OF_A_NODE if hasattr(item, name)}


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, sources: Sources) -> None:
        super().__init__(io.BytesIO(data))
        self._modules = sources.modules

    def persistent_load(self, key: str | int) -> object:
        return self._modules[key] if isinstance(key, str) else _SINGLETONS[key]
