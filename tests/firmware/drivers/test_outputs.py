"""Pulses for ESCs, brushed motors and another flight controller."""

from math import inf, nan

import pytest

from firmware.drivers.serial_rig import driver
from midge.subset import floats
from midge_host.runtimes.stand_ins.machine_module import machine_over
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_host.simulator.models import esc

pwm = driver("pwm")
PINS = (2, 3, 9, 20)
RANGES = [(1000, 2000), (1000, 2000), (1100, 1900), (900, 2100)]


@pytest.fixture
def wiring():
    wiring = Wiring()
    with machine_over(wiring):
        yield wiring


def widths(wiring):
    """µs, or for a pin that does not pulse its level."""
    pins = [wiring.pins[pin] for pin in PINS]
    return [pin.high_ns / 1000 if pin.function == "pwm" else (pin.function, pin.level) for pin in pins]


@pytest.mark.parametrize("frequency", [50, 400])
def test_servo_pulses_start_at_the_shortest_and_keep_to_their_ranges(wiring, frequency):
    output, step = pwm.ServoPwm(PINS, RANGES, frequency), 1e6 / frequency / 65535
    assert widths(wiring) == pytest.approx([1000, 1000, 1100, 900], abs=step)
    output.write(floats([1234.5, inf, 1000.0, nan]))
    assert widths(wiring) == pytest.approx([1234.5, 2000, 1100, 900], abs=step)
    assert wiring.pins[2].period_ns == 1e9 / frequency


def test_a_brushed_motor_gets_its_share_of_the_period(wiring):
    output = pwm.BrushedPwm(PINS, RANGES)
    assert widths(wiring) == [0, 0, 0, 0]
    output.write(floats([1250.0, 2500.0, 1100.0, nan]))
    assert widths(wiring) == pytest.approx([12.5, 50, 0, 0], abs=0.001)
    assert esc.pulse_on(wiring.pins[2], "brushed", RANGES[0], 0) == pytest.approx(1250, abs=0.02)


def test_a_companion_gives_no_pulse_until_it_has_one_to_give(wiring):
    output = pwm.CompanionChannels(PINS)
    assert widths(wiring) == [0, 0, 0, 0]
    output.write(floats([1000.0, 1500.0, 2000.0, nan]))
    assert widths(wiring) == pytest.approx([1000, 1500, 2000, 0], abs=0.2)


@pytest.mark.parametrize(
    ("make", "resting"),
    [
        (lambda: pwm.ServoPwm(PINS, RANGES), [1000, 1000, 1100, 900]),
        (lambda: pwm.CompanionChannels(PINS), [0, 0, 0, 0]),
    ],
)
def test_stopping_rests_for_two_whole_periods_or_more(wiring, make, resting):
    output, seen = make(), []
    output.write(floats([1800.0] * 4))
    wiring.on_step = lambda: seen.append(widths(wiring))
    output.stop()
    assert all(one == pytest.approx(resting, abs=0.2) for one in seen[: int(2e-6 * wiring.pins[2].period_ns) + 1])
    assert seen[-1] == [0, 0, 0, 0]


@pytest.mark.parametrize("kind", [pwm.ServoPwm, pwm.BrushedPwm])
def test_stopping_leaves_the_pins_low_for_good(wiring, kind):
    output = kind(PINS, RANGES)
    output.write(floats([2000.0] * 4))
    output.stop()
    output.stop()
    output.write(floats([2000.0] * 4))
    assert widths(wiring) == [("output", False)] * 4
    assert [wiring.pins[pin].high_ns for pin in PINS] == [0] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PINS, RANGES[:3]), "4 pins for 3"),
        (((*PINS, 2), RANGES + RANGES[:1]), "of its own"),
        ((PINS, [(2000, 1000)] * 4), "must rise"),
        ((PINS, [(1000, nan)] * 4), "must rise"),
        ((PINS, RANGES, 490), "longest pulse is 2020"),
        ((PINS, RANGES, 0), "from 50"),
    ],
)
def test_settings_that_cannot_work_are_refused_with_the_pins_low(wiring, arguments, message):
    wiring.drive(2, True)
    with pytest.raises(ValueError, match=message):
        pwm.ServoPwm(*arguments)
    assert widths(wiring) == [("output", False)] * 4


def edges(bits, bit_ns=3333):
    for i, bit in enumerate(bits):
        yield from ((i * bit_ns, True), (i * bit_ns + (2500 if bit == "1" else 1250), False))


def test_the_esc_model_reads_the_published_frame_and_refuses_a_damaged_or_mistimed_one():
    assert esc.dshot_words(edges("1000001011000110")) == [0x82C6]
    assert esc.dshot_words(edges("1000001011000110", 4000)) == []
    assert [esc.dshot_throttle(0x82C6), esc.dshot_throttle(0x82C7)] == [1046, None]
    assert [esc.dshot_pulse(word, (1000, 2000)) for word in (0, 0x82C7, 0xFFEE)] == [1000, 1000, 2000]
