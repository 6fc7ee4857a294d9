"""A part that raises, or a bus that sticks, leaves the flashed program flying in the Unix port."""

from functools import partial
from pathlib import Path

import pytest

from compiled import needs_unix_port
from host.vehicle.faults import BROKEN_LINK, BROKEN_RECORDER, faulty_stand, heartbeat, set_off
from host.vehicle.piloting import (
    ARM,
    LOW,
    THROTTLE,
    arm,
    height,
    lift_off,
    pins_are_low,
    texts,
    tilt,
    unix_stand,
)
from midge_host.formats.ulog.recorded import read_flight
from midge_host.sitl.unix.stand import UnixStand

pytestmark = needs_unix_port

faulty = partial(faulty_stand, UnixStand, "x64")


def assert_flies(stand, seconds):
    assert not stand.run(seconds, lambda _: len(stand.craft.turning) < 4 or tilt(stand) > 15.0 or height(stand) < 0.2)
    assert not stand.watchdog_resets


def land(stand):
    stand.channels[THROTTLE] = LOW
    assert stand.run(10.0, lambda _: stand.craft.truth.on_ground)
    stand.run(1.0)
    stand.channels[ARM] = LOW
    assert not stand.craft.truth.crashed


def saved_flight(stand):
    assert stand.run(4.0, lambda _: "flight-0001.midge" in stand.files)
    log, damage = read_flight(stand.files["flight-0001.midge"], "log")
    assert not damage
    return log


def news(log):
    return [message.text for message in log.messages]


def assert_never_arms(stand):
    with pytest.raises(AssertionError, match="did not arm"):
        arm(stand, patience=stand.time + 7.0)


@pytest.mark.parametrize(
    ("name", "role", "statement", "loss"),
    [
        ("pico-outdoor", "compass", "readings.channels[99]", "no compass"),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in [
                ("pico-outdoor", "gps", "raise OSError(5)", "no GPS fix"),
                ("pico-outdoor", "battery", "[0.0] * 99", "no battery voltage"),  # MemoryError
                ("pico-indoor", "left", "raise OverflowError", "no left laser"),
                ("pico-indoor", "sonar", "1 // 0", "no sonar"),
            ]
        ),
    ],
)
def test_a_driver_that_raises_is_disabled_and_named(name, role, statement, loss):
    with faulty(name, before=f"spoil({role!r})", statement=statement) as stand:
        lift_off(stand)
        set_off(stand)
        assert_flies(stand, 1.5)
        assert texts(stand.console).count(f"A part failed: {loss}") == 1
        assert f"Failsafe: {loss}" in texts(stand.console)
        if role == "compass":
            land(stand)
            assert_never_arms(stand)
            assert texts(stand.console)[-1] == f"Not armed: {loss}"


@pytest.mark.long
def test_a_receiver_whose_driver_raises_is_a_lost_radio():
    with faulty("pico-outdoor", before="spoil('receiver')", statement="raise OSError(5)") as stand:
        lift_off(stand)
        set_off(stand)
        assert stand.run(20.0, lambda _: not stand.craft.turning)
        assert stand.craft.truth.on_ground and not stand.craft.truth.crashed
        assert {"A part failed: no receiver", "Failsafe: no radio"} <= set(texts(stand.console))


def test_a_link_that_raises_on_usb_lets_no_byte_stop_the_flight_and_then_gives_ctrl_c_back():
    with faulty("pico-outdoor", after=BROKEN_LINK) as stand:
        lift_off(stand)
        for _ in range(5):
            stand.type(heartbeat() + b"\x03\x03" + bytes(200))
            assert_flies(stand, 0.2)
        land(stand)
        assert {"A part failed: no link", "Failsafe: a part has failed"} <= set(news(saved_flight(stand)))
        assert_never_arms(stand)
        assert stand.is_running
        stand.type(b"\x03")
        assert stand.run(1.0, lambda _: not stand.is_running)
        assert pins_are_low(stand)


@pytest.mark.long
def test_a_links_uart_that_raises_leaves_the_craft_flying(tmp_path):
    minimal = (Path(__file__).parents[3] / "boards" / "pico-minimal.toml").read_text("utf-8")
    minimal = minimal.replace("[pins]", "[pins]\nuart_rx = 9\nuart_tx = 8")
    (board := tmp_path / "radio.toml").write_text(minimal + '[link]\npart = "uart"\n')
    after = "loop._link._uart = Faulty(loop._link._uart)"
    with faulty(str(board), after=after, statement="raise OSError(5)") as stand:
        lift_off(stand)
        set_off(stand)
        assert_flies(stand, 1.0)
        stand.channels[ARM] = LOW
        assert "A part failed: no link" in news(saved_flight(stand))


def test_a_recorder_that_raises_leaves_the_craft_flying_and_what_it_had_is_saved():
    with faulty("pico-outdoor", after=BROKEN_RECORDER) as stand:
        lift_off(stand)
        assert_flies(stand, 2.0)
        assert texts(stand.console).count("A part failed: no recorder") == 1
        land(stand)
        assert {"A part failed: no recorder", "Failsafe: a part has failed"} <= set(news(saved_flight(stand)))
        assert_never_arms(stand)
        assert texts(stand.console)[-1] == "Not armed: a part has failed"


@pytest.mark.long
def test_an_led_that_raises_leaves_the_loop_running():
    with faulty("pico-outdoor", after="loop._led = Faulty(None)") as stand:
        assert stand.run(8.0, lambda _: "A part failed: no LED" in texts(stand.console))
        assert not stand.run(0.5, lambda _: not stand.is_running)


@pytest.mark.long
def test_any_exception_in_a_save_is_reported_and_the_loop_runs_on():
    with faulty("pico-outdoor", before="import _midge.storage\n_midge.storage.save = None") as stand:  # TypeError
        lift_off(stand, 0.3)
        land(stand)
        assert stand.run(4.0, lambda _: "The flight's log could not be saved" in texts(stand.console))
        assert stand.is_running


@pytest.mark.parametrize(
    "name", ["pico-minimal", *(pytest.param(name, marks=pytest.mark.long) for name in ("pico-indoor", "esp32-outdoor"))]
)
def test_a_bus_that_sticks_in_flight_is_freed_before_any_failsafe(name):
    with unix_stand(name) as stand:
        lift_off(stand)
        bus = stand.wiring.i2c(stand.board.pins["i2c_sda"][0])
        for clocks in (1, 9, 25):
            stand.jam_i2c(clocks)
            assert stand.run(0.05, lambda _: not bus.stuck)
            assert_flies(stand, 0.5)
        stand.channels[ARM] = LOW
        log = saved_flight(stand)
        assert not [text for text in news(log) if text.startswith("Failsafe")]
        assert log.series["overruns"].values.max() <= 3  # one timeout, if it sticks during a transfer


def test_an_mpu6050_is_read_on_a_bus_at_little_over_half_of_its_speed():
    with unix_stand("pico-minimal") as stand:
        stand.wiring.i2c(stand.board.pins["i2c_sda"][0]).stretch_ns = 20_000  # on a byte of 22.5 µs
        lift_off(stand)
        assert_flies(stand, 0.5)
