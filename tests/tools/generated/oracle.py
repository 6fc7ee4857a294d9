"""Says what a compiled tick may do, by running its source on CPython. It shares no code with the compiler.

The source's operators are rewritten into calls, which do what CPython does but round floats to the build's precision.
A tick may always give that result. It may raise OverflowError instead, but only once an int has outgrown the bits
that `rewriting.py` says it is promised, and only at a line and in a state that CPython passes through from then on.
"""

import math
import operator
import re
import struct
import sys
from array import array
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial, reduce, wraps
from types import SimpleNamespace

from tools.generated.constructs import Device
from tools.generated.reals import TICK_COUNT, UNLIKE_MICROPYTHON, Doubles, Singles
from tools.generated.rewriting import rewritten

INT, U32, EITHER = range(-(2**31), 2**31), range(2**32), range(-(2**31), 2**32)
_INT64, _WORDS = range(-(2**63), 2**63), range(2**31, 2**32)
_MOST_STEPS, _MOST_BITS = 2000, 4096
_LONGEST_SHIFT = 200  # a longer one leaves the same low bits, and passes 64 bits as surely
_NO_CALL = float("-inf")  # steps: those that make the arguments do not count
_FILE = "<generated>"
_PLACE = re.compile(r"\(\w+\.py, (line \d+, in [\w.]+)\)$")
_ERRORS = (ArithmeticError, AssertionError, LookupError, OSError, RuntimeError, ValueError)
_PERIOD = 2**30  # of a board's ticks


@dataclass(frozen=True)
class Outcome:
    error: str | None
    place: str | None  # of the error
    result: object
    state: object  # the arguments and the module's buffers, as the call left them


@dataclass
class Verdict:
    outcome: Outcome | None = None  # None if the call ran too long
    may_overflow: bool = False
    has_tried: bool = False  # so an overflow may have been caught, and then anything may follow
    doubts: set[str] = field(default_factory=set)  # of `reals.py`
    numbers: list[int] = field(default_factory=list)  # each that arithmetic on ints gave, in order
    wide: set[int] = field(default_factory=set)  # those that had 64 bits, and so may only look like a U32


class _TooLong(BaseException):
    pass


@lru_cache(4096)
def _compiled(arguments):
    return compile(arguments, "<arguments>", "eval")


def fresh_state(names, arguments):
    """The arguments that a source text gives, and the module's buffers, which start each call alike."""
    for buffer in names.get("SHARED", ()):
        buffer[:] = array(buffer.typecode, range(len(buffer)))
    return eval(_compiled(arguments), names, {"Device": Device}), names.get("SHARED", ())


def observe(call, state):
    try:
        result = call(*state[0])
    except _ERRORS as error:
        return Outcome(type(error).__name__, _place_of(error), None, _plain(state))
    return Outcome(None, None, _plain(result), _plain(state))


def _place_of(error):
    """From the message of a compiled tick, or the oracle's traceback."""
    if found := _PLACE.search(" ".join([str(error).strip("'"), *getattr(error, "__notes__", ())])):
        return found[1]
    place, traceback = None, error.__traceback__
    while traceback:
        place, traceback = _place(traceback.tb_frame, traceback.tb_lineno) or place, traceback.tb_next
    return place


def _place(frame, line=None):
    if frame.f_code.co_filename != _FILE:
        return None
    return f"line {line or frame.f_lineno}, in {frame.f_code.co_qualname.partition('.<')[0]}"


def _plain(value):
    """Text for each number, so that 1, 1.0 and True differ, as do the two zeros, and NaN equals itself."""
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, array | bytearray | memoryview):
        return repr(list(value))
    if isinstance(value, tuple | list):
        return [*map(_plain, value)]
    if hasattr(value, "__dict__"):
        return type(value).__name__, {name: _plain(item) for name, item in vars(value).items()}
    return repr(value)


class Oracle:
    def __init__(self, source, float_size):
        self._reals = reals = Doubles() if float_size == 8 else Singles()
        self._names = {"oracle": self}
        self._verdict, self._state, self._steps, self._claim = Verdict(), (), _NO_CALL, None
        exec(compile(rewritten(source, reals.round), _FILE, "exec"), self._names)
        conversions = {name: partial(self._narrowing, getattr(math, name)) for name in ("floor", "ceil", "trunc")}
        self._names |= {
            "math": SimpleNamespace(**reals.library(), **conversions),
            "struct": SimpleNamespace(pack_into=self._pack_into, unpack_from=self._unpack_from),
            "floats": partial(array, "d" if float_size == 8 else "f"),
            "float": reals.round,
            "int": partial(self._narrowing, int),
            "round": partial(self._narrowing, round),
            "abs": partial(self._narrowing, abs),
            "pow": partial(self.operate, "pow", "exact"),
            "divmod": lambda x, y: (self.operate("floordiv", "exact", x, y), self.operate("mod", "exact", x, y)),
            "sum": lambda items, start=0: reduce(partial(self.operate, "add", "exact"), items, start),
            "min": partial(self._extreme, min),
            "max": partial(self._extreme, max),
            "range": self._range,
            "enumerate": self._enumerate,
            "ticks_add": self._ticks_add,
            "ticks_diff": lambda end, start: self._ticks_add(end - start + _PERIOD // 2, 0) - _PERIOD // 2,
            **{f"mem{8 * size}": _Memory(word, size) for word in [bytearray(4)] for size in (1, 2, 4)},
        }

    def judge(self, name, arguments):
        """The arguments are source text, or else the objects themselves."""
        is_text = isinstance(arguments, str)
        self._state = fresh_state(self._names, arguments if is_text else "()")
        self._steps, self._state = 0, self._state if is_text else (arguments, self._state[1])
        self._verdict = verdict = Verdict()
        self._reals.doubts = verdict.doubts
        with suppress(_TooLong):
            outcome = observe(self._names[name], self._state)
            self.step()  # in case a `finally` has dropped the exception
            verdict.outcome = outcome
        self._verdict, self._reals.doubts, self._steps = Verdict(), set(), _NO_CALL
        return verdict

    def allows_overflow(self, name, arguments, outcome):
        """Whether it is an OverflowError that the call may raise."""
        if outcome.error != "OverflowError":
            return False

        def trace(frame, *_):
            if frame.f_code.co_filename == _FILE or frame.f_back.f_code.co_filename == _FILE:
                self._look_for_claim(frame)
                return trace
            return None

        self._claim, tracer = outcome, sys.gettrace()
        sys.settrace(trace)
        try:
            self.judge(name, arguments)
        finally:
            sys.settrace(tracer)
        is_found, self._claim = self._claim is None, None
        return is_found

    def _look_for_claim(self, frame):
        if self._claim and self._verdict.may_overflow:
            while not (place := _place(frame)):
                frame = frame.f_back
            if place == self._claim.place and _plain(self._state) == self._claim.state:
                self._claim = None

    def operate(self, name, context, *operands):
        """The context is `masked`, `wide` (it has 64 bits) or `exact`."""
        self.step()
        left, right = operands[0], operands[-1]
        if not (isinstance(left, int | float) and isinstance(right, int | float)):
            return getattr(operator, name)(*operands)
        is_real = name == "truediv" or (name in ("pow", "product") and right < 0)
        if is_real or isinstance(left, float) or isinstance(right, float):
            return self._reals.operate(name, *operands)
        if name == "lshift":
            operands = operands[0], min(operands[1], _LONGEST_SHIFT)
        elif name == "invert":
            operands = (int(operands[0]),)
        elif name in ("pow", "product"):
            name = "pow"
            if context != "masked":
                self._may_overflow(operands[0], INT)
        result = getattr(operator, name)(*operands)
        if result.bit_length() > _MOST_BITS:
            self.step(_MOST_STEPS)
        if context != "masked":
            self._verdict.numbers.append(result)
        if context == "wide":
            self._verdict.wide.add(self._may_overflow(result, _INT64))
        elif context == "exact" and result not in INT:
            has_word = name != "pow" and any(one in _WORDS and one not in self._verdict.wide for one in operands)
            self._may_overflow(result, EITHER if has_word else INT)
        return result

    def step(self, count=1):
        self._steps += count
        if self._steps > _MOST_STEPS:
            raise _TooLong

    def trying(self):
        self._verdict.has_tried = True

    def from_bytes(self, *arguments, signed=False):
        return self._may_overflow(int.from_bytes(*arguments, signed=signed), INT if signed else U32)

    def copy(self, items, target, start, stop):
        """A tick changes no length."""
        if len(items) != len(target[start:stop]):
            raise ValueError
        target[start:stop] = items[:]

    def compared(self, value):
        self._unlike_micropython(hasattr(value, "__dict__"))  # it does not try `b < a` for `a > b`
        return value

    def searched(self, container):
        self._unlike_micropython(isinstance(container, array))
        return container

    def typed_function(self, annotations, function):
        """Take the arguments as their annotations say."""
        names = function.__code__.co_varnames[: function.__code__.co_argcount]

        @wraps(function)
        def checked(*arguments, **keywords):
            bound = dict(zip(names, arguments, strict=False)) | keywords
            return function(**{name: self.typed(annotations.get(name), value) for name, value in bound.items()})

        return checked

    def typed_class(self, annotations, cls):
        annotations = cls.annotated = getattr(cls, "annotated", {}) | annotations
        cls.__setattr__ = lambda owner, name, value: object.__setattr__(
            owner, name, self.typed(annotations.get(name), value)
        )
        return cls

    def typed(self, annotation, value):
        if annotation is None or value is None:
            return value
        if annotation.startswith("tuple[") and "..." not in annotation:
            return tuple(map(self.typed, annotation[len("tuple[") : -1].split(", "), value))
        annotation = annotation.removesuffix(" | None")
        self._unlike_micropython(
            type(value) in (bool, int) and type(value).__name__ != annotation.replace("U32", "int")
        )
        if annotation in ("int", "U32"):
            return self._may_overflow(int(value), INT if annotation == "int" else U32)
        if annotation != "float":
            return value
        if isinstance(value, int) and self._reals.round(value) != value:  # unless only arithmetic meets it
            self._may_overflow(value, range(0))
        return self._reals.round(value)

    def _unlike_micropython(self, is_so):
        if is_so:
            self._verdict.doubts.add(UNLIKE_MICROPYTHON)

    def _may_overflow(self, value, limits):
        if isinstance(value, int) and int(value) not in limits:
            self._verdict.may_overflow = True
            self._look_for_claim(sys._getframe())
        return value

    def _narrowing(self, function, value):
        is_word = isinstance(value, int) and value >= 2**31
        return self._may_overflow(function(value), EITHER if is_word else INT)

    def _extreme(self, function, *arguments, **default):
        return function(*arguments, key=self.compared, **default)

    def _ticks_add(self, count, interval):
        self._verdict.doubts.add(TICK_COUNT)
        if abs(interval) >= _PERIOD // 2:
            raise OverflowError
        return (count + interval) % _PERIOD

    def _range(self, *limits):
        for limit in limits:
            self._may_overflow(limit, INT)
        numbers = range(*limits)
        self._may_overflow(len(numbers[: 2**31]), INT)
        return numbers

    def _enumerate(self, items, start=0):
        self._may_overflow(start, INT)
        self._unlike_micropython(abs(start) >= 2**30 - _MOST_STEPS)  # on a board its count wraps at 31 bits
        return ((self._may_overflow(number, INT), item) for number, item in enumerate(items, start))

    def _pack_into(self, format_, buffer, offset, *values):
        """Into a copy first: what CPython leaves in the buffer after an error is not specified."""
        packed = bytearray(buffer)
        self._unlike_micropython(any(value != value for value in values))
        values = [math.nan if value != value else value for value in values]  # a tick writes only one NaN
        _with_value_errors(struct.pack_into, format_, packed, offset, *values)
        buffer[:] = packed

    def _unpack_from(self, *arguments, **keywords):
        self._unlike_micropython(keywords)
        items = _with_value_errors(partial(struct.unpack_from, **keywords), *arguments)
        return tuple(self._reals.round(item) if isinstance(item, float) else item for item in items)


class _Memory:
    """One word, at address 0."""

    def __init__(self, word, size):
        self._word, self._size = word, size

    def __getitem__(self, at):
        return int.from_bytes(self._word[at : at + self._size], "little", signed=self._size == 4)

    def __setitem__(self, at, number):
        self._word[at : at + self._size] = (number % 256**self._size).to_bytes(self._size, "little")


def _with_value_errors(function, *arguments):
    try:
        return function(*arguments)
    except struct.error as error:
        raise ValueError from error
