"""The flight loop's schedule."""

import numpy as np
import pytest

from midge._loop.schedule import make_schedule


class Part:
    def __init__(self, rate=None):
        if rate:
            self.RATE = rate


def ticks_of(number, schedule):
    return [tick for tick, (blocking, others) in enumerate(schedule) if number in (blocking, *others)]


@pytest.mark.parametrize("turns_in_tick", [1, 2])
def test_each_part_is_polled_at_its_rate_and_without_long_gaps(turns_in_tick):
    on_i2c, on_uarts, on_pins = [Part(50), Part(100)], [Part(), Part()], [Part(50), Part(100)]
    schedule = make_schedule(turns_in_tick, on_i2c, on_uarts, on_pins)
    assert len(schedule) * turns_in_tick == 20
    for number, count in enumerate([1, 2, 5, 5, 1, 2]):
        ticks = ticks_of(number, schedule)
        assert len(ticks) == count
        assert np.diff([*ticks, ticks[0] + len(schedule)]).max() < 2 * len(schedule) / count


@pytest.mark.parametrize("turns_in_tick", [1, 2])
def test_a_crowded_bus_is_shared_and_keeps_off_the_estimators_turns(turns_in_tick):
    parts = [Part(50), Part(150), Part(150), Part(150), Part(100)]
    schedule = make_schedule(turns_in_tick, parts, [], [])
    assert all(ticks_of(number, schedule) for number in range(5))
    assert {tick * turns_in_tick % 4 for number in range(5) for tick in ticks_of(number, schedule)} <= {2, 3}
    assert all(others == () for _, others in schedule)


def test_more_parts_than_ticks_are_refused():
    with pytest.raises(ValueError, match="too many parts"):
        make_schedule(2, [Part(50) for _ in range(6)], [], [])
