"""Locals that only some paths assign. Such a local starts as a mark, and reading that raises, as in Python."""

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.lower import exceptions
from midge_tools.compiler.lower.builder import Builder, unassigned

_MARK = t.Static(External("no value"))


def start(b: Builder, names: frozenset[str]) -> None:
    for name in sorted(names):
        b.store(name, ir.Constant(_MARK))


def load(b: Builder, name: str) -> ir.Expression:
    if name not in b.flow.locals:
        b.unbound.add(name)  # so the function is lowered again
    value = b.load(name)
    if _MARK not in t.members(value.type):
        return value
    assigned = [member for member in t.members(value.type) if member != _MARK]
    if not assigned or not all(_is_plain(part) for member in assigned for part in t.parts(member)):
        raise unassigned(name)

    def fail() -> ir.Expression:
        exceptions.raise_built_in(b, "NameError", f"the local '{name}' has no value")
        return ir.NOTHING

    b.branch(b.condition(ir.Holds(value, _MARK)), fail, lambda: ir.NOTHING)
    b.reachable = b.flow.narrow((name,), t.join(assigned))
    return b.load(name)


def _is_plain(type_: t.Type) -> bool:
    """Whether it is none of the lists, slices and exceptions that other checks follow from local to local."""
    return type(type_) in (t.Scalar, t.Tuple, t.Value, t.Instance, t.Union) and type_ != t.CAUGHT
