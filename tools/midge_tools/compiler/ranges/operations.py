"""What each operation and each check tells of its integers."""

from functools import reduce

from midge_tools.compiler import intervals, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.intervals import INT32, Bounds
from midge_tools.compiler.ranges import polynomials
from midge_tools.compiler.ranges.proofs import Known
from midge_tools.compiler.ranges.ssa import is_integer
from midge_tools.compiler.ranges.values import Values

_LARGEST_FORM, _HIGHEST_DEGREE = 12, 3
_LONGEST_SHIFT = 62


def assign(
    values: Values, statement: ir.Statement, target: ir.Variable, value: ir.Expression, known: Known
) -> Known | None:
    values.opaque(target)
    match value:
        case ir.Arithmetic():
            return _arithmetic(values, statement, target.name, value, known)
        case ir.Operator(t.BOOL) | ir.Primitive(t.BOOL):
            values.tests[target.name] = value
        case ir.Operator(_, "", (operand,)) if is_integer(operand):
            if intervals.fits(bounds := values.bounds(operand, known), t.RANGES[target.type]):
                values.variables.bounds[target.name], values.forms[target.name] = bounds, values.form(operand)
        case ir.Element(_, ir.ConstantTable(items=items)) if items:
            values.variables.bounds[target.name] = reduce(
                intervals.joined, (values.bounds(item, known) for item in items)
            )
        case ir.Primitive(_, "index", (index, length)):
            return _index(values, statement, target.name, index, length, known)
        case ir.Primitive(_, "range_length", arguments):
            start, stop, step = (values.bounds(one, known) for one in arguments)
            span = max(stop[1] - start[0] if step[1] > 0 else 0, start[1] - stop[0] if step[0] < 0 else 0, 0)
            values.variables.bounds[target.name] = (0, -(-span // max(step[0], -step[1], 1)))
        case ir.Primitive(_, "range_item", (start, stop, step, position)):
            return _range_item(values, target.name, start, stop, step, position, known)
        case ir.Primitive(_, "slice_bound", (bound, length)):
            if values.is_proved(statement, [values.form(bound), values.form(length) - values.form(bound)], known):
                _same_as(values, target.name, values.form(bound), known)
        case ir.Primitive(_, "slice_length", (start, stop)):
            if values.variables.range_of(difference := values.form(stop) - values.form(start), known)[0] >= 0:
                _same_as(values, target.name, difference, known)
        case ir.Primitive(_, "float_floor"):
            values.variables.bounds[target.name] = intervals.INT64
    return known


def check(values: Values, statement: ir.Statement, value: ir.Expression, limits: Bounds, known: Known) -> Known | None:
    form, old = values.form(value), values.bounds(value, known)
    if (new := values.proved_within(statement, form, old, limits, known)) != old:
        values.before[statement] = values.narrowed(value, new, known) or known
    inside = values.narrowed(value, limits, known)
    is_telling = len(form.terms) > 1 and not intervals.fits(old, limits) and not intervals.fits(INT32, limits)
    facts = [form - limits[0], *[-form + limits[1]] * (limits[1] < intervals.ENDLESS)] if is_telling else []
    return inside and values.having_passed(inside, *facts)


def _same_as(values: Values, name: str, form: polynomials.Polynomial, known: Known) -> None:
    bounds = values.variables.bounds
    values.forms[name], bounds[name] = form, intervals.clipped(values.variables.range_of(form, known), bounds[name])


def _arithmetic(values: Values, statement: ir.Statement, name: str, operation: ir.Arithmetic, known: Known) -> Known:
    symbol, own = operation.symbol, polynomials.variable(name)
    left, right = values.form(operation.left), values.form(operation.right)
    a, b = values.bounds(operation.left, known), values.bounds(operation.right, known)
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
            values.top_bits[name] = operation.left, b[0]
        known = known.given(*(side - own for side, limits in ((left, a), (right, b)) if limits[0] >= 0 and side.names))
    elif symbol in ("min", "max"):
        known = known.given(*(side - own if symbol == "min" else own - side for side in (left, right) if side.names))
        values.variables.choices[name] = [(left, Known()), (right, Known())]
    if form is not None and len(form.terms) <= _LARGEST_FORM and form.degree <= _HIGHEST_DEGREE:
        values.forms[name], bounds = form, intervals.clipped(values.variables.range_of(form, known), bounds)
        if operation.type not in t.WRAPPED and not operation.is_known_to_fit:
            bounds = values.proved_within(statement, form, bounds, INT32, known)
    if operation.is_known_to_fit:
        bounds = intervals.clipped(bounds, INT32)
    is_large = operation.type not in t.WRAPPED and not intervals.fits(bounds, capacity(operation))
    values.unchecked[name] = (min(bounds[0], -1), bounds[1]) if is_large and name in values.never_words else bounds
    if not is_unchecked(operation, values.unchecked[name]):
        values.checked.add(name)
        bounds = intervals.clipped(bounds, capacity(operation))
    elif is_large:
        values.words.add(name)
    values.variables.bounds[name] = bounds
    return known


def _index(
    values: Values, statement: ir.Statement, name: str, index: ir.Expression, length: ir.Expression, known: Known
) -> Known | None:
    form, size = values.form(index), values.form(length)
    (low, high), (shortest, longest) = values.bounds(index, known), values.bounds(length, known)
    if low < 0 and values.is_proved(statement, [form], known):
        low = 0
    if high >= shortest:
        values.is_proved(statement, [size - 1 - form], known)
    values.unchecked[name] = low, high
    values.variables.bounds[name] = (0, max(longest - 1, 0))
    if low >= 0:
        values.forms[name], values.variables.bounds[name] = (
            form,
            intervals.clipped((low, high), (0, max(longest - 1, 0))),
        )
    inside = values.narrowed(index, (0 if low >= 0 else -longest, longest - 1), known)
    inside = inside and values.narrowed(length, (max(low + 1, -high, 1), longest), inside)
    return inside and values.having_passed(inside, size - 1 - form, *[form] * (low >= 0 and len(form.terms) > 1))


def _range_item(
    values: Values,
    name: str,
    start: ir.Expression,
    stop: ir.Expression,
    step: ir.Expression,
    position: ir.Expression,
    known: Known,
) -> Known:
    first, last, stride = (values.bounds(one, known) for one in (start, stop, step))
    form = values.forms[name] = values.form(start) + values.form(step) * values.form(position)
    if stride[0] > 0:
        bounds, fact = (first[0], last[1] - 1), values.form(stop) - 1 - form
    elif stride[1] < 0:
        bounds, fact = (last[0] + 1, first[1]), form - 1 - values.form(stop)
    else:
        return known
    values.variables.bounds[name] = intervals.clipped(bounds, INT32)
    return Known(known.bounds, (fact, *known.facts))  # tried last, as the count of turns is the sharper limit


def capacity(operation: ir.Arithmetic) -> Bounds:
    """What its result is checked against, if it must be."""
    return INT32 if operation.type == t.INT else intervals.INT64


def is_unchecked(operation: ir.Arithmetic, bounds: Bounds) -> bool:
    """Bits that are put together may fill an unsigned word. A sum may not, or one that a loop carries would grow."""
    unsigned = intervals.UINT32 if operation.type == t.INT else intervals.UINT64
    is_word = operation.symbol not in ("+", "-") and intervals.fits(bounds, unsigned)
    return operation.type in t.WRAPPED or intervals.fits(bounds, capacity(operation)) or is_word
