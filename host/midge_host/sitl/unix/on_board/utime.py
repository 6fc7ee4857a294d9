"""`utime`, on the bench's clock. Only waiting, the wires and looking at the clock take time."""

from .cable import cable

_MASK = (1 << 30) - 1
_HALF = 1 << 29


def ticks_us() -> int:
    cable.spend(1000)
    return cable.now // 1000 & _MASK


def ticks_ms() -> int:
    cable.spend(1000)
    return cable.now // 1_000_000 & _MASK


def ticks_add(ticks: int, delta: int) -> int:
    return ticks + delta & _MASK


def ticks_diff(later: int, earlier: int) -> int:
    return (later - earlier + _HALF & _MASK) - _HALF


def sleep(seconds: float) -> None:
    cable.spend(int(seconds * 1e9))


def sleep_ms(milliseconds: int) -> None:
    cable.spend(milliseconds * 1_000_000)


def sleep_us(microseconds: int) -> None:
    cable.spend(microseconds * 1000)
