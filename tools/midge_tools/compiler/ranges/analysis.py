"""Range analysis of a function in single assignment.

Each integer gets bounds, and where it is a sum of products of others, that form too. Tests and passed checks add facts.
The function is run through until the bounds at the tops of its loops stop growing, and then again to tighten them.
"""

from collections import defaultdict
from functools import reduce

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import Bounds
from midge_tools.compiler.ranges import induction, operations, polynomials
from midge_tools.compiler.ranges.effects import assigned
from midge_tools.compiler.ranges.polynomials import Polynomial
from midge_tools.compiler.ranges.proofs import Known, Variables, either
from midge_tools.compiler.ranges.ssa import is_comparison, is_integer
from midge_tools.compiler.ranges.values import NEGATED, Doubt, Values

_MOST_TIGHTENINGS = 5

_End = tuple[Known, ir.Merge | None]  # of a path that meets others


class Ranges(Values):
    def __init__(self, parameters: list[ir.Variable], body: ir.Block) -> None:
        self._parameters = parameters
        self.starts: dict[str, float] = {}  # the rank at which each loop starts
        super().__init__(Variables(self._ranks(body)))
        while spoilers := self._settle(body):
            self.never_words |= spoilers

    def _settle(self, body: ir.Block) -> set[str]:
        """Tightening is sound only while nothing grows by it. But tighter operands may turn a result that was checked
        as an int into a word. If what a loop carries then grows, this gives those results, to be checked all the same.
        """
        self._tops: dict[str, Bounds] = {}  # of what the loops carry
        self._steps: dict[str, induction.Step | None] = {}
        self.is_settled = not self.starts
        self._run(body)
        if self.is_settled:
            return set()
        while self._widen():
            self._run(body)
        self.is_settled = True
        for turn in range(1 + _MOST_TIGHTENINGS):
            checked, arrived = self.checked, self._arrived()
            if turn and not self._tighten():
                break
            self._run(body)
            if (spoilers := checked & self.words) and self._has_grown(arrived):
                return spoilers
        return set()

    def _has_grown(self, before: dict[str, Bounds]) -> bool:
        steps = ((old, self._new_steps.get(name)) for name, old in self._steps.items() if old)
        if any(not (new and intervals.fits(new.bounds, old.bounds)) for old, new in steps):
            return True
        return any(not intervals.fits(new, before.get(name, new)) for name, new in self._arrived().items())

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
        self._forget()
        self.carried: dict[str, list[str]] = {}  # the integers that each loop carries
        self.turns: dict[str, Bounds] = {}  # how many each loop may have finished
        self.arrivals: dict[str, list[tuple[ir.Expression, Known]]] = defaultdict(list)  # at what the loops carry
        self._drifts: dict[str, tuple[Polynomial, Bounds]] = {}
        self._new_steps: dict[str, induction.Step | None] = {}
        self._arriving: dict[str, list[_End]] = defaultdict(list)
        for parameter in self._parameters:
            self.opaque(parameter)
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
                return operations.assign(self, statement, target, value, known)
            case ir.Assign() | ir.Merge():
                return known
            case ir.Check(value, (0, 0)) if value.type == t.BOOL:
                return self.assuming(value, known, False)
            case ir.Check(value, limits):
                return operations.check(self, statement, value, limits, known)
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
                self.outcomes[target.name] = either([*filter(None, false)]), either([*filter(None, true)])
            elif len(forms := {self.form(value) for value, _ in values}) == 1:
                self.forms[target.name] = forms.pop()
            else:
                self.variables.choices[target.name] = [(self.form(value), known) for value, known in values]
        return either([known for known, _ in ends])

    def _branch(self, statement: ir.If, known: Known) -> Known | None:
        true, false = (self.assuming(statement.condition, known, side) for side in (True, False))
        test = self.tests.get(getattr(statement.condition, "name", ""))
        if true and false and only_raises(statement.then):
            goals = (
                self.goals(NEGATED[test.symbol], *test.operands)
                if isinstance(test, ir.Operator) and is_comparison(test)
                else []
            )
            if not goals:
                self.doubts[statement] = Doubt([], known)
            elif self.is_proved(statement, goals, known):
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
        for target, _ in pairs if self.is_settled else ():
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
            self.forms[name] = first + step.exact * turns
            return known
        low, high = step.bounds
        facts = [own - first - turns * low] * (low > -intervals.ENDLESS) + [first + turns * high - own] * (
            high < intervals.ENDLESS
        )
        self.loose.update(fact for fact in facts if turn in fact.names)
        return known.given(*facts, *[own - first] * (low > 0), *[first - own] * (high < 0))


def only_raises(block: ir.Block) -> bool:
    return [type(statement) for statement in ir.flattened(block)] == [ir.Raise]


def _integer_pairs(merge: ir.Merge | None) -> list[tuple[ir.Variable, ir.Expression]]:
    return [pair for pair in merge.pairs if is_integer(pair[0])] if merge else []
