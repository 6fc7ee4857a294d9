"""The sonar, the infrared rangers and the battery's voltage."""

import math

import numpy as np
import pytest

from firmware.drivers.bus_rig import Bench, analogue, hcsr04
from midge.signals import DOWN, UP
from midge_host.simulator.models.analogue import BatteryModel, InfraredModel
from midge_host.simulator.models.hcsr04 import Hcsr04Model

TRIGGER, ECHO = 2, 3


@pytest.fixture
def bench():
    with Bench() as bench:
        yield bench


def sonar(bench, model, echo=None):
    bench.wiring.attach_listener(model, TRIGGER)
    bench.wiring.attach_driver(model, ECHO)
    return hcsr04.Hcsr04(bench.output(TRIGGER, 0), echo or bench.machine.Pin(ECHO, bench.machine.Pin.IN), 0.05)


@pytest.mark.parametrize("distance", [0.07, 0.5, 2.2, 4.04, math.inf])
def test_the_sonar_ranges_every_60_ms(bench, distance):
    model, bench.truth.sonar = Hcsr04Model(0.05), distance
    assert bench.run(sonar(bench, model), "sonar", 1.0) == pytest.approx([distance] * 16, abs=0.001)
    assert np.diff(model.pings) == pytest.approx(60_000, abs=5)


def test_the_manuals_58_microseconds_are_a_centimetre(bench):
    model = Hcsr04Model()
    driver = sonar(bench, model)
    bench.truth.sonar = math.nan
    bench.run(driver, "sonar", 0.06)
    model.edges.extend([(model.pings[-1] + 500, True), (model.pings[-1] + 500 + 5800, False)])
    assert bench.run(driver, "sonar", 0.04) == pytest.approx([1.05], abs=0.01)


def test_an_echo_is_timed_across_the_wrap_of_ticks_us():
    with Bench(start_ticks_us=2**30 - 65_000) as bench:
        bench.truth.sonar = 2.0
        assert bench.run(sonar(bench, Hcsr04Model(0.05)), "sonar", 0.1) == pytest.approx([2.0], abs=0.001)


def test_a_sonar_that_stays_high_for_200_ms_is_left_until_it_falls(bench):
    driver = sonar(bench, Hcsr04Model(0.05, silence=200_000))
    assert set(bench.run(driver, "sonar", 1.0)) == {math.inf}
    bench.truth.sonar = 1.0
    values = [value for value in bench.run(driver, "sonar", 1.0) if value != math.inf]
    assert len(values) > 10 and values == pytest.approx([1.0] * len(values), abs=0.001)


def test_a_sonar_that_is_silent_or_stuck_high_gives_nothing(bench):
    model, bench.truth.sonar = Hcsr04Model(), math.nan
    driver = sonar(bench, model)
    assert bench.run(driver, "sonar") == []
    model.edges.append((bench.wiring.time_us, True))
    bench.run(driver, "sonar", 0.1)
    assert bench.run(driver, "sonar") == []


def test_a_sonars_poll_waits_only_for_its_trigger(bench):
    driver, bench.truth.sonar = sonar(bench, Hcsr04Model()), 3.0
    for _ in range(10):
        bench.wait(20)
        began = bench.wiring.time_us
        bench.poll(driver)
        assert bench.wiring.time_us - began <= 10


@pytest.mark.parametrize("distance", [0.07, 0.3, 1.0, 3.0])
def test_soft_interrupts_cost_the_sonar_no_more_than_the_time_that_they_wait(bench, distance):
    """As on an ESP32, whose `irq` has no `hard`: handlers are held through the first 500 µs of each millisecond."""
    pending = []

    class SoftPin(bench.machine.Pin):
        def irq(self, handler, trigger):
            super().irq(lambda pin: pending.append(handler), trigger)

    bench.truth.sonar, values = distance, []
    driver = sonar(bench, Hcsr04Model(0.05), SoftPin(ECHO, 0))
    for step in range(1, 10_000):
        bench.wiring.advance_to(step * 50_000)
        while pending and step % 20 >= 10:
            pending.pop(0)(None)
        if step % 401 == 0 and bench.poll(driver):
            values.append(bench.readings.sonar)
    assert len(values) >= 7 and values == pytest.approx([distance] * len(values), abs=550e-6 * 343 / 2)


def infrared(bench, flag=DOWN):
    bench.wiring.attach_analogue(model := InfraredModel(flag, 0.02), 27)
    return model, analogue.InfraredRanger(bench.machine.ADC(27), flag, 0.02)


@pytest.mark.parametrize(("flag", "field"), [(DOWN, "down"), (UP, "up")])
def test_the_infrared_ranger_follows_sharps_curve_within_2_percent_at_25_hz(bench, flag, field):
    _, driver = infrared(bench, flag)
    for distance in np.arange(0.1, 0.79, 0.02):
        setattr(bench.truth, field, distance + 0.02)
        assert np.array(bench.run(driver, field, 0.2)) - 0.02 == pytest.approx([distance] * 5, rel=0.02)


@pytest.mark.parametrize("distance", [0.85, 5.0, math.inf])
def test_the_infrared_ranger_reads_inf_beyond_its_reach(bench, distance):
    bench.truth.down = distance
    assert set(bench.run(infrared(bench)[1], "down")) == {math.inf}


def test_the_battery_is_read_through_its_divider_at_10_hz(bench):
    bench.wiring.attach_analogue(BatteryModel(11.0), 26)
    bench.truth.battery = 16.8
    values = bench.run(analogue.BatteryVoltage(bench.machine.ADC(26), 11.0), "battery", 1.0)
    assert values == pytest.approx([16.8] * 10, abs=0.01)


def test_an_esp32s_adc_is_read_in_calibrated_microvolts_and_averaged(bench):
    class Adc:
        read_uv = iter([0, 1_000_000, 1_200_000, 1_100_000, 900_000, 1_300_000]).__next__

        def read_u16(self):
            return 0

    assert bench.run(analogue.BatteryVoltage(Adc(), 11.0), "battery", 0.1) == pytest.approx([12.1])


@pytest.mark.parametrize("divider", [0.0, 1 / 11, math.nan, math.inf])
def test_a_divider_under_one_is_refused(bench, divider):
    with pytest.raises(ValueError, match="at least 1"):
        analogue.BatteryVoltage(bench.machine.ADC(26), divider)
