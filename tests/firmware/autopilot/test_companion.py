"""The companion, flown on the simulator behind a stock controller, and fed nonsense on its own."""

import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from compiled import needs_unix_port
from midge import signals
from midge.autopilot import companion as companions
from midge.autopilot.companion import TILT, VELOCITY, Channel, Companion, Controls, Report
from midge.navigation import explorer as exploring
from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import Readings, Sticks
from midge_host.flight.companion.attachment import CompanionMode
from midge_host.flight.companion.stock_controller import Model
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.simulator.conditions import Fault
from midge_host.simulator.vehicle import Vehicle
from simulated import load_text, reference_text

SORTIE = Sortie(room=read_room(DEMO_ROOM), seed=3, heading=-20.0, seconds=45.0, companion=True)
TROUBLE = 14.0  # s: the craft is exploring by then
RANGERS = signals.FRONT | signals.LEFT | signals.RIGHT | signals.SONAR | signals.DOWN | signals.UP
IDLE, ARM, DISARM = [1500, 1500, 1500, 1000], [1500, 1500, 2000, 1000], [1500, 1500, 1000, 1000]


def fly(sortie=SORTIE, act=None, **keywords):
    """Whatever else happens, the craft touches nothing, comes down gently, and makes no gesture in the air."""
    with sortie.companion_flight(**keywords) as flight:
        assert sortie.arm(flight)
        while flight.attached(CompanionMode).said.phase < companions.DISARMED and flight.time < sortie.seconds:
            flight.advance(0.1)
            sticks, truth = flight.attached(CompanionMode).said.channels, flight.now.truth
            assert truth.on_ground or not (abs(sticks[3] - 1500) > 400 and sticks[2] != 1500)
            if act and flight.time > TROUBLE:
                act = act(flight)
        now, companion = flight.now, flight.attached(CompanionMode).companion
        assert (now.truth.contacts, now.truth.on_ground, now.truth.crashed) == (0, True, False)
        assert flight.world.ground.hardest_touchdown < 0.7
        assert now.armed == (companion.phase != companions.DISARMED)
        return companion, flight.record


def from_then_on(spoil, start=TROUBLE):
    return lambda time, telemetry: spoil(telemetry) if time > start else telemetry


def frozen(*names, start=TROUBLE):
    held = {}
    return from_then_on(lambda now: replace(now, **{n: held.setdefault(n, getattr(now, n)) for n in names}), start)


def test_it_flies_a_frugal_controller_with_velocity_sticks_and_every_channel_reversed():
    """Reports come ten times a second, late, with a heading alone and no height."""
    model = Model("velocity", (True,) * 4, report_frames=5, delay_frames=3, has_height=False, has_tilt=False)
    way, throttle = Channel(4.0, dead_band=0.1, reversed=True), Channel(2.0, 1.2, dead_band=0.1, reversed=True)
    yaw = Channel(3.0, reversed=True)
    controls = Controls(VELOCITY, roll=way, pitch=way, yaw=yaw, throttle=throttle, report_delay=0.06)
    companion, record = fly(replace(SORTIE, seconds=55.0), model=model, controls=controls)
    path = record.truth.position
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.FLOWN)
    assert np.linalg.norm(path[:, :2] - path[0, :2], axis=1).max() > 1.5
    assert math.dist(path[0], path[-1]) < 0.5
    assert 0.5 < path[:, 2].max() < 0.8


@pytest.mark.parametrize(("endurance", "charge", "is_measured"), [(150, 0.3, True), (60, 1.0, False)])
def test_it_is_home_and_down_before_its_battery_is_empty(tmp_path, endurance, charge, is_measured):
    battery = f"[battery]\nfull = 12.4\nempty = 10.4\nendurance = {endurance}"
    faults = () if is_measured else (Fault("battery", "dead", 0.0),)
    sortie = replace(SORTIE, vehicle=load_text(tmp_path, reference_text() + battery), seconds=300.0, faults=faults)
    with replace(sortie, strategy="wall").flight() as flight:  # which takes longer than the battery lasts
        flight.world.battery.charge = charge
        assert sortie.arm(flight)
        assert sortie.finish(flight) == "came down as its time or battery ran out"
        path = flight.record.truth.position
        assert flight.world.battery.charge > 0.0
        assert np.linalg.norm(path - path[0], axis=1).max() > 1.5 > 0.5 > math.dist(path[0], path[-1])


def test_a_sluggish_craft_whose_sticks_tilt_it_more_than_stated_does_not_swing():
    sortie = replace(SORTIE, vehicle=Vehicle.load(Path(__file__).parents[3] / "examples/vehicles/lopsided.toml"))
    controls = sortie.controls()
    controls.roll = controls.pitch = Channel(math.radians(30.0))  # truly 35°
    companion, record = fly(sortie, controls=controls)
    assert companion.outcome == companions.FLOWN
    assert np.linalg.norm(record.truth.velocity, axis=1).max() < 1.0  # the explorer asks for 0.7 m/s at most


@pytest.mark.parametrize(
    "fault",
    [
        from_then_on(lambda now: None),
        from_then_on(lambda now: replace(now, velocity=(2.0, -2.0, 0.0), height=0.0)),
        frozen("attitude", "velocity", "height"),
    ],
    ids=["silent", "jumps", "frozen"],
)
def test_without_true_reports_it_lands_and_disarms_by_its_ranger(fault):
    companion, record = fly(model=Model(fault=fault))
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.REPORTS_LOST)
    assert record.truth.position[:, 2].max() > 0.8


def test_a_lift_off_that_the_reports_do_not_show_is_not_taken_for_standing_on_the_ground():
    model = Model("velocity", fault=frozen("attitude", "velocity", "height", start=4.0))
    companion, record = fly(replace(SORTIE, sticks="velocity"), model=model)
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.REPORTS_LOST)
    assert 0.15 < record.truth.position[:, 2].max() < 0.6


def test_a_height_that_turns_false_leads_to_neither_floor_nor_ceiling():
    model = Model(fault=from_then_on(lambda now: replace(now, height=0.05)))
    companion, record = fly(replace(SORTIE, seconds=40.0), model=model)
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.FLOWN)
    assert record[(record.t > TROUBLE + 4.0) & (record.t < TROUBLE + 6.0)].truth.position[:, 2] == pytest.approx(
        0.6, abs=0.15
    )


def test_with_neither_reports_nor_a_ranger_it_lands_and_makes_no_gesture():
    sortie = replace(SORTIE, faults=(Fault("down", "dead", TROUBLE),))
    companion, _ = fly(sortie, model=Model(fault=from_then_on(lambda now: replace(now, velocity=(math.nan,) * 3))))
    assert (companion.phase, list(companion.channels)) == (companions.UNCONFIRMED, IDLE)


def test_a_failed_sonar_ends_in_a_landing():
    companion, _ = fly(replace(SORTIE, faults=(Fault("sonar", "nan", TROUBLE),)))
    assert (companion.phase, companion.explorer.outcome) == (companions.DISARMED, exploring.SONAR_FAILED)


def test_an_abort_lands_on_the_spot():
    companion, record = fly(act=lambda flight: flight.attached(CompanionMode).companion.abort())
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.ABORTED)
    after = record[record.t > TROUBLE].truth
    assert after.position[0, 2] > 0.8
    assert math.dist(after.position[0, :2], after.position[-1, :2]) < 0.5


def test_it_gives_up_if_the_controller_wants_a_longer_gesture():
    companion, record = fly(model=Model(gesture_time=5.0))
    assert (companion.outcome, record.armed.any()) == (companions.NO_TAKE_OFF, False)
    assert (companion.phase, list(companion.channels)) == (companions.DISARMED, IDLE)


@needs_unix_port
def test_micropython_arms_and_lifts_off_with_the_same_bits_and_its_heap_locked():
    def channels(on):
        controls = SORTIE.controls()
        controls.gesture_time = controls.spool_time = 0.2
        with SORTIE.companion_flight(on, model=Model(gesture_time=0.1), controls=controls) as flight:
            assert SORTIE.arm(flight)
            assert flight.advance(10.0, lambda now: flight.attached(CompanionMode).said.phase == companions.FLYING)
            flight.advance(0.5)
            return flight.record.rows.tobytes()

    assert channels("micropython") == channels("native")


class Bench:
    """A companion on CPython, with made-up readings and reports of a craft that stands still."""

    def __init__(self, **channels):
        usual = {"roll": Channel(0.5), "pitch": Channel(0.5), "yaw": Channel(3.0), "throttle": Channel(2.0)}
        self.companion = Companion(Controls(TILT, **usual | channels, gesture_time=0.4, spool_time=0.2))
        self.readings, self.report = Readings(), Report()
        self.readings.dt, self.readings.down, self.report.height = 0.002, 0.39, 120.0
        self.fresh = RANGERS

    def run(self, seconds):
        """Gives the channels of each frame."""
        frames = []
        for _ in range(round(seconds / 0.02)):
            for step in range(10):
                self.readings.fresh, self.report.fresh = self.fresh * (step == 0), step == 0
                self.companion.step(self.readings, self.report)
            frames.append(list(self.companion.channels))
        return frames

    def started(self):
        self.run(0.6)
        assert self.companion.start()
        return self


def test_the_arming_gesture_is_held_and_released_before_the_throttle_rises():
    bench = Bench(throttle=Channel(2.0, dead_band=0.2, pulses=(1000, 1400, 1900)))
    assert bench.run(0.2) == [[1500, 1500, 1500, 1000]] * 10
    frames = bench.started().run(0.8)
    assert (frames[:19], frames[21:30]) == ([ARM] * 19, [IDLE] * 9)
    assert frames[-1] == pytest.approx([1500, 1500, 1500, 1400 + 500 * (0.2 + 0.8 * 0.4 / 2.0)])  # 0.4 m/s


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [
        ("readings", "sonar", math.nan),
        ("readings", "dt", math.nan),
        ("report", "velocity", Vector3(0.0, 0.0, -0.5)),
        ("report", "attitude", Quaternion(0.0, 1.0, 0.0, 0.0)),
    ],
)
def test_it_does_not_start_unless_it_is_at_rest_with_its_sensors_working(part, name, value):
    bench = Bench()
    setattr(getattr(bench, part), name, value)
    bench.run(0.7)
    assert not bench.companion.start()
    assert bench.run(0.1) == [IDLE] * 5


def test_a_moved_stick_aborts():
    bench = Bench().started()
    bench.fresh, bench.readings.sticks = RANGERS | signals.STICKS, Sticks(0.1, 0.0, math.nan, 1.0)
    assert bench.run(0.1)[-1] == ARM
    bench.readings.sticks = Sticks(0.0, -0.8, 0.0, 0.0)
    assert ARM not in bench.run(0.2)
    assert bench.companion.outcome == companions.ABORTED


@pytest.mark.parametrize(
    ("down", "height", "climb", "is_down"),
    [(0.39, 0.0, 0.0, True), (0.39, 0.35, 0.0, False), (0.7, 0.0, 0.0, False), (0.39, 0.0, -0.3, False)],
    ids=["agreed", "hovering where the ranger reads as on the ground", "the height lies", "still sinking"],
)
def test_one_witness_that_doubts_the_landing_withholds_the_gesture(down, height, climb, is_down):
    bench = Bench().started()
    bench.companion.abort()
    bench.readings.down, bench.report.velocity = down, Vector3(0.0, 0.0, climb)
    bench.report.height += height
    assert (DISARM in bench.run(2.5)) == is_down


def test_the_gesture_stops_as_soon_as_the_craft_is_seen_to_move():
    bench = Bench().started()
    bench.companion.abort()
    assert bench.run(1.9)[-1] == DISARM
    bench.report.velocity = Vector3(0.0, 0.0, -0.3)
    assert DISARM not in bench.run(0.5)


@pytest.mark.parametrize("seed", range(4))
def test_nonsense_never_raises_or_takes_a_channel_out_of_range(seed):
    random, bench = np.random.default_rng(seed), Bench(roll=Channel(0.05, pulses=(1100, 1520, 1900))).started()
    bench.run(0.7)
    for _ in range(10):
        bench.report.height += 0.12
        bench.run(0.14)
    bench.run(0.3)
    assert bench.companion.phase == companions.FLYING

    def spoilt(*usual):
        wild = [math.nan, math.inf, -math.inf, 3e38, -3e38, 0.0, 1e-40, random.normal()]
        return [float(random.choice(wild)) if random.random() < 0.05 * (seed + 1) else number for number in usual]

    readings, report = bench.readings, bench.report
    for _ in range(1000):
        readings.fresh, report.fresh = int(random.integers(4096)) & ~signals.STICKS, True
        readings.dt, readings.front, readings.left, readings.sonar, readings.down = spoilt(0.002, 1.0, 2.0, 1.0, 0.5)
        report.attitude, report.velocity = Quaternion(*spoilt(1.0, 0.0, 0.0, 0.0)), Vector3(*spoilt(0.0, 0.0, 0.0))
        (report.height,) = spoilt(121.0)
        bench.companion.step(readings, report)
        assert all(1000 <= pulse <= 2000 for pulse in bench.companion.channels)
        assert 1100 <= bench.companion.channels[0] <= 1900
        assert math.isfinite(bench.companion.state.position.norm() + bench.companion.state.attitude.norm())
    assert bench.companion.rejected > 100


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Channel(math.nan), "scale"),
        (lambda: Channel(1.0, dead_band=1.0), "dead_band"),
        (lambda: Channel(1.0, pulses=(900, 1500, 2000)), "pulses"),
        (lambda: Bench(roll=Channel(30.0)), "in rad"),
    ],
)
def test_a_bad_setting_is_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_it_imports_no_autopilot_estimator_or_controller():
    script = "import sys, midge.autopilot.companion; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    parts = [name for name in loaded if name.startswith(("midge.autopilot.", "midge.control.", "midge.estimation"))]
    assert [name for name in parts if "companion" not in name] == ["midge.autopilot.battery", "midge.control.limits"]


@pytest.mark.parametrize("strength", [0.6, 3.0])
def test_it_lifts_off_and_lands_whatever_thrust_its_controller_is_told(tmp_path, strength):
    racer = load_text(tmp_path, 'layout = "quad_x"\nmass = 0.65\nwheelbase = 0.225\nhover_throttle = 0.26\n')
    companion, record = fly(replace(SORTIE, vehicle=racer, thrust_scale=1.0 / strength))
    assert (companion.phase, companion.outcome) == (companions.DISARMED, companions.FLOWN)
    assert 0.9 < record.truth.position[:, 2].max() < 1.2
