"""The closed loop: what crosses it, what it records, and that every runtime flies alike."""

import math
from pathlib import Path

import numpy as np
import pytest

from compiled import needs_firmware, needs_unix_port
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Vector3
from midge.signals import POSITION, STICKS, GpsFix, Readings, Sticks
from midge_host import Flight, FlightComputer, MidgeError, Vehicle, make_world
from midge_host.flight.comparison import first_difference
from midge_host.flight.harness.wire import Wire, cross_readings
from midge_host.flight.records import READINGS
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.runtimes.job import numbers_in, refilled

VEHICLE = Vehicle.load()


def flight(on="native", seed=1, **keywords):
    return Flight(make_world(VEHICLE, seed=seed), Autopilot(VEHICLE.airframe()), on, **keywords)


def take_off(flight, height=2.0):
    assert flight.advance(20.0, until=lambda now: now.known & POSITION)
    assert flight.autopilot.take_off(height)
    assert flight.autopilot.arm()


def test_every_field_of_the_readings_crosses_and_is_recorded_under_its_own_name():
    count = len(numbers_in(Readings()))
    sent, received, data = refilled(Readings(), iter(range(1, count + 1))), Readings(), bytearray(READINGS.itemsize)
    cross_readings(Wire().writing(data), sent)
    cross_readings(Wire().reading(data), received)
    assert numbers_in(received) == list(range(1, count + 1))
    (row,) = np.frombuffer(data, READINGS)
    assert {name: np.hstack(row[name].tolist() if name == "gps" else [row[name]]).tolist() for name in vars(sent)} == {
        name: numbers_in(field) for name, field in vars(sent).items()
    }


def test_a_sample_holds_what_the_world_and_the_autopilot_hold():
    with flight() as flying:
        take_off(flying)
        flying.autopilot.go_to(Vector3(3.0, -2.0, 2.0))
        flying.run(4.5)
        now, body, autopilot = flying.now, flying.world.body, flying.autopilot
    for recorded, held in [(now.truth, body), (now.estimate, autopilot.state)]:
        for name in ("position", "attitude", "velocity", "angular_velocity"):
            assert getattr(recorded, name) == pytest.approx(numbers_in(getattr(held, name)), rel=1e-6)
    assert now.setpoint.velocity.tolist() == numbers_in(autopilot.setpoint.velocity)
    assert now.pulses.tolist() == list(autopilot.pulses)
    assert (now.mode, now.armed, now.landed, now.height) == (modes.GO_TO, True, False, autopilot.state.height)
    assert (now.t, now.truth.on_ground, now.truth.crashed) == (flying.world.time, False, False)


def test_a_craft_that_is_disarmed_in_the_air_falls_and_crashes():
    with flight() as flying:
        take_off(flying, 5.0)
        flying.advance(10.0)
        height, start = flying.now.truth.position[2], flying.time
        flying.autopilot.disarm()
        assert flying.advance(5.0, until=lambda now: now.truth.crashed)
        assert flying.time - start == pytest.approx(math.sqrt(2 * height / 9.81), abs=0.15)


def test_the_world_can_be_changed_in_flight_through_your_own_reference_after_run():
    world = make_world(VEHICLE, seed=1)
    with Flight(world, Autopilot(VEHICLE.airframe())) as flying:
        take_off(flying)
        flying.run(8.0)
        assert world.time == flying.time
        world.wind.steady = Vector3(6.0, 0.0, 0.0)
        flying.run(8.0)
    assert world.body.attitude.rotate(Vector3(0.0, 0.0, 1.0)).x < -0.1  # it leans into the wind


def test_sticks_reach_the_autopilot_and_the_later_setting_wins():
    with flight(record_rate=1000) as flying:
        flying.advance(0.1)
        flying.set_sticks(Sticks(0.5, 0.0, 0.0, 0.25))
        flying.advance(0.1)
        flying.world.sticks = Sticks(0.0, 0.0, -1.0, 0.0)
        flying.advance(0.1)
        record = flying.record
    fresh = record[record.readings.fresh & STICKS != 0]
    assert fresh.t.min() > 0.1
    assert fresh.readings.sticks.tolist() == [[0.5, 0.0, 0.0, 0.25]] * 5 + [[0.0, 0.0, -1.0, 0.0]] * 5


def test_the_record_keeps_only_the_latest_samples_or_none():
    with flight(keep=1.0) as bounded, flight(record_rate=0) as unrecorded:
        for _ in range(300):
            bounded.advance(0.01)
        unrecorded.advance(3.0)
        assert bounded.record.t == pytest.approx(np.linspace(2.0, 3.0, 51))
        assert (len(unrecorded.record), unrecorded.now.t) == (0, 3.0)


def test_fetching_the_state_changes_no_bit_and_a_difference_is_found():
    with flight() as whole, flight() as interrupted, flight(seed=2) as other:
        for one in (whole, interrupted, other):
            take_off(one)
        whole.advance(2.0)
        for _ in range(8):
            interrupted.run(0.25)
        assert first_difference(whole, interrupted) is None
        assert first_difference(whole, other).startswith("at 0.020 s, in ")
        interrupted.autopilot.mission.then = modes.RETURN
        assert first_difference(whole, interrupted).endswith(".mission.then: 9 and 8")


def test_a_computer_that_is_fed_a_flights_readings_gives_its_pulses():
    with flight(record_rate=1000) as flying:
        take_off(flying)
        armed_at = len(flying.record) - 1
        flying.advance(2.5)
        record = flying.record[1:]
    readings, pulses = Readings(), []
    with FlightComputer(Autopilot(VEHICLE.airframe())) as computer:
        for step, row in enumerate(record.readings.rows):
            if step == armed_at:
                assert computer.autopilot.take_off(2.0)
                assert computer.autopilot.arm()
            cross_readings(Wire().reading(row.tobytes()), readings)
            pulses.append(computer.step(readings))
        assert computer.now.armed
    assert np.array_equal(pulses, record.pulses)
    assert max(pulses[-1]) > 1400


@pytest.mark.parametrize(
    ("name", "value"),
    [("gyroscope", np.zeros(3)), ("barometer", 1e300), ("gps", GpsFix(47.4, 8.5, 400.0, Vector3(0, 0, 0), 1.0))],
)
def test_a_reading_of_the_wrong_kind_is_refused_with_the_right_kinds(name, value):
    readings = Readings()
    setattr(readings, name, value)
    with FlightComputer(Autopilot(VEHICLE.airframe())) as computer, pytest.raises(MidgeError, match="as a Vector3"):
        computer.step(readings)


@needs_unix_port
def test_a_whole_flight_gives_the_same_bits_on_native_and_micropython():
    """The demo's test does the same indoors."""
    sortie = Sortie(seed=3, gusts=5.0)
    with sortie.flight(record_rate=1000) as native, sortie.flight("micropython", record_rate=1000) as micropython:
        assert sortie.fly(native) == sortie.fly(micropython) == "flew the square"
        assert first_difference(native, micropython) is None


@needs_firmware
@pytest.mark.parametrize("firmware", [Sortie.autopilot, pytest.param(Sortie.stack, marks=pytest.mark.long)])
def test_the_emulated_pico_takes_over_an_exploration_with_the_same_bits(firmware):
    sortie = Sortie(room=read_room(DEMO_ROOM))
    pairs = [(sortie.world(), firmware(sortie)) for _ in range(2)]
    for pair in pairs:
        with Flight(*pair) as flying:
            assert sortie.arm(flying)
            flying.run(10.0)
    with Flight(*pairs[0], record_rate=1000) as native, Flight(*pairs[1], "pico-emulator", record_rate=1000) as pico:
        for one in (native, pico):
            one.run(0.03)
            one.run(0.03)
            assert one.commander.set_mode(modes.LAND)
            one.run(0.03)
        assert first_difference(native, pico) is None


def test_cpython_takes_off_within_a_centimetre_of_native():
    with flight("cpython") as interpreted, flight() as native:
        for one in (interpreted, native):
            take_off(one)
            one.advance(3.0)
        assert not native.now.truth.on_ground
        assert interpreted.now.truth.position == pytest.approx(native.now.truth.position, abs=0.01)


def test_what_cannot_be_flown_is_refused():
    hexacopter = Vehicle.load(Path(__file__).parents[3] / "examples" / "vehicles" / "hexacopter.toml")
    with pytest.raises(MidgeError, match="drives 4 motors, but the vehicle has 6"):
        Flight(make_world(hexacopter, seed=0), Autopilot(VEHICLE.airframe()))
    with pytest.raises(MidgeError, match="record_rate"):
        flight(record_rate=math.nan)
    with flight() as flying, pytest.raises(MidgeError, match="finite"):
        flying.run(math.inf)
