"""`Mode(number)`, which checks that a number is a member of an enumeration, as midge.subset does."""

import ast
from functools import partial

from midge_tools.compiler import constants, enumerations, ir
from midge_tools.compiler.definitions import FLAG, Class
from midge_tools.compiler.lower import conditions, operators
from midge_tools.compiler.lower.builder import Builder


def checked(b: Builder, cls: Class, number: ir.Expression) -> ir.Expression:
    number = b.snapshot(b.coerce(number, enumerations.type_of(cls), f"the argument of {cls.name}"))
    found = (b.scope.class_level(cls, name) for name in enumerations.members(cls))
    members = [member for member in found if not isinstance(member, ir.Slot)]  # as no int is
    is_other: ir.Expression = ir.TRUE
    for member in [_covered(b, number, members)] if cls.builtin_base == FLAG else members:
        is_other = operators.binary(b, ast.BitAnd(), is_other, conditions.compare(b, ast.NotEq(), number, member))
    b.raise_if(is_other, ir.Raise("ValueError", f"not a member of {cls.name}"))
    return number


def _covered(b: Builder, number: ir.Expression, members: list[ir.Expression]) -> ir.Expression:
    """The bits of the members that lie wholly within the number."""
    covered: ir.Expression = constants.integer(0)
    for member in members:
        is_within = conditions.compare(b, ast.Eq(), operators.binary(b, ast.BitAnd(), number, member), member)
        bits = b.branch(b.condition(is_within), partial(b.snapshot, member), partial(constants.integer, 0))
        covered = operators.binary(b, ast.BitOr(), covered, bits)
    return covered
