"""Classes as people write them, with annotations only on the parameters of ticks."""

import math
from array import array

from midge.subset import UShorts, tick, value

MASK = (1 << 32) - 1


def clamp(number, limits):
    lower, upper = limits
    if number is None:
        return None
    if upper is not None and number > upper:
        return upper
    if lower is not None and number < lower:
        return lower
    return number


def window(size):
    return array("f", (0.5 - 0.5 * math.cos(2 * math.pi * i / size) for i in range(size)))


class Filter:
    def __init__(self, size):
        self.history = array("H", [0] * size)
        self.at = 0

    def weigh(self, total):
        return total

    @tick
    def push(self, block: UShorts) -> int:
        for sample in block:
            self.history[self.at] = sample
            self.at = (self.at + 1) % len(self.history)
        return self.weigh(sum(self.history))


class Mean(Filter):
    def weigh(self, total):
        return total // len(self.history)


class Regulator:
    bias = 0

    def __init__(self, gain=1, limits=(None, None), inverted=False):
        self.gain, self.inverted = gain, inverted
        self.limits = limits
        self.__calls = 0
        self.reset()

    def reset(self):
        self.total = 0
        self.previous = None

    @property
    def limits(self):
        return self._lower, self._upper

    @limits.setter
    def limits(self, limits):
        self._lower, self._upper = limits

    @tick
    def step(self, error: float):
        self.__calls += 1
        self.total = clamp(self.total + self.gain * error, self.limits)
        change = error - self.previous if self.__calls > 1 else 0.0
        self.previous = error
        output = self.total + change + self.bias
        return -output if self.inverted else output

    @tick
    def scaled(self, count: int):
        return self.gain * count

    @tick
    def too_soon(self) -> float:
        return math.sqrt(self.previous) + self.previous


class Noise:
    def __init__(self, seed, shift):
        self.state, self.shift = seed, shift
        self.checksum = 0

    @tick
    def next(self):
        self.state = (self.state * 1664525 + 1013904223) & MASK
        self.checksum ^= self.state
        return self.state >> self.shift


class Counter:
    """Its count is an int until it is halved."""

    def __init__(self):
        self.count = 2**24

    @tick
    def advance(self, halve: bool):
        self.count += 1
        if halve:
            self.count /= 4
        return self.count


@value
class Point:
    def __init__(self, x, y=0.0):
        self.x, self.y = float(x), y


def square(x):
    return x * x


def halve(x):
    return x / 2


class Shaper:
    def __init__(self, curve=square):
        self.curve = curve

    @tick
    def shape(self, x: float, then_halve: bool):
        y = x if self.curve is None else self.curve(x)
        if then_halve:
            self.curve = halve
        return y


class Dial:
    def __init__(self, ends):
        self.ends = ends
        self.state = "new"

    @tick
    def turn(self, position: int):
        was_new = self.state != "used"
        self.state = "used"
        if self.ends == "wrap":
            return position % 8, was_new
        return min(position, 7) if self.ends in ("stop", "clamp") else position, was_new


class Gain:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, x):
        return x * self.factor


class Chain:
    def __init__(self, stage, size):
        self.stage = stage
        self.inner = Regulator(0.5)
        self.size = size
        self.taper = window(size)
        self.recent = [0] * size
        self.offsets = (0, 0)
        self.last = Point(0)
        self.peak = 0

    @tick
    def run(self, x: float):
        for i in range(self.size):
            self.recent[i] = self.stage.apply(x) * self.taper[i] + self.offsets[1]
        self.peak = self.stage.apply(max(self.recent))
        self.last = Point(self.last.x + x, self.inner.step(x))
        return self.last.x, self.last.y
