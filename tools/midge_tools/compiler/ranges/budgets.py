"""Shows before a loop that its sums of products fit an int, from the factors that the loop does not change.

In `b0 * x + a1 * y`, if x and y are 16-bit samples, `abs(b0) + abs(a1)` decides it for every turn. If y may be of any
size, the factors decide how large it may be, and one test of y in each turn covers all the arithmetic on it.
"""

from collections.abc import Callable
from functools import partial, reduce

from midge_tools.compiler import ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import INT32
from midge_tools.compiler.ranges.polynomials import Polynomial
from midge_tools.compiler.ranges.values import LARGEST_ROOM

_LARGEST_BOUNDED = 2**24  # a number that may be larger is tested instead
_ZERO: ir.Expression = ir.Constant(t.INT, 0)
_MOST = ir.Constant(t.INT, INT32[1])

_Budget = frozenset[tuple[str, Polynomial]]  # the factor of each varying number; that of "" is the rest of the sum


class Budgets:
    def __init__(
        self, variables: dict[str, ir.Variable], size_of: Callable[[str], int | None], give_up: ir.Jump
    ) -> None:
        """`size_of` gives the largest size of a number that varies, and None for one that does not."""
        self._variables = variables
        self._size_of = size_of
        self._give_up = give_up
        self._budgets: dict[_Budget, None] = {}
        self.room = ir.Variable(t.INT, f"room#{give_up.label}")  # the largest size of each number that is tested

    def to_test(self, form: Polynomial) -> dict[str, Polynomial] | None:
        """The numbers in it that must be tested, with their factors; None if it is no sum of that kind."""
        budget = self._budget(form)
        return None if budget is None else {name: factor for name, factor in budget if self._is_tested(name)}

    def cover(self, form: Polynomial) -> None:
        self._budgets[self._budget(form) or frozenset()] = None

    def tests(self) -> ir.Block:
        block: ir.Block = [ir.Assign(self.room, ir.Constant(t.INT, LARGEST_ROOM))]
        for number, budget in enumerate(self._budgets):
            if any(budget < other for other in self._budgets):
                continue
            parts = sorted(budget, key=lambda part: part[0])
            bounded = [
                self._of("*", self._size(factor), self._most(name))
                for name, factor in parts
                if not self._is_tested(name)
            ]
            spent = ir.Variable(t.INT, f"spent#{self._give_up.label} {number}")
            block += [ir.Assign(spent, self._sum(bounded)), ir.Check(spent, INT32, self._give_up)]
            if factors := [self._size(factor) for name, factor in parts if self._is_tested(name)]:
                total = self._of("max", self._sum(factors), ir.Constant(t.INT, 1))
                room = self._of("//", self._of("-", _MOST, spent), total)
                block.append(ir.Assign(self.room, self._of("min", self.room, room)))
        return block

    def _budget(self, form: Polynomial) -> _Budget | None:
        varying = [name for name in form.names if name not in self._variables or self._size_of(name) is not None]
        if any(sum(name in varying for name in term) > 1 for term in form.terms):
            return None
        if any(name not in self._variables or self._variables[name].type in t.WRAPPED for name in form.names):
            return None
        rest = Polynomial(term for term in form.terms.items() if not set(term[0]) & set(varying))
        factors = {name: form.coefficient(name) or rest * 0 for name in varying}
        return frozenset([*factors.items(), *[("", rest)] * bool(rest.terms)])

    def _is_tested(self, name: str) -> bool:
        return bool(name) and (self._size_of(name) or 0) > _LARGEST_BOUNDED

    def _most(self, name: str) -> ir.Expression:
        return ir.Constant(t.INT, (self._size_of(name) or 0) if name else 1)

    def _size(self, value: Polynomial) -> ir.Expression:
        sign = -1 if max(value.terms.values()) < 0 else 1
        products = [
            self._product([*(self._variables[name] for name in term), ir.Constant(t.INT, size * sign)])
            for term, size in value.terms.items()
        ]
        total = self._sum(products)
        return self._of("max", total, self._of("-", _ZERO, total))

    def _product(self, factors: list[ir.Expression]) -> ir.Expression:
        return reduce(partial(self._of, "*"), factors)

    def _sum(self, parts: list[ir.Expression]) -> ir.Expression:
        return reduce(partial(self._of, "+"), [_ZERO, *parts])

    def _of(self, symbol: str, left: ir.Expression, right: ir.Expression) -> ir.Expression:
        if (symbol, left) == ("+", _ZERO) or (symbol, right) == ("*", ir.Constant(t.INT, 1)):
            return right if symbol == "+" else left
        return ir.Arithmetic(t.INT, symbol, left, right, self._give_up.label)
