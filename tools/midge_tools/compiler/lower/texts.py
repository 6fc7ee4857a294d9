"""A field may hold one of the interpreter's strings, such as the name of a mode, which ticks compare with constants."""

from midge_tools.compiler import ir
from midge_tools.compiler.lower import boxing, foreign
from midge_tools.compiler.lower.builder import Builder


def equal(b: Builder, held: ir.Expression, constant: ir.Expression) -> ir.Expression:
    """Each starts with the other. Anything but a string or None raises."""

    def starts(text: ir.Expression, start: ir.Expression) -> ir.Expression:
        return boxing.is_true(b, foreign.invoke(b, boxing.Callee(text, "startswith"), [start], {}))

    def both() -> ir.Expression:
        boxed = boxing.box(b, constant)
        return b.branch(b.condition(starts(held, constant)), lambda: starts(boxed, held), lambda: ir.FALSE)

    return b.branch(b.condition(boxing.is_none(held)), lambda: ir.FALSE, both)
