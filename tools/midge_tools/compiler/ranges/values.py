"""What one run of the analysis knows of each integer, and what a test adds to that."""

from dataclasses import dataclass

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import Bounds
from midge_tools.compiler.ranges import polynomials
from midge_tools.compiler.ranges.polynomials import Polynomial
from midge_tools.compiler.ranges.proofs import Known, Prover, Variables
from midge_tools.compiler.ranges.ssa import is_comparison, is_integer

LARGEST_ROOM = 2**30  # that the primitive `is_larger` compares with
NEGATED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


@dataclass(frozen=True)
class Doubt:
    """A check that may fail: it passes if no goal is negative."""

    goals: list[Polynomial]
    known: Known


class Values:
    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.is_settled = False  # so that the bounds hold, and proofs may rest on them
        self.never_words: set[str] = set()  # the results that are checked, though an unsigned word would hold them
        self._forget()

    def _forget(self) -> None:
        self.before: dict[ir.Statement, Known] = {}  # for each statement that can be reached
        self.unchecked: dict[str, Bounds] = {}  # of each result of arithmetic, before it is checked; of each index
        self.checked: set[str] = set()  # the results that may overflow
        self.words: set[str] = set()  # those that need no check only because they may be unsigned
        self.doubts: dict[ir.Statement, Doubt] = {}
        self.loose: set[Polynomial] = set()  # facts that a run may stay far inside
        self.variables.bounds, self.variables.choices = {}, {}
        self.forms: dict[str, Polynomial] = {}
        self.outcomes: dict[str, tuple[Known | None, Known | None]] = {}  # of a merged bool: when false, and true
        self.tests: dict[str, ir.Operator | ir.Primitive] = {}
        self.top_bits: dict[str, tuple[ir.Expression, int]] = {}  # of each `number & bit` that tests its highest

    def bounds(self, operand: ir.Expression, known: Known) -> Bounds:
        match operand:
            case ir.Variable(name=name):
                return known.bounds.get(name) or self.variables.bounds[name]
            case ir.As(_, inner):
                return self.bounds(inner, known)
        assert isinstance(operand, ir.Constant)
        return (number := int(operand.value or 0)), number

    def form(self, operand: ir.Expression) -> Polynomial:
        if isinstance(operand, ir.As):
            return self.form(operand.value)
        if isinstance(operand, ir.Variable):
            return self.forms.get(operand.name) or polynomials.variable(operand.name)
        return polynomials.number(self.bounds(operand, Known())[0])

    def has_form(self, operand: ir.Expression) -> bool:
        return isinstance(operand, ir.Variable) and operand.name in self.forms

    def opaque(self, variable: ir.Variable) -> None:
        if is_integer(variable):
            limits = t.RANGES.get(variable.type, intervals.ANY)
            self.variables.bounds[variable.name] = intervals.clipped(variable.bounds or limits, limits)

    def assuming(self, condition: ir.Expression, known: Known, side: bool) -> Known | None:
        """What holds where a bool has that value; None if it cannot."""
        inside = self.narrowed(condition, (int(side), int(side)), known)
        if not inside or not isinstance(condition, ir.Variable):
            return inside
        if condition.name in self.outcomes:
            return _both(inside, self.outcomes[condition.name][side])
        match self.tests.get(condition.name):
            case ir.Primitive(_, "is_larger", (number, _)) if not side:
                return self.narrowed(number, (-LARGEST_ROOM, LARGEST_ROOM), inside)
            case ir.Operator(_, "!", (operand,)):
                return self.assuming(operand, inside, not side)
            case ir.Operator(_, "&" | "|" as symbol, (left, right)) if side == (symbol == "&"):
                first = self.assuming(left, inside, side)
                return first and self.assuming(right, first, side)
            case ir.Operator(_, symbol, (left, right)) as test if is_comparison(test):
                return self._comparing(symbol if side else NEGATED[symbol], left, right, inside)
        return inside

    def _comparing(self, symbol: str, left: ir.Expression, right: ir.Expression, known: Known) -> Known | None:
        if symbol in (">", ">="):
            return self._comparing(symbol.replace(">", "<"), right, left, known)
        a, b, gap = self.bounds(left, known), self.bounds(right, known), int(symbol == "<")
        if symbol == "!=":
            limits = _apart(a, b), _apart(b, a)
        elif symbol == "==":
            limits = b, a
        else:
            limits = (
                intervals.saturated(-intervals.ENDLESS, b[1] - gap),
                intervals.saturated(a[0] + gap, intervals.ENDLESS),
            )
        first = self.narrowed(left, limits[0], known)
        second = first and self.narrowed(right, limits[1], first)
        return second and second.given(*self.goals(symbol, left, right))

    def goals(self, symbol: str, left: ir.Expression, right: ir.Expression) -> list[Polynomial]:
        """None of them is negative if the comparison holds."""
        difference = self.form(left) - self.form(right)
        goals = {">=": [difference], ">": [difference - 1], "<=": [-difference], "<": [-difference - 1]}
        return [difference, -difference] if symbol == "==" else goals.get(symbol, [])

    def narrowed(self, operand: ir.Expression, limits: Bounds, known: Known) -> Known | None:
        if isinstance(operand, ir.As):
            return self.narrowed(operand.value, limits, known)
        old = self.bounds(operand, known)
        if not (new := intervals.met(old, limits)):
            return None
        if new == old or not isinstance(operand, ir.Variable):
            return known
        known = known.within(operand.name, new)
        if operand.name in self.top_bits and (new[0] > 0 or new[1] == 0):
            number, bit = self.top_bits[operand.name]
            return self.narrowed(number, (bit, 2 * bit - 1) if new[0] else (0, bit - 1), known)
        return known

    def is_proved(self, statement: ir.Statement, goals: list[Polynomial], known: Known) -> bool:
        if not self.is_settled:
            return False
        prover = Prover(self.variables)
        if unproved := [goal for goal in goals if not prover.proves(goal, known)]:
            self.doubts[statement] = Doubt([*self.doubts.get(statement, Doubt([], known)).goals, *unproved], known)
        return not unproved

    def proved_within(
        self, statement: ir.Statement, form: Polynomial, bounds: Bounds, limits: Bounds, known: Known
    ) -> Bounds:
        """The bounds, brought inside each limit that the form can be shown to keep."""
        low, high = bounds
        if low < limits[0] and self.is_proved(statement, [form - limits[0]], known):
            low = limits[0]
        if high > limits[1] and self.is_proved(statement, [-form + limits[1]], known):
            high = limits[1]
        return (low, high) if low <= high else bounds

    def having_passed(self, known: Known, *facts: Polynomial) -> Known:
        self.loose.update(fact for fact in facts if fact not in known.facts)
        return known.given(*facts)


def _apart(bounds: Bounds, other: Bounds) -> Bounds:
    """The bounds of a value that is not equal to the other."""
    if other[0] != other[1]:
        return bounds
    return bounds[0] + (bounds[0] == other[0]), bounds[1] - (bounds[1] == other[0])


def _both(known: Known, other: Known | None) -> Known | None:
    if not other:
        return None
    bounds = dict(other.bounds)
    for name, one in known.bounds.items():
        if not (shared := intervals.met(one, bounds.get(name, one))):
            return None
        bounds[name] = shared
    return Known(bounds, known.facts).given(*other.facts)
