"""Undoes the wrapping of a logger's clock, such as Arduino's `micros()` or MicroPython's `ticks_us()`."""

from decimal import Decimal

_WIDE_BITS = (29, 30, 31, 32)  # CircuitPython's ticks, MicroPython's, and 32 bits less a sign or whole
_NARROW_BITS = (16, 24)  # a timer's register, logged as it is
_TICKS = (Decimal("1e-6"), Decimal("1e-3"))  # s; a logger may divide these into another unit before it writes them
# Across a longer gap in the rows, a wrap cannot be told from a restart.
_LONGEST_GAP, _LONGEST_SHARE = Decimal(30), Decimal("0.005")  # s, and of the period
_NARROW_GAP = 3  # of the longest step so far, since a restart can easily fall near the top of a short counter


class Clock:
    """A counter has wrapped when it falls from its very top to its very bottom. Times are in seconds."""

    def __init__(self, unit: Decimal) -> None:
        self._narrow = {2**bits * unit for bits in _NARROW_BITS}
        self._periods = sorted({2**bits * tick for bits in _WIDE_BITS for tick in (unit, *_TICKS)} | self._narrow)
        self.period = Decimal(0)  # once it has wrapped
        self._offset = Decimal(0)
        self._latest: Decimal | None = None  # as written
        self._step = self._longest_step = Decimal(0)

    def unwrapped(self, time: Decimal) -> Decimal:
        latest, self._latest = self._latest, time
        if latest is None:
            return time
        step = time - latest
        if step < 0 and (period := next((one for one in self._periods if self._wraps(latest, time, one)), None)):
            self.period = period
            self._offset += period
        elif self._offset and self._wraps(time, latest, self.period):  # a row from before the wrap, out of order
            self._offset -= self.period
        elif step > 0:
            self._step, self._longest_step = step, max(step, self._longest_step)
        return time + self._offset if self._offset else time

    def _wraps(self, before: Decimal, after: Decimal, period: Decimal) -> bool:
        step = after + period - before
        is_within = (after >= 0 and before <= period) or (after >= -period / 2 and before <= period / 2)
        longest = min(max(period * _LONGEST_SHARE, 2 * self._step), period / 3, _LONGEST_GAP)
        if period in self._narrow and self._longest_step:
            longest = min(longest, _NARROW_GAP * self._longest_step)
        return is_within and 0 <= step <= longest
