"""The oracle's float arithmetic: CPython's own, and the same rounded to 32 bits after every operation.

`doubts` collects the reasons why a target may rightly give other bits.
"""

import math
import operator
from array import array
from functools import partial, reduce

import numpy as np

LAST_BIT = "an elementary function whose last bit may go either way"
SUBNORMAL = "a subnormal, which the RP2040 flushes to zero"
UNLIKE_MICROPYTHON = "something that MicroPython's interpreter lacks, or does in its own way"
TICK_COUNT = "a tick count, whose period is longer on the Unix port"

_ELEMENTARY = "sin cos tan asin acos atan atan2 exp expm1 log2 log10 sinh cosh tanh".split()  # noqa: SIM905
_SMALLEST_NORMAL = 2.0**-126


class Doubles:
    def __init__(self):
        self.doubts = set()

    def round(self, number):
        return float(number)

    def operate(self, name, *operands):
        operands = [self.round(operand) for operand in operands]
        if name == "product":  # a constant square or cube is multiplied out, which may change the last bit
            base, count = operands
            self.doubts.add(UNLIKE_MICROPYTHON)
            return self._finite(reduce(lambda x, y: self.round(x * y), [base] * int(count)), base)
        if name == "pow":
            base, exponent = operands
            if base == 0 and -math.inf < exponent < 0:
                raise ZeroDivisionError
            return self._elementary(math.pow, base, exponent)  # as `**`, but ValueError where that is complex
        if name in ("floordiv", "mod"):
            return self._divmod(*operands)[name == "mod"]
        return self.round(getattr(operator, name)(*operands))

    def library(self):
        """What stands in for the `math` module."""
        exact = {name: partial(self._exact, getattr(math, name)) for name in ("sqrt", "fabs", "fmod")}
        return {
            **exact,
            **{name: partial(self._elementary, getattr(math, name)) for name in [*_ELEMENTARY, "pow"]},
            **{name: getattr(math, name) for name in ("isnan", "isinf", "isfinite", "inf", "nan")},
            "pi": self.round(math.pi),
            "copysign": self._copysign,
            "log": lambda *xs: reduce(partial(self.operate, "truediv"), [self._elementary(math.log, x) for x in xs]),
            "radians": partial(self._scale, math.radians(1)),
            "degrees": partial(self._scale, math.degrees(1)),
        }

    def _scale(self, factor, angle):
        self.doubts.add(UNLIKE_MICROPYTHON)
        return self.operate("mul", angle, factor)

    def _copysign(self, size, sign):
        """The sign of a NaN depends on the processor under CPython. In tick code it is positive."""
        if math.isnan(sign):
            self.doubts.add(UNLIKE_MICROPYTHON)
        return self._exact(math.copysign, size, 1.0 if math.isnan(sign) else sign)

    def _exact(self, function, *arguments):
        return self.round(function(*map(self.round, arguments)))

    def _elementary(self, function, *arguments):
        return self._exact(function, *arguments)

    def _divmod(self, x, y):
        return divmod(x, y)

    def _finite(self, result, *arguments):
        if math.isinf(result) and all(map(math.isfinite, arguments)):
            raise OverflowError
        return result


class Singles(Doubles):
    """A double has over twice the digits, so rounding its + - * / and sqrt again gives the right single."""

    def round(self, number):
        if 0 < abs(number) < _SMALLEST_NORMAL:
            self.doubts.add(SUBNORMAL)
        return array("f", [number])[0]

    def _elementary(self, function, *arguments):
        """The compiled functions are within 0.7 ulp, and pow within 1, so only some results are certain."""
        arguments = [self.round(argument) for argument in arguments]
        true = function(*arguments)
        result = self._finite(self.round(true), *arguments)
        self.doubts.add(UNLIKE_MICROPYTHON)
        if math.isfinite(true):
            ulp = math.ulp(min(abs(true), abs(result))) * 2**29
            if abs(true - result) > (0 if function is math.pow else 0.29 * ulp):
                self.doubts.add(LAST_BIT)
        return result

    def _divmod(self, x, y):
        """NumPy follows CPython's method, in either precision."""
        if y == 0:
            raise ZeroDivisionError
        self.doubts.add(UNLIKE_MICROPYTHON)
        self.round(x / y)
        with np.errstate(all="ignore"):
            return [self.round(float(part)) for part in np.divmod(np.float32(x), np.float32(y))]
