"""A `Flight` of the whole stack: its attachments, its events, its files, and that it is what a board runs."""

import json
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from numpy.lib.recfunctions import structured_to_unstructured
from pyulog import ULog

from compiled import needs_unix_port
from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.events import INFO
from midge.safety.states import FlightState
from midge.signals import Sticks
from midge_host import Flight, Mavlink, MidgeError, Receiver, Vehicle, load_board, make_world, stack_from_board
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from midge_host.runtimes.backends import UNIX
from midge_host.runtimes.consoles import UnixConsole
from midge_host.vehicle.program import build_vehicle, check_vehicle
from simulated import CHECKOUT

VEHICLE = Vehicle.load()


def flight(*attachments, board="pico-outdoor", **parameters):
    board = load_board(board)
    stack = stack_from_board(board)
    for name, value in {"CAL_DONE": 15, **parameters}.items():
        stack.parameters[name] = value
    return Flight(make_world(VEHICLE, seed=1, fitted=board.fitted), stack, attachments=attachments)


def test_a_script_arms_flies_and_kills_by_the_switches():
    script = [(7.0, {"mode": 2}), (8.0, {"arm": True}), (9.0, {"sticks": Sticks(0, 0, 0, 1)}), (13.0, {"kill": True})]
    with flight(Receiver(script)) as flying:
        flying.advance(12.9)
        assert (flying.now.mode, flying.now.state) == (modes.POSITION_HOLD, FlightState.FLYING)
        assert flying.now.truth.position[2] > 2.0
        flying.advance(0.3)
        assert (flying.now.state, flying.now.pulses.tolist()) == (FlightState.STOPPED, [1000.0] * 4)
        times = {event.text: event.time for event in flying.events}
    assert (times["Armed"], times["Failsafe: kill switch"]) == pytest.approx((8.07, 13.07), abs=0.04)


def test_the_transmitter_has_the_channels_and_the_travel_that_the_parameters_state():
    setup = {"RC_ROLL_CHANNEL": 9, "RC_ROLL_LOW": 1900, "RC_ROLL_MIDDLE": 1520, "RC_ROLL_HIGH": 1100, "RC_THR_LOW": 988}
    with flight(RC_KILL_CHANNEL=16, **setup) as flying:
        flying.attached(Receiver).set(sticks=Sticks(0.5, -1.0, 0.0, 0.0), kill=True)
        flying.advance(0.1)
        assert flying.now.readings.channels[[8, 1, 2, 3, 15, 6]].tolist() == [1310, 1000, 988, 1500, 2000, 1000]
        assert flying.stack.readings.sticks.roll == 0.5


def test_no_event_is_lost_though_the_ring_holds_only_sixteen():
    with flight() as flying:
        for number in range(60):
            flying.stack.events.add(INFO, b"%d" % number)
            flying.advance(0.02)
    assert [(event.time, event.text) for event in flying.events] == [(n * 20 / 1000, str(n)) for n in range(60)]


def test_an_attachment_needs_its_part():
    with pytest.raises(MidgeError, match=r"\[link\]"):
        flight(Mavlink(), board="pico-minimal")
    with pytest.raises(MidgeError, match=r"\[receiver\]"):
        Flight(make_world(VEHICLE, seed=1), Autopilot(VEHICLE.airframe()), attachments=[Receiver()])


@pytest.mark.parametrize("is_bare", [False, True], ids=["stack", "bare"])
def test_a_flight_writes_its_folder_its_ulog_and_its_report(tmp_path, is_bare):
    sortie = Sortie(room=read_room(DEMO_ROOM), heading=40.0, seconds=30.0)
    with Flight(sortie.world(), sortie.autopilot() if is_bare else sortie.stack()) as flying:
        sortie.fly(flying)
    flying.write_folder(tmp_path / "flight", DEMO_ROOM)
    flying.write_ulog(tmp_path / "alone.ulg")
    flying.write_report(tmp_path / "alone.html", DEMO_ROOM)
    summary = json.loads((tmp_path / "flight" / "summary.json").read_text())
    assert (summary["outcome"], summary["settings"]["heading"]) == ("flew and landed", 40.0)
    assert summary["score"]["worst_drift_m"] < 0.4
    assert ("Armed" in [text for _, text in summary["events"]]) or is_bare
    assert ULog(str(tmp_path / "alone.ulg")).last_timestamp == round(flying.time * 1e6)
    assert (tmp_path / "alone.html").read_bytes() == (tmp_path / "flight" / "report.html").read_bytes()


# Runs in MicroPython. Each row has a tick's readings, as doubles in the order of `Readings`' fields.
REPLAY = """
import struct, midge_vehicle_core
core = midge_vehicle_core.make()
for name, value in PARAMETERS.items():
    core.parameters[name] = value
core.parameters.unsaved = False
core.start()
r, reply = core.readings, bytearray()
Vector3, GpsFix, Flow = type(r.gyroscope), type(r.gps), type(r.flow)
with open(ROWS, "rb") as rows:
    while row := rows.read(8 * 49):
        x = struct.unpack("<49d", row)
        r.gyroscope, r.accelerometer, r.fresh = Vector3(*x[1:4]), Vector3(*x[4:7]), int(x[7])
        r.magnetometer, r.barometer = Vector3(*x[8:11]), x[11]
        r.gps, r.flow = GpsFix(int(x[12]), int(x[13]), x[14], Vector3(*x[15:18]), x[18]), Flow(*x[19:22])
        r.front, r.left, r.right, r.sonar, r.down, r.up = x[22:28]
        r.battery = x[32]
        for i in range(16):
            r.channels[i] = int(x[33 + i])
        core.step(core.period, 0)
        reply += bytes(core.pulses)
"""


@pytest.mark.long
@needs_unix_port
@pytest.mark.parametrize(
    ("name", "room", "mode"),
    [
        ("pico-indoor", DEMO_ROOM, modes.EXPLORE),
        ("pico-outdoor", None, modes.RETURN),
        ("pico-minimal", None, modes.ACRO),
        (CHECKOUT / "examples" / "own-code.toml", None, modes.FIRST_OWN),
    ],
    ids=["indoor", "outdoor", "minimal", "own code"],
)
def test_the_flashed_program_gives_the_simulated_flights_pulses_bit_for_bit(tmp_path, name, room, mode):
    """The pilot's commands are all in the readings. The build is `midge flash`'s, for the Unix port's processor."""
    board = load_board(name)
    parameters = {"CAL_DONE": 15, "RC_MODE_HIGH": mode, "DECLINATION": 0.1, "CAL_GYRO_OFF_X": 0.01}
    parameters["RC_MODE_MIDDLE"] = modes.ALTITUDE_HOLD if "barometer" in board.parts else modes.STABILIZE
    sortie = Sortie(board=board, room=room and read_room(room), seed=2, parameters=parameters)
    with sortie.flight(record_rate=1000) as flying:
        receiver = flying.attached(Receiver)
        for seconds, controls in [
            (6.0, {"mode": 1}),
            (0.5, {"arm": True}),
            (2.6, {"sticks": Sticks(0.02, -0.03, 0.2, 0.7)}),
            (8.0, {"mode": 2, "sticks": Sticks(0.0, 0.0, 0.0, 0.5)}),
        ]:
            receiver.set(**controls)
            flying.advance(seconds)
        record = flying.record[1:]
    assert mode in record.mode[record.armed] and record.truth.position[:, 2].max() > 0.5

    steps = 1000 // board.rate  # of the world, in a tick
    ticks = record.readings.rows[steps - 1 :: steps].copy()
    ticks["fresh"] = np.bitwise_or.reduce(record.readings.fresh.reshape(-1, steps), axis=1)
    assert np.bitwise_or.reduce(ticks["fresh"]) == board.fitted
    structured_to_unstructured(ticks, np.float64).tofile(tmp_path / "rows")
    built = build_vehicle(check_vehicle(replace(board, chip=UNIX)), UNIX)
    with closing(UnixConsole(built.files)) as console:
        console.execute(f"PARAMETERS, ROWS = {parameters}, {str(tmp_path / 'rows')!r}\n{REPLAY}")
        assert console.get("reply") == record.pulses[steps - 1 :: steps].tobytes()
