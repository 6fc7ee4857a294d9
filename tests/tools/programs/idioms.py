"""Ways in which people commonly write Python, beyond the constructs that the tour shows."""

from midge.subset import Floats, Protocol, floats, tick, value

MODE = "fast"
SETTINGS = {"gain": 2.0, "taps": [1, 2, 3]}
GAIN = SETTINGS["gain"]
TAPS = tuple(SETTINGS["taps"])
HISTORY = floats(4)
DEPTH = len(HISTORY)


@tick
def settings(x: float) -> tuple[float, int, int, bool, bool]:
    HISTORY[0] = x
    return GAIN * x, TAPS[-1], DEPTH + ord("$") + ord(b"\x01"), MODE == "fast", MODE != "fast"


@value
class Length:
    __slots__ = ["high", "low"]

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = low, high

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Length):
            return NotImplemented
        return (self.low, self.high) == (other.low, other.high)

    def __mul__(self, other: object) -> "Length":
        if isinstance(other, (int, float)):
            return Length(self.low * other, self.high * other)
        return NotImplemented


@value
class Mirror:
    def __init__(self, at: float) -> None:
        self.at = at

    def __rmul__(self, length: Length) -> Length:
        return Length(self.at - length.high, self.at - length.low)


SHORT = Length(1.0, 2.0)
LONG = Length(2.0, 4.0)


@tick
def declined(by: Mirror | float, last: Length | None) -> tuple[float, bool, bool, bool]:
    length = SHORT * by
    return length.low, length == last, length != last, length in (LONG, by)


def _mean(values: list[float] | tuple[float, ...] | Floats) -> float:
    return sum(values) / len(values)


@tick
def means(values: Floats) -> tuple[float, float, float]:
    return _mean(values), _mean((1.0, 2.0)), _mean((values[0], 0.0))


class Filter(Protocol):
    def step(self, x: float) -> float: ...


class Gain:
    gain: float

    def __init__(self, gain: float) -> None:
        self.gain = gain

    def step(self, x: float) -> float:
        return self.gain * x


class Chain:
    """Both fits the Protocol and holds others that do."""

    stages: tuple[Filter, ...]

    def __init__(self, *stages: Filter) -> None:
        self.stages = stages

    def step(self, x: float) -> float:
        for stage in self.stages:
            x = stage.step(x)
        return x


class Blinker:
    """Has a `step`, but not a Filter's."""

    def step(self) -> None:
        print("blink")


class Log:
    def step(self, text: str) -> None:
        print(text)


@tick
def filtered(source: Filter, x: float) -> float:
    return source.step(x)


class Door:
    state: int = 0

    def _closed(self, push: bool) -> int:
        return 1 if push else 0

    def _opening(self, push: bool) -> int:
        return 2

    def _open(self, push: bool) -> int:
        return 2 if push else 0

    STATES = (_closed, _opening, _open)

    @tick
    def step(self, push: bool) -> int:
        self.state = self.STATES[self.state](self, push)
        return self.state


@tick
def named(data: bytearray) -> tuple[int, int, int]:
    at = total = byte = 0
    while at < len(data) and (byte := data[at]) != 255:
        at += 1
        if not (half := byte // 2):
            continue
        if (rest := byte % 2) and half:
            total += 2 * half + rest
        elif half > 1 and (twice := 2 * half) < 99:
            total += twice
    return total, at, byte
