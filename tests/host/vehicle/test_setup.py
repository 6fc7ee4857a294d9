"""The set-up commands against a vehicle on a bench, with a builder who does as told and says what is seen."""

import math
import re
from contextlib import contextmanager

import numpy as np
import pytest

from command_line import midge
from compiled import needs_unix_port
from host.vehicle.faults import TRIGGER
from host.vehicle.piloting import MADE_UP, board_named, pins_are_low, world_for
from midge.numerics.spatial import Vector3
from midge.parameters.parameters import Parameters
from midge_host import Vehicle
from midge_host.simulator.conditions import Noise
from midge_host.simulator.models.fitting import with_motors_swapped, with_part_turned
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_host.vehicle.setup import dialogue

pytestmark = needs_unix_port

# Roll and pitch, each some degrees out. A positive pitch puts the nose down.
POSES = {
    "level": (3, -2), "nose straight up": (4, -83), "nose straight down": (0, 96), "right side": (84, 5),
    "left side": (-95, 3), "upside down": (176, -4),
}  # fmt: skip
STICKS = {"roll": 3, "pitch": 0, "yaw": 1}
SWITCHES = {"arm": 7, "mode": 4, "kill": 9}
UNBIASED = Noise(gyroscope_bias=0.0, accelerometer_bias=0.0)


class Builder:
    def __init__(self, bench):
        self.bench, self.craft = bench, bench.craft
        self.propellers_off, self.wrong_propeller, self.fidgets, self.lazy = "yes", None, False, False
        self.seen, self.most_pulse = {}, 0.0
        self._places = [
            f"{'front' if rotor.position[0] > 0 else 'back'} {'left' if rotor.position[1] > 0 else 'right'}"
            for rotor in Vehicle.load().rotors
        ]
        step = bench.wiring.on_step

        def watch():
            step()
            self.seen |= self.craft.turning
            self.most_pulse = max(self.most_pulse, *self.craft.pulses)

        bench.wiring.on_step = watch

    def answer(self, question, choices=()):
        with self.bench.lock:
            reply = self._act(question)
            self.bench.run(0.0 if choices else 0.6)
        assert not choices or reply in choices, question
        return reply

    def _act(self, question):
        craft = self.craft
        if "propellers off" in question:
            craft.remove_propellers()
            return self.propellers_off
        if "which motor" in question:
            ((rotor, self._spin),), self.seen = self.seen.items(), {}
            return self._places[rotor]
        if "Which way" in question:
            return self._spin
        if "higher edge" in question:
            rotor = next(i for i, place in enumerate(self._places) if place in question)
            is_clockwise = (Vehicle.load().rotors[rotor].spin == "clockwise") != (rotor == self.wrong_propeller)
            return "clockwise" if is_clockwise else "anticlockwise"
        if "Rest the craft" in question:
            pose = next(angles for name, angles in POSES.items() if name in question)
            craft.turn_to(*np.radians(POSES["level"] if self.lazy else pose), 0.3)
            self._move(lambda t: (0.2 * math.sin(9 * t), 0.0, 0.0) if self.fidgets else None)
        elif "every way" in question:
            rates = np.random.default_rng(0).uniform(-2.0, 2.0, (200, 3)).tolist()
            self._move(lambda t: rates[int(t) % len(rates)])
        elif "rock its nose" in question:
            craft.turn_to(0.0, 0.0, 0.0)
            self.bench.run(0.6)
            craft.world.body.position += Vector3(0.0, 0.0, 0.5)
            self._move(lambda t: (0.0, 1.5 * math.cos(6 * t), 0.0))
        elif "stick" in question or "throttle" in question:
            self._work_transmitter(question)
        return "yes"

    def _move(self, rates_at):
        """Until the next instruction."""
        start = self.bench.time
        step = self._plain_step = getattr(self, "_plain_step", self.bench.wiring.on_step)

        def moving():
            if (rates := rates_at(self.bench.time - start)) is not None:
                self.craft.turn(rates, 1.0)
            step()

        self.bench.wiring.on_step = moving

    def _work_transmitter(self, question):
        """Its channels are in an odd order, its pitch is reversed, and its yaw is off centre."""
        channels = self.bench.channels
        channels[:] = [1500, 1520, 1010, 1500] + [1000] * 12
        if found := re.search(r"only the (\w+) stick fully (\w+)", question):
            is_high = (found[2] in ("right", "forward")) != (found[1] == "pitch")
            channels[STICKS[found[1]]] = 1950 if is_high else 1060
        elif "throttle fully up" in question:
            channels[2] = 1990
        elif found := re.search(r"the (\w+) switch fully on", question):
            channels[SWITCHES[found[1]]] = 2000


@pytest.fixture
def on_bench(monkeypatch):
    @contextmanager
    def start(name="pico-minimal", built=None, files=(), **world):
        board = board_named(name)
        flashed = {path: data for path, data in flashed_files(board, "x64").items() if path != "main.py"}
        bench = UnixBench(built or board, flashed | dict(files), world_for(board, **world))
        with bench, bench.plugged_in(speed=50.0) as port:
            with bench.lock:
                builder = Builder(bench)
            monkeypatch.setattr(dialogue, "answer", builder.answer)
            builder.run = lambda *arguments: midge(*arguments, "--port", port)
            yield builder

    return start


def stored(builder, tmp_path):
    with builder.bench.lock:
        (tmp_path / "store").write_bytes(builder.bench.files["parameters.midge"])
    parameters = Parameters(Vehicle.load().airframe())
    parameters.load(str(tmp_path / "store"))
    assert not parameters.damaged
    return parameters


def vector(parameters, stem):
    return np.array([parameters[stem + axis] for axis in "XYZ"])


def wrongs(result):
    return re.findall(r"WRONG: (.*)", result.output)


@pytest.mark.parametrize("name", ["pico-minimal", "pico-indoor", "pico-outdoor"])
@pytest.mark.long
def test_a_sound_vehicle_passes_its_preflight(on_bench, name):
    with on_bench(name) as builder:
        result = builder.run("preflight")
        assert result.exit_code == 0, result.output
        assert "midge calibrate accel" in result.output
        assert 1000.0 < builder.most_pulse < 1150.0
        assert pins_are_low(builder.bench)


@pytest.mark.long
def test_preflight_names_each_part_that_does_not_answer(on_bench):
    with on_bench("pico-indoor") as builder:
        for role in ("barometer", "receiver", "sonar"):
            builder.bench.unplug(role)
        result = builder.run("preflight", "parts")
    assert result.exit_code == 1
    assert {wrong.partition(":")[0] for wrong in wrongs(result)} == {"barometer", "receiver", "sonar"}


@pytest.mark.parametrize(("role", "forward", "up"), [("imu", "-y", "z"), ("imu", "z", "-x"), ("flow", "y", "z")])
def test_preflight_says_how_a_part_is_really_turned(on_bench, role, forward, up):
    with on_bench("pico-indoor", with_part_turned(board_named("pico-indoor"), role, forward, up)) as builder:
        (wrong,) = wrongs(builder.run("preflight", "orientation"))
    assert f'forward = "{forward}" and up = "{up}" under [{role}]' in wrong


@pytest.mark.long
def test_preflight_catches_swapped_motors_a_reversed_motor_and_a_reversed_propeller(on_bench):
    with on_bench(built=with_motors_swapped(board_named("pico-minimal"), 0, 1)) as builder:
        with builder.bench.lock:
            builder.craft.reverse_motor(2)
        builder.wrong_propeller, places = 3, builder._places
        found = wrongs(builder.run("preflight", "motors"))
    assert [wrong.partition(".")[0] for wrong in found] == [
        f"output 1 turns the {places[1]} motor, not the {places[0]} one",
        f"output 2 turns the {places[0]} motor, not the {places[1]} one",
        f"the {places[2]} motor must turn {Vehicle.load().rotors[2].spin}",
        f"the {places[3]} propeller would push down",
    ]


@pytest.mark.parametrize("command", [("preflight", "motors"), ("calibrate", "escs")])
def test_no_motor_turns_while_the_propellers_are_on(on_bench, command):
    with on_bench() as builder:
        builder.propellers_off = "no"
        assert "no motor was turned" in builder.run(*command).stderr
        assert builder.most_pulse == 1000.0


def test_escs_are_given_their_longest_pulse_and_then_stopped(on_bench):
    with on_bench() as builder:
        assert builder.run("calibrate", "escs").exit_code == 0
        assert builder.most_pulse == pytest.approx(2000.0, abs=1.0)
        assert pins_are_low(builder.bench)


@pytest.mark.long
def test_escs_are_not_calibrated_with_the_battery_connected(on_bench):
    with on_bench("esp32-outdoor") as builder:
        assert "still connected" in builder.run("calibrate", "escs").stderr
        assert builder.most_pulse == 1000.0


@pytest.mark.long
def test_calibration_recovers_known_errors_within_a_percent(on_bench, tmp_path):
    rate, force, scale = np.array([0.08, -0.11, 0.06]), np.array([0.9, -0.7, 1.1]), np.array([1.04, 0.95, 1.08])
    hard, soft = np.array([120.0, -85.0, 60.0]), np.array([[1.1, 0.06, -0.04], [0.06, 0.92, 0.05], [-0.04, 0.05, 1.0]])
    with on_bench("pico-outdoor", noise=UNBIASED) as builder:
        builder.craft.distort("gyroscope", rate)
        builder.craft.distort("accelerometer", force, scale)
        builder.craft.distort("magnetometer", hard, soft)
        result = builder.run("calibrate")
        assert result.exit_code == 0, result.output
        found = stored(builder, tmp_path)
    assert vector(found, "CAL_GYRO_OFF_") == pytest.approx(rate, rel=0.01)
    assert vector(found, "CAL_ACC_OFF_") == pytest.approx(force, rel=0.01)
    assert vector(found, "CAL_ACC_SCALE_") == pytest.approx(1.0 / scale, rel=0.002)
    assert vector(found, "CAL_MAG_OFF_") == pytest.approx(hard, rel=0.01)
    matrix = np.array([[found["CAL_MAG_" + "".join(sorted(a + b))] for b in "XYZ"] for a in "XYZ"])
    assert matrix @ soft / np.cbrt(np.linalg.det(soft)) == pytest.approx(np.eye(3), abs=0.01)
    radio = {
        "RC_ROLL_CHANNEL": 4, "RC_ROLL_HIGH": 1950, "RC_PITCH_CHANNEL": 1, "RC_PITCH_HIGH": 1060, "RC_YAW_MIDDLE": 1520,
        "RC_THR_LOW": 1010, "RC_THR_HIGH": 1990, "RC_ARM_CHANNEL": 8, "RC_MODE_CHANNEL": 5, "RC_KILL_CHANNEL": 10,
    }  # fmt: skip
    assert {name: found[name] for name in radio} == pytest.approx(radio, rel=1e-3)
    assert found["CAL_DONE"] == 15


@pytest.mark.parametrize(
    ("what", "habit", "message"),
    [("gyro", "fidgets", "did not keep still"), ("accel", "lazy", "was not with its nose straight up")],
)
def test_poor_data_is_refused_and_nothing_is_stored(on_bench, what, habit, message):
    with on_bench() as builder:
        setattr(builder, habit, True)
        assert message in builder.run("calibrate", what).stderr
        assert "parameters.midge" not in builder.bench.files


def test_a_turned_compass_is_refused(on_bench):
    with on_bench("pico-outdoor", with_part_turned(board_named("pico-outdoor"), "compass", "-y", "-z")) as builder:
        assert 'forward = "-y" and up = "-z" under [compass]' in builder.run("calibrate", "compass").stderr


def test_parameters_are_set_shown_saved_reset_and_loaded(on_bench, tmp_path):
    with on_bench() as builder:
        assert builder.run("param", "max_speed=2.5", "FENCE_RADIUS=50").exit_code == 0
        assert re.search(r"MAX_SPEED +2.5 m/s \(default 4\) +The fastest level", builder.run("param", "max_*").output)
        builder.run("param", "--save", tmp_path / "quad.param")
        assert (tmp_path / "quad.param").read_text().splitlines()[2:] == ["MAX_SPEED,2.5", "FENCE_RADIUS,50"]
        builder.run("param", "--reset")
        assert stored(builder, tmp_path)["MAX_SPEED"] == 4.0
        builder.run("param", "--load", tmp_path / "quad.param")
        assert stored(builder, tmp_path)["MAX_SPEED"] == 2.5


@pytest.mark.parametrize(
    ("word", "message"),
    [("FENCE_ACTION=9", "from 0 to 3"), ("FENCES=1", "no parameter called FENCES"), ("MAX_TILT=steep", "not a number")],
)
def test_one_refused_parameter_sets_none(on_bench, word, message):
    with on_bench() as builder:
        assert message in builder.run("param", "MAX_SPEED=2", word).stderr
        assert "parameters.midge" not in builder.bench.files


def test_the_users_own_parameters_are_shown_set_saved_and_loaded(on_bench, tmp_path):
    with on_bench(MADE_UP) as builder:
        shown = builder.run("param", "my_lean=30deg").output
        assert re.search(r'MY_LEAN +0.523599 rad \(30 deg, default 0.5\) +How far it "leans"', shown)
        assert "did you mean MY_LEAN" in builder.run("param", "MY_LEEN=1").stderr
        assert "from 0 to 1" in builder.run("param", "MY_LEAN=2").stderr
        builder.run("param", "--save", tmp_path / "quad.param")
        builder.run("param", "--reset")
        assert "0.523599 rad" in builder.run("param", "--load", tmp_path / "quad.param").output


def test_a_name_that_may_be_the_users_is_mentioned_when_no_board_can_be_asked(tmp_path):
    refusal = midge("param", "MAX_SPEDE=1", "--port", tmp_path / "absent").stderr
    assert "absent" in refusal and "did you mean MAX_SPEED" in refusal


def test_the_users_own_drivers_are_checked_and_calibrated_with_the_heap_locked(on_bench):
    with on_bench(MADE_UP) as builder:
        result = builder.run("preflight", "parts", "orientation")
        assert result.exit_code == 0, result.output
        assert re.search(r"battery: 1\d\.\d\d V", result.output)
        assert "Stored CAL_GYRO_OFF_X" in builder.run("calibrate", "gyro").output
        builder.bench.channels[TRIGGER] = 1800
        assert "the battery's driver allocates in poll" in builder.run("preflight", "parts").stderr


def test_a_damaged_store_is_named_and_kept_by_a_reset(on_bench):
    with on_bench(files={"parameters.midge": b"rubbish"}) as builder:
        assert "midge param --reset" in builder.run("param").stderr
        assert builder.run("param", "--reset").exit_code == 0
        assert builder.bench.files["parameters.midge.damaged"] == b"rubbish"


def test_a_board_with_no_vehicle_is_told_so():
    with UnixBench(board_named("pico-minimal"), {}) as bench, bench.plugged_in() as port:
        assert "holds no vehicle" in midge("preflight", "--port", port).stderr
