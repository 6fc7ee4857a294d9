"""What tick code does for a board's modules itself: tick counts, `mem32`, and the words of a PIO state machine."""

import ast
from collections.abc import Callable

from midge_tools.compiler import constants, ir
from midge_tools.compiler import types as t
from midge_tools.compiler.definitions import External
from midge_tools.compiler.diagnostics import Refusal
from midge_tools.compiler.lower import boxing, expressions, foreign, integers
from midge_tools.compiler.lower.builder import Builder, require_present
from midge_tools.compiler.lower.uses import Use
from midge_tools.compiler.outside import CLOCKS, MEMORIES, TICKS_DIFF

_COUNTS, _INTERVALS = (0, 2**62 - 1), (-(2**61), 2**61 - 1)
_ZERO, _WORD = constants.integer(0), constants.integer(0xFFFFFFFF)


def timing(b: Builder, function: External, node: ast.Call) -> ir.Expression:
    arguments, count = expressions.lower_all(b, node.args), 0 if function.name in CLOCKS else 2
    if node.keywords or len(arguments) != count:
        raise Refusal(f"{function.name}() takes {count} positional arguments")
    if function.name in CLOCKS:
        target, method = foreign.fetch_function(b, function)
        return b.primitive(t.TICKS, "read_clock", target, foreign.name(b, method) if method else _ZERO, bounds=_COUNTS)
    first, second = (b.coerce(require_present(one), t.TICKS, f"an argument of {function.name}") for one in arguments)
    if function.name == TICKS_DIFF:
        return b.primitive(t.TICKS, "ticks_diff", first, second, bounds=_INTERVALS, is_pure=True)
    is_too_long = ir.Operator(t.BOOL, "!", (b.primitive(t.BOOL, "is_interval", second, is_pure=True),))
    b.raise_if(is_too_long, ir.Raise("OverflowError", "ticks interval overflow"))
    return b.primitive(t.TICKS, "ticks_add", first, second, bounds=_COUNTS, is_pure=True)


def is_memory(value: ir.Expression) -> bool:
    return (found := foreign.external(value)) is not None and found.name in MEMORIES


def peek(b: Builder, memory: ir.Expression, address: ir.Expression) -> ir.Expression:
    """As on a board, a word is signed."""
    target, address, size = _access(b, memory, address)
    limits = t.RANGES[t.INT] if size == 4 else (0, 256**size - 1)
    return b.primitive(t.INT, "peek", target, address, constants.integer(size), bounds=limits)


def poke(b: Builder, memory: ir.Expression, address: ir.Expression, value: ir.Expression) -> ir.Expression:
    target, address, size = _access(b, memory, address)
    b.primitive(t.NONE, "poke", target, address, constants.integer(size), _low_word(b, value, "what memory holds"))
    return ir.NOTHING


def with_whole_words(
    b: Builder,
    target: ir.Expression,
    method: str | None,
    arguments: list[ir.Expression],
    use: t.Type | Use,
    plainly: Callable[[], ir.Expression],
) -> ir.Expression:
    """A call that may be `put(word)` or `get()` of a state machine. `plainly` lowers it for any other object."""
    first, shift = [*arguments, ir.NOTHING][0], [*arguments[1:], _ZERO][0]
    is_put = method == "put" and t.is_integer(first.type) and use == Use.DROPPED
    is_get = method == "get" and first.type == t.NONE
    if not (method and (is_put or is_get) and len(arguments) <= 2 and t.is_integer(shift.type)):
        return plainly()
    if is_get and not (isinstance(use, Use) or t.is_integer(use)):
        return plainly()

    def through_a_buffer() -> ir.Expression:
        word = _low_word(b, first, "a word") if is_put else _ZERO
        count = b.within(shift, (0, 31), ir.Raise("ValueError", "a word's shift must be from 0 to 31"), t.INT)
        result = foreign.run(b, t.U32, "exchange_word", target, foreign.name(b, method), word, count)
        if isinstance(use, Use):
            return ir.NOTHING if use == Use.DROPPED else integers.compare("!=", result, _ZERO)
        return b.coerce(result, use)

    is_machine = b.primitive(t.BOOL, "is_of_type", target, foreign.name(b, "StateMachine"), is_pure=True)
    return b.branch(b.condition(is_machine), through_a_buffer, plainly)


def _access(b: Builder, memory: ir.Expression, address: ir.Expression) -> tuple[ir.Expression, ir.Expression, int]:
    found = foreign.external(memory)
    assert found
    size, address = MEMORIES[found.name], _low_word(b, address, "an address")
    is_odd = integers.compare("!=", integers.binary(b, "&", address, constants.integer(size - 1)), _ZERO)
    if size > 1:
        b.raise_if(is_odd, ir.Raise("ValueError", f"the address is not aligned to {size} bytes"))
    is_board = b.condition(b.primitive(t.BOOL, "is_board", is_pure=True))
    return b.branch(is_board, lambda: boxing.NULL, lambda: foreign.fetch(b, found)), address, size


def _low_word(b: Builder, value: ir.Expression, what: str) -> ir.Expression:
    """The interpreter drops the other bits too."""
    if not t.is_integer(require_present(value).type):
        raise Refusal(f"{what} must be an int, not {value.type}")
    return b.coerce(integers.binary(b, "&", value, _WORD), t.U32)
