"""Range analysis of a function in single assignment.

Each integer gets bounds, and where it is a sum of products of others, that form too. Tests and passed checks add facts.
The function is run through until the bounds at the tops of its loops stop growing, and then again to tighten them.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import reduce

from midge_tools._compiler import intervals, ir
from midge_tools._compiler import types as t
from midge_tools._compiler.intervals import INT32, Bounds
from midge_tools._compiler.ranges import induction, polynomials
from midge_tools._compiler.ranges.effects import assigned
from midge_tools._compiler.ranges.polynomials import Polynomial
from midge_tools._compiler.ranges.proofs import Known, Prover, Variables, either
from midge_tools._compiler.ranges.ssa import is_comparison, is_integer

LARGEST_ROOM = 2**30  # that the primitive `is_larger` compares with
_MOST_TIGHTENINGS = 5
_LARGEST_FORM, _HIGHEST_DEGREE = 12, 3
_LONGEST_SHIFT = 62
_NEGATED = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

_End = tuple[Known, ir.Merge | None]  # of a path that meets others


@dataclass(frozen=True)
class Doubt:
    """A check that may fail: it passes if no goal is negative."""

    goals: list[Polynomial]
    known: Known


class Ranges:
    def __init__(self, parameters: list[ir.Variable], body: ir.Block) -> None:
        self._parameters = parameters
        self.starts: dict[str, float] = {}  # the rank at which each loop starts
        self.variables = Variables(self._ranks(body))
        self._never_words: set[str] = set()
        while spoilers := self._settle(body):
            self._never_words |= spoilers

    def _settle(self, body: ir.Block) -> set[str]:
        """Tightening is sound only while nothing grows by it. But tighter operands may turn a result that was checked
        as an int into a word. If what a loop carries then grows, this gives those results, to be checked all the same.
        """
        self._tops: dict[str, Bounds] = {}  # of what the loops carry
        self._steps: dict[str, induction.Step | None] = {}
        self._is_settled = not self.starts
        self._run(body)
        if self._is_settled:
            return set()
        while self._widen():
            self._run(body)
        self._is_settled = True
        for turn in range(1 + _MOST_TIGHTENINGS):
            checked, arrived = self._checked, self._arrived()
            if turn and not self._tighten():
                break
            self._run(body)
            if (spoilers := checked & self._words) and self._has_grown(arrived):
                return spoilers
        return set()

    def _has_grown(self, before: dict[str, Bounds]) -> bool:
        steps = ((old, self._new_steps.get(name)) for name, old in self._steps.items() if old)
        if any(not (new and intervals.fits(new.bounds, old.bounds)) for old, new in steps):
            return True
        return any(not intervals.fits(new, before.get(name, new)) for name, new in self._arrived().items())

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
            return self._forms.get(operand.name) or polynomials.variable(operand.name)
        return polynomials.number(self.bounds(operand, Known())[0])

    def has_form(self, operand: ir.Expression) -> bool:
        return isinstance(operand, ir.Variable) and operand.name in self._forms

    def is_counted(self, loop: ir.Loop) -> bool:
        return self.turns[loop.label][1] < intervals.ENDLESS

    def _ranks(self, body: ir.Block) -> dict[str, float]:
        # A variable that merges assign has its value only after the last of them, unless a loop carries it.
        carried: set[str] = set()
        order = list(ir.statements(body))
        ranks = {one.name: -1.0 - number for number, one in enumerate(reversed(self._parameters))}
        for number, (statement, following) in enumerate(zip(order, [*order[1:], None], strict=True)):
            targets = [one.name for one in assigned([statement])] if isinstance(statement, ir.Assign | ir.Merge) else []
            ranks |= {name: number + place / len(targets) for place, name in enumerate(targets) if name not in carried}
            if isinstance(following, ir.Loop):
                carried.update(targets)
                self.starts[following.label] = ranks[following.label] = number - 2**-20
        return ranks

    def _run(self, body: ir.Block) -> None:
        self.before: dict[ir.Statement, Known] = {}  # for each statement that can be reached
        self.unchecked: dict[str, Bounds] = {}  # of each result of arithmetic, before it is checked; of each index
        self.doubts: dict[ir.Statement, Doubt] = {}
        self.loose: set[Polynomial] = set()  # facts that a run may stay far inside
        self.carried: dict[str, list[str]] = {}  # the integers that each loop carries
        self.turns: dict[str, Bounds] = {}  # how many each loop may have finished
        self.arrivals: dict[str, list[tuple[ir.Expression, Known]]] = defaultdict(list)  # at what the loops carry
        self.variables.bounds, self.variables.choices = {}, {}
        self._checked: set[str] = set()  # the results that may overflow
        self._words: set[str] = set()  # those that need no check only because they may be unsigned
        self._forms: dict[str, Polynomial] = {}
        self._outcomes: dict[str, tuple[Known | None, Known | None]] = {}  # of a merged bool: when false, and true
        self._tests: dict[str, ir.Operator | ir.Primitive] = {}
        self._top_bits: dict[str, tuple[ir.Expression, int]] = {}  # of each `number & bit` that tests its highest
        self._drifts: dict[str, tuple[Polynomial, Bounds]] = {}
        self._new_steps: dict[str, induction.Step | None] = {}
        self._arriving: dict[str, list[_End]] = defaultdict(list)
        for parameter in self._parameters:
            self._opaque(parameter)
        self._block(body, Known())

    def _widen(self) -> bool:
        old = dict(self._tops)
        for name, new in self._arrived().items():
            first = old.get(name) or self.variables.bounds[name]
            self._tops[name] = induction.widened(first, new)
        return self._tops != old

    def _tighten(self) -> bool:
        old = dict(self._tops), self._steps
        self._tops |= {
            name: intervals.clipped(new, self.variables.bounds[name]) for name, new in self._arrived().items()
        }
        self._steps = self._new_steps
        return (self._tops, self._steps) != old

    def _arrived(self) -> dict[str, Bounds]:
        return {
            name: reduce(intervals.joined, (self.bounds(*arrival) for arrival in arrivals))
            for name, arrivals in self.arrivals.items()
        }

    def _block(self, block: ir.Block, known: Known | None) -> _End | None:
        merge = None
        for statement in ir.flattened(block):
            if isinstance(statement, ir.Label):
                known = self._meet([*([(known, merge)] if known else []), *self._arriving.pop(statement.name, [])])
            elif known:
                self.before[statement] = known
                known = self._statement(statement, known, merge)
            merge = statement if isinstance(statement, ir.Merge) else None
        return (known, merge) if known else None

    def _statement(self, statement: ir.Statement, known: Known, merge: ir.Merge | None) -> Known | None:
        match statement:
            case ir.Assign(ir.Variable() as target, value) if is_integer(target):
                return self._assign(statement, target, value, known)
            case ir.Assign() | ir.Merge():
                return known
            case ir.Check(value, (0, 0)) if value.type == t.BOOL:
                return self.assuming(value, known, False)
            case ir.Check(value, limits):
                return self._check(statement, value, limits, known)
            case ir.If():
                return self._branch(statement, known)
            case ir.Loop():
                self._loop(statement, known, merge)
            case ir.Jump(label):
                self._arriving[label].append((known, merge))
        return None

    def _meet(self, ends: list[_End]) -> Known | None:
        options: dict[ir.Variable, list[tuple[ir.Expression, Known]]] = defaultdict(list)
        for known, merge in ends:
            for target, value in _integer_pairs(merge):
                options[target].append((value, known))
        for target, values in options.items():
            self.variables.bounds[target.name] = reduce(intervals.joined, (self.bounds(*one) for one in values))
            if target.type == t.BOOL:
                false, true = ([self.assuming(*one, side) for one in values] for side in (False, True))
                self._outcomes[target.name] = either([*filter(None, false)]), either([*filter(None, true)])
            elif len(forms := {self.form(value) for value, _ in values}) == 1:
                self._forms[target.name] = forms.pop()
            else:
                self.variables.choices[target.name] = [(self.form(value), known) for value, known in values]
        return either([known for known, _ in ends])

    def _branch(self, statement: ir.If, known: Known) -> Known | None:
        true, false = (self.assuming(statement.condition, known, side) for side in (True, False))
        test = self._tests.get(getattr(statement.condition, "name", ""))
        if true and false and only_raises(statement.then):
            goals = (
                self._goals(_NEGATED[test.symbol], *test.operands)
                if isinstance(test, ir.Operator) and is_comparison(test)
                else []
            )
            if not goals:
                self.doubts[statement] = Doubt([], known)
            elif self._is_proved(statement, goals, known):
                true = None
        ends = [self._block(statement.then, true), self._block(statement.otherwise, false)]
        return self._meet([end for end in ends if end])

    def _loop(self, loop: ir.Loop, known: Known, entry: ir.Merge | None) -> None:
        pairs, inside = _integer_pairs(entry), known
        for target, value in pairs:
            self.variables.bounds[target.name] = self._tops.get(target.name) or self.bounds(value, known)
            self.arrivals[target.name].append((value, known))
        self.carried[loop.label] = [target.name for target, _ in pairs]
        turn = self._turn(loop.label, pairs, known)
        for target, value in pairs:
            if (step := self._steps.get(target.name)) and target.type != t.BOOL:
                inside = self._follow(target.name, self.form(value), self.bounds(value, known), step, turn, inside)
        self._block(loop.body, inside)
        changes = defaultdict(list)
        for end, merge in self._arriving.pop(loop.label, []):
            for target, value in _integer_pairs(merge):
                self.arrivals[target.name].append((value, end))
                changes[target.name].append((self.form(value) - self.form(target), end))
        for target, _ in pairs if self._is_settled else ():
            start = self.starts[loop.label]
            others = {name: drift for name, drift in self._drifts.items() if name != target.name}
            self._new_steps[target.name] = induction.step(self.variables, others, changes[target.name], start)
        for target, value in pairs:
            if step := self._steps.get(target.name):
                drift = intervals.result("*", intervals.joined(step.bounds, (0, 0)), self.turns[loop.label])
                self._drifts[target.name] = self.form(value), drift

    def _turn(self, label: str, pairs: list[tuple[ir.Variable, ir.Expression]], known: Known) -> str:
        """The name for the count of finished turns: a variable that holds it, or else the loop's label."""
        name, most = label, intervals.ENDLESS
        for target, value in pairs:
            step, top, first = (
                self._steps.get(target.name),
                self.variables.bounds[target.name],
                self.bounds(value, known),
            )
            if step and intervals.magnitude(top) < intervals.ENDLESS and (step.bounds[0] > 0 or step.bounds[1] < 0):
                span = top[1] - first[0] if step.bounds[0] > 0 else first[1] - top[0]
                most = min(most, max(span, 0) // min(map(abs, step.bounds)))
                if name == label and first == (0, 0) and step.bounds == (1, 1):
                    name = target.name
                    self.variables.ranks[name] = self.starts[label]
        self.turns[label] = self.variables.bounds[name] = (0, most)
        return name

    def _follow(
        self, name: str, first: Polynomial, start: Bounds, step: induction.Step, turn: str, known: Known
    ) -> Known:
        """Relate what the loop carries to the count of its turns."""
        bounds, own, turns = self.variables.bounds, polynomials.variable(name), polynomials.variable(turn)
        reach = intervals.result("+", start, intervals.result("*", step.bounds, bounds[turn]))
        bounds[name] = intervals.clipped(reach, bounds[name])
        if name == turn:
            return known
        if step.exact is not None:
            self._forms[name] = first + step.exact * turns
            return known
        low, high = step.bounds
        facts = [own - first - turns * low] * (low > -intervals.ENDLESS) + [first + turns * high - own] * (
            high < intervals.ENDLESS
        )
        self.loose.update(fact for fact in facts if turn in fact.names)
        return known.given(*facts, *[own - first] * (low > 0), *[first - own] * (high < 0))

    def assuming(self, condition: ir.Expression, known: Known, side: bool) -> Known | None:
        """What holds where a bool has that value; None if it cannot."""
        inside = self._narrowed(condition, (int(side), int(side)), known)
        if not inside or not isinstance(condition, ir.Variable):
            return inside
        if condition.name in self._outcomes:
            return _both(inside, self._outcomes[condition.name][side])
        match self._tests.get(condition.name):
            case ir.Primitive(_, "is_larger", (number, _)) if not side:
                return self._narrowed(number, (-LARGEST_ROOM, LARGEST_ROOM), inside)
            case ir.Operator(_, "!", (operand,)):
                return self.assuming(operand, inside, not side)
            case ir.Operator(_, "&" | "|" as symbol, (left, right)) if side == (symbol == "&"):
                first = self.assuming(left, inside, side)
                return first and self.assuming(right, first, side)
            case ir.Operator(_, symbol, (left, right)) as test if is_comparison(test):
                return self._comparing(symbol if side else _NEGATED[symbol], left, right, inside)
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
        first = self._narrowed(left, limits[0], known)
        second = first and self._narrowed(right, limits[1], first)
        return second and second.given(*self._goals(symbol, left, right))

    def _goals(self, symbol: str, left: ir.Expression, right: ir.Expression) -> list[Polynomial]:
        """None of them is negative if the comparison holds."""
        difference = self.form(left) - self.form(right)
        goals = {">=": [difference], ">": [difference - 1], "<=": [-difference], "<": [-difference - 1]}
        return [difference, -difference] if symbol == "==" else goals.get(symbol, [])

    def _narrowed(self, operand: ir.Expression, limits: Bounds, known: Known) -> Known | None:
        if isinstance(operand, ir.As):
            return self._narrowed(operand.value, limits, known)
        old = self.bounds(operand, known)
        if not (new := intervals.met(old, limits)):
            return None
        if new == old or not isinstance(operand, ir.Variable):
            return known
        known = known.within(operand.name, new)
        if operand.name in self._top_bits and (new[0] > 0 or new[1] == 0):
            number, bit = self._top_bits[operand.name]
            return self._narrowed(number, (bit, 2 * bit - 1) if new[0] else (0, bit - 1), known)
        return known

    def _is_proved(self, statement: ir.Statement, goals: list[Polynomial], known: Known) -> bool:
        if not self._is_settled:
            return False
        prover = Prover(self.variables)
        if unproved := [goal for goal in goals if not prover.proves(goal, known)]:
            self.doubts[statement] = Doubt([*self.doubts.get(statement, Doubt([], known)).goals, *unproved], known)
        return not unproved

    def _proved_within(
        self, statement: ir.Statement, form: Polynomial, bounds: Bounds, limits: Bounds, known: Known
    ) -> Bounds:
        """The bounds, brought inside each limit that the form can be shown to keep."""
        low, high = bounds
        if low < limits[0] and self._is_proved(statement, [form - limits[0]], known):
            low = limits[0]
        if high > limits[1] and self._is_proved(statement, [-form + limits[1]], known):
            high = limits[1]
        return (low, high) if low <= high else bounds

    def _check(self, statement: ir.Statement, value: ir.Expression, limits: Bounds, known: Known) -> Known | None:
        form, old = self.form(value), self.bounds(value, known)
        if (new := self._proved_within(statement, form, old, limits, known)) != old:
            self.before[statement] = self._narrowed(value, new, known) or known
        inside = self._narrowed(value, limits, known)
        is_telling = len(form.terms) > 1 and not intervals.fits(old, limits) and not intervals.fits(INT32, limits)
        facts = [form - limits[0], *[-form + limits[1]] * (limits[1] < intervals.ENDLESS)] if is_telling else []
        return inside and self._having_passed(inside, *facts)

    def _assign(self, statement: ir.Statement, target: ir.Variable, value: ir.Expression, known: Known) -> Known | None:
        self._opaque(target)
        match value:
            case ir.Arithmetic():
                return self._arithmetic(statement, target.name, value, known)
            case ir.Operator(t.BOOL) | ir.Primitive(t.BOOL):
                self._tests[target.name] = value
            case ir.Operator(_, "", (operand,)) if is_integer(operand):
                if intervals.fits(bounds := self.bounds(operand, known), t.RANGES[target.type]):
                    self.variables.bounds[target.name], self._forms[target.name] = bounds, self.form(operand)
            case ir.Element(_, ir.ConstantTable(items=items)) if items:
                self.variables.bounds[target.name] = reduce(
                    intervals.joined, (self.bounds(item, known) for item in items)
                )
            case ir.Primitive(_, "index", (index, length)):
                return self._index(statement, target.name, index, length, known)
            case ir.Primitive(_, "range_length", arguments):
                start, stop, step = (self.bounds(one, known) for one in arguments)
                span = max(stop[1] - start[0] if step[1] > 0 else 0, start[1] - stop[0] if step[0] < 0 else 0, 0)
                self.variables.bounds[target.name] = (0, -(-span // max(step[0], -step[1], 1)))
            case ir.Primitive(_, "range_item", (start, stop, step, position)):
                return self._range_item(target.name, start, stop, step, position, known)
            case ir.Primitive(_, "float_floor"):
                self.variables.bounds[target.name] = intervals.INT64
        return known

    def _opaque(self, variable: ir.Variable) -> None:
        if is_integer(variable):
            limits = t.RANGES.get(variable.type, intervals.ANY)
            self.variables.bounds[variable.name] = intervals.clipped(variable.bounds or limits, limits)

    def _arithmetic(self, statement: ir.Statement, name: str, operation: ir.Arithmetic, known: Known) -> Known:
        symbol, own = operation.symbol, polynomials.variable(name)
        left, right = self.form(operation.left), self.form(operation.right)
        a, b = self.bounds(operation.left, known), self.bounds(operation.right, known)
        bounds, form = intervals.result(symbol, a, b), None
        if symbol in ("<<", ">>") and b[0] == b[1] and 0 <= b[0] <= _LONGEST_SHIFT:
            symbol, right = "*" if symbol == "<<" else "//", polynomials.number(1 << b[0])
        if symbol in ("+", "-", "*"):
            form = left + right if symbol == "+" else left - right if symbol == "-" else left * right
            if symbol == "*" and left == right:
                bounds = max(bounds[0], 0), bounds[1]
        elif symbol == "//" and not right.names and (divisor := right.constant) > 0:
            known = known.given(left - own * divisor, own * divisor + (divisor - 1) - left)
        elif symbol == "//" and a[0] >= 0 and b[0] >= 0:
            known = known.given(left - own)
        elif symbol == "%" and b[0] >= 0 and right.names:
            known = known.given(right - 1 - own)
        elif symbol == "&":
            if b[0] == b[1] > 0 and b[0].bit_count() == 1 and intervals.fits(a, (0, 2 * b[0] - 1)):
                self._top_bits[name] = operation.left, b[0]
            known = known.given(
                *(side - own for side, limits in ((left, a), (right, b)) if limits[0] >= 0 and side.names)
            )
        elif symbol in ("min", "max"):
            known = known.given(
                *(side - own if symbol == "min" else own - side for side in (left, right) if side.names)
            )
            self.variables.choices[name] = [(left, Known()), (right, Known())]
        if form is not None and len(form.terms) <= _LARGEST_FORM and form.degree <= _HIGHEST_DEGREE:
            self._forms[name], bounds = form, intervals.clipped(self.variables.range_of(form, known), bounds)
            if operation.type not in t.WRAPPED and not operation.is_known_to_fit:
                bounds = self._proved_within(statement, form, bounds, INT32, known)
        if operation.is_known_to_fit:
            bounds = intervals.clipped(bounds, INT32)
        is_large = operation.type not in t.WRAPPED and not intervals.fits(bounds, capacity(operation))
        self.unchecked[name] = (min(bounds[0], -1), bounds[1]) if is_large and name in self._never_words else bounds
        if not is_unchecked(operation, self.unchecked[name]):
            self._checked.add(name)
            bounds = intervals.clipped(bounds, capacity(operation))
        elif is_large:
            self._words.add(name)
        self.variables.bounds[name] = bounds
        return known

    def _index(
        self, statement: ir.Statement, name: str, index: ir.Expression, length: ir.Expression, known: Known
    ) -> Known | None:
        form, size = self.form(index), self.form(length)
        (low, high), (shortest, longest) = self.bounds(index, known), self.bounds(length, known)
        if low < 0 and self._is_proved(statement, [form], known):
            low = 0
        if high >= shortest:
            self._is_proved(statement, [size - 1 - form], known)
        self.unchecked[name] = low, high
        self.variables.bounds[name] = (0, max(longest - 1, 0))
        if low >= 0:
            self._forms[name], self.variables.bounds[name] = (
                form,
                intervals.clipped((low, high), (0, max(longest - 1, 0))),
            )
        inside = self._narrowed(index, (0 if low >= 0 else -longest, longest - 1), known)
        inside = inside and self._narrowed(length, (max(low + 1, -high, 1), longest), inside)
        return inside and self._having_passed(inside, size - 1 - form, *[form] * (low >= 0 and len(form.terms) > 1))

    def _having_passed(self, known: Known, *facts: Polynomial) -> Known:
        self.loose.update(fact for fact in facts if fact not in known.facts)
        return known.given(*facts)

    def _range_item(
        self,
        name: str,
        start: ir.Expression,
        stop: ir.Expression,
        step: ir.Expression,
        position: ir.Expression,
        known: Known,
    ) -> Known:
        first, last, stride = (self.bounds(one, known) for one in (start, stop, step))
        form = self._forms[name] = self.form(start) + self.form(step) * self.form(position)
        if stride[0] > 0:
            bounds, fact = (first[0], last[1] - 1), self.form(stop) - 1 - form
        elif stride[1] < 0:
            bounds, fact = (last[0] + 1, first[1]), form - 1 - self.form(stop)
        else:
            return known
        self.variables.bounds[name] = intervals.clipped(bounds, INT32)
        return Known(known.bounds, (fact, *known.facts))  # tried last, as the count of turns is the sharper limit


def capacity(operation: ir.Arithmetic) -> Bounds:
    """What its result is checked against, if it must be."""
    return INT32 if operation.type == t.INT else intervals.INT64


def is_unchecked(operation: ir.Arithmetic, bounds: Bounds) -> bool:
    """Bits that are put together may fill an unsigned word. A sum may not, or one that a loop carries would grow."""
    unsigned = intervals.UINT32 if operation.type == t.INT else intervals.UINT64
    is_word = operation.symbol not in ("+", "-") and intervals.fits(bounds, unsigned)
    return operation.type in t.WRAPPED or intervals.fits(bounds, capacity(operation)) or is_word


def only_raises(block: ir.Block) -> bool:
    return [type(statement) for statement in ir.flattened(block)] == [ir.Raise]


def _integer_pairs(merge: ir.Merge | None) -> list[tuple[ir.Variable, ir.Expression]]:
    return [pair for pair in merge.pairs if is_integer(pair[0])] if merge else []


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
