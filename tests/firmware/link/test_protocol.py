import math

import numpy as np
import pytest
from pymavlink.dialects.v10 import common as old_mav
from pymavlink.dialects.v20 import development
from scipy.spatial.transform import Rotation

from firmware.link.station import ACCEPTED, ARM, ELEVATION, REJECTED, Station, closest_approach, degrees, item, mav
from midge.autopilot import modes
from midge.link import messages
from midge.parameters.table import groups
from midge_host import Fault, Vehicle
from midge_host.formats.maps.room import DEMO_ROOM, read_room

MISSION = [
    item(mav.MAV_CMD_NAV_TAKEOFF, height=4.0),
    item(mav.MAV_CMD_NAV_WAYPOINT, 12.0, 0.0, 5.0, first=1.0),
    item(mav.MAV_CMD_NAV_WAYPOINT, 12.0, -9.0, 7.0),
    item(mav.MAV_CMD_NAV_LAND, 3.0, -9.0),
]


def test_each_checksum_seed_is_the_dialects():
    for message, extra, _ in (*messages._RECEIVED, *messages._SENT):
        assert extra == development.mavlink_map[message].crc_extra


def test_a_waiting_craft_beats_once_a_second_and_fits_a_slow_radio(station):
    station.heard.clear()
    station.bytes_heard = 0
    station.wait(10.0)
    beats = [message for message in station.heard if message.get_type() == "HEARTBEAT"]
    assert len(beats) == 10
    assert (beats[0].get_srcSystem(), beats[0].get_srcComponent(), beats[0].type) == (1, 1, mav.MAV_TYPE_QUADROTOR)
    assert not beats[0].base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED
    assert np.all(np.diff([message.get_seq() for message in station.heard]) % 256 == 1)
    assert station.bytes_heard / 10.0 < 5760 / 4  # of 57,600 baud


def test_attitude_and_position_are_the_truth_in_mavlinks_frames():
    with Station(heading=30.0) as station:
        station.take_off(5.0)
        latitude, longitude = degrees(30.0, 20.0)
        place = round(latitude * 1e7), round(longitude * 1e7), ELEVATION + 8.0
        station.mav.command_int_send(1, 1, mav.MAV_FRAME_GLOBAL, mav.MAV_CMD_DO_REPOSITION, 0, 0, -1, 0, 0, 0, *place)
        station.wait(1.2)
        told, truth = station.wait(1.0, "ATTITUDE"), station.flight.now.truth
        to_ned, to_frd = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), Rotation.from_euler("x", math.pi)
        expected = (to_ned * Rotation.from_quat(truth.attitude, scalar_first=True) * to_frd).as_euler("ZYX")
        assert np.abs(expected[1:]).max() > 0.15
        assert (told.yaw, told.pitch, told.roll) == pytest.approx(expected, abs=0.08)
        station.wait(3.0)
        told, truth = station.wait(1.0, "LOCAL_POSITION_NED"), station.flight.now.truth
        assert (told.y, told.x, -told.z) == pytest.approx(truth.position, abs=1.5)
        assert (told.vy, told.vx, -told.vz) == pytest.approx(truth.velocity, abs=0.4)
        station.wait(15.0)
        told = station.wait(1.0, "GLOBAL_POSITION_INT")
        assert (told.lat, told.lon) == pytest.approx(place[:2], abs=50)
        assert station.position == pytest.approx((30.0, 20.0, 8.0), abs=2.0)


def test_every_parameter_is_listed_with_its_default(station):
    rows = [row for _, group in groups(Vehicle.load().airframe()) for row in group]
    station.mav.param_request_list_send(1, 1)
    assert station.wait(5.0, "PARAM_VALUE", lambda one: one.param_index == len(rows) - 1)
    listed = [message for message in station.heard if message.get_type() == "PARAM_VALUE"]
    assert [(one.param_id, one.param_count) for one in listed] == [(row[0].decode(), len(rows)) for row in rows]
    told = {one.param_id: one.param_value for one in listed}
    assert told == pytest.approx({row[0].decode(): row[4] for row in rows} | {"CAL_DONE": 15})


@pytest.mark.parametrize(("value", "answer"), [(2.5, 2.5), (1000.0, 4.0), (math.nan, 4.0)])
def test_setting_a_parameter_answers_with_the_value_that_holds(station, value, answer):
    station.mav.param_set_send(1, 1, b"MAX_SPEED", value, mav.MAV_PARAM_TYPE_REAL32)
    assert station.wait(0.2, "PARAM_VALUE").param_value == answer
    station.wait(0.1)
    assert station.flight.autopilot.tuning.max_speed == answer


def test_a_name_of_sixteen_letters_needs_no_terminator(station):
    station.mav.param_request_read_send(1, 1, b"RC_PITCH_CHANNEL", -1)
    answer = station.wait(0.2, "PARAM_VALUE")
    assert (answer.param_id, answer.param_value) == ("RC_PITCH_CHANNEL", 2.0)


def test_the_version_is_given_and_an_unknown_command_is_unsupported(station):
    assert station.command(mav.MAV_CMD_DO_SET_SERVO, 1, 1500) == mav.MAV_RESULT_UNSUPPORTED
    assert station.command(mav.MAV_CMD_REQUEST_MESSAGE, mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION) == ACCEPTED
    assert station.wait(0.2, "AUTOPILOT_VERSION").capabilities & mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2


def test_a_refusal_to_arm_comes_with_its_reason():
    with Station(wait=0.0) as station:
        station.flight.stack.parameters["CAL_DONE"] = 0
        station.wait(4.0)
        assert station.command(ARM, 1) == REJECTED
        station.wait(0.2)
        assert station.texts == ["Not armed: not calibrated"]


def test_it_takes_off_goes_to_a_local_target_and_returns(station):
    station.take_off(3.0)
    assert station.position[2] == pytest.approx(3.0, abs=0.7)
    assert station.command(ARM, 0) == REJECTED
    station.mav.set_position_target_local_ned_send(0, 1, 1, mav.MAV_FRAME_LOCAL_NED, 0xDF8, 8, -6, -4, *[0] * 8)
    station.wait(8.0)
    assert station.position == pytest.approx((-6.0, 8.0, 4.0), abs=1.2)
    assert station.command(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH) == ACCEPTED
    station.wait_until_disarmed(60.0)
    assert station.position == pytest.approx((0.0, 0.0, 0.0), abs=1.5)


@pytest.mark.parametrize("loss", [0.0, 0.1, 0.3])
def test_a_mission_is_uploaded_read_back_and_flown(loss):
    with Station(loss) as station:
        assert station.upload(MISSION) == mav.MAV_MISSION_ACCEPTED
        assert station.download() == MISSION
        assert station.command(ARM, 1) == ACCEPTED
        assert station.command(mav.MAV_CMD_MISSION_START) == ACCEPTED
        station.wait_until_disarmed(90.0)
        for place in ((12.0, 0.0, 5.0), (12.0, -9.0, 7.0), (3.0, -9.0, 0.0)):
            assert closest_approach(station.flight, place) < 1.8
        assert not station.flight.now.truth.crashed


@pytest.mark.parametrize(
    ("bad", "result"),
    [
        ([item(mav.MAV_CMD_DO_SET_SERVO)], mav.MAV_MISSION_UNSUPPORTED),
        ([item(mav.MAV_CMD_NAV_WAYPOINT, frame=mav.MAV_FRAME_GLOBAL_TERRAIN_ALT)], mav.MAV_MISSION_UNSUPPORTED_FRAME),
        ([item(mav.MAV_CMD_NAV_WAYPOINT, height=1e9)], mav.MAV_MISSION_INVALID_PARAM7),
        ([item(mav.MAV_CMD_NAV_WAYPOINT)] * 1000, mav.MAV_MISSION_NO_SPACE),
    ],
)
def test_a_refused_upload_leaves_the_old_mission(station, bad, result):
    station.upload(MISSION)
    before = station.download()
    assert station.upload([MISSION[0], *bad]) == result
    assert station.download() == before


def test_an_acceptance_is_repeated_until_the_uploader_moves_on(station):
    station.upload(MISSION)
    assert station.wait(0.5, "MISSION_ACK").type == mav.MAV_MISSION_ACCEPTED
    station.download()
    assert station.wait(3.0, "MISSION_ACK") is None


def test_an_abandoned_upload_is_cancelled_and_leaves_the_old_mission(station):
    station.upload(MISSION)
    station.mav.mission_count_send(1, 1, 2)
    assert station.wait(10.0, "MISSION_ACK").type == mav.MAV_MISSION_OPERATION_CANCELLED
    assert len(station.download()) == len(MISSION)


def test_an_exploration_is_started_as_a_mode():
    with Station(room=read_room(DEMO_ROOM)) as station:
        assert station.command(mav.MAV_CMD_DO_SET_MODE, 1, 100) == ACCEPTED
        assert station.command(ARM, 1) == ACCEPTED
        station.wait(3.0)
        assert station.flight.record.truth.on_ground[1:].all()
        assert station.command(mav.MAV_CMD_DO_SET_MODE, 1, 100) == ACCEPTED
        station.wait(14.0)
        assert station.position[2] > 0.7
        assert station.command(mav.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, 10.0) == mav.MAV_RESULT_TEMPORARILY_REJECTED
        assert station.flight.now.mode == modes.EXPLORE
        assert station.command(mav.MAV_CMD_NAV_RETURN_TO_LAUNCH) == ACCEPTED
        station.wait_until_disarmed(90.0)
        assert np.linalg.norm(station.position - station.flight.record.truth.position[0]) < 0.5


def test_a_silent_station_is_a_failsafe(station):
    station.take_off(3.0)
    station.is_beating = False
    station.wait_until_disarmed(30.0)
    assert "Failsafe: no ground station" in station.texts


def test_a_command_for_another_craft_is_ignored(station):
    for system, component in ((2, 1), (1, 100)):
        station.mav.command_long_send(system, component, ARM, 0, 1, *[0] * 6)
    assert station.wait(0.5, "COMMAND_ACK") is None
    assert not station.flight.now.armed


def test_version_one_and_signed_frames_are_understood(station):
    old_mav.MAVLink(station, 255, 190).param_request_read_send(1, 1, b"", 3)
    assert station.wait(0.2, "PARAM_VALUE").param_index == 3
    signing = mav.MAVLink(station, 255, 190)
    signing.signing.secret_key, signing.signing.sign_outgoing = bytes(32), True
    for index in (4, 5):
        signing.param_request_read_send(1, 1, b"", index)
    assert [station.wait(0.2, "PARAM_VALUE").param_index for _ in range(2)] == [4, 5]


def test_no_damaged_frame_arms_the_craft(station):
    frame = station.mav.command_long_encode(1, 1, ARM, 0, 1, *[0] * 6).pack(station.mav)
    for at in range(len(frame)):
        station.write(frame[:at] + bytes([frame[at] ^ 4]) + frame[at + 1 :])
        station.wait(0.6)
    assert not station.flight.record.armed.any()
    assert station.command(ARM, 1) == ACCEPTED


@pytest.mark.parametrize("runtime", ["native", "micropython"])
def test_noise_and_well_formed_nonsense_raise_nothing(runtime):
    random = np.random.default_rng(3)
    floats = np.array([0.0, 1.0, -1.0, 4.0, 1e9, -3e38, math.nan, math.inf, 21196.0, 0.5], "<f4")
    commands = [16, 20, 21, 22, 176, 192, 224, 300, 400, 511, 512, 520]
    with Station(on=runtime) as station:
        for _ in range(1500 if runtime == "native" else 300):
            message, extra, target = messages._RECEIVED[random.integers(len(messages._RECEIVED))]
            payload = bytearray(random.choice(floats, 14).tobytes() if random.random() < 0.7 else random.bytes(56))
            payload[28:30] = int(random.choice(commands)).to_bytes(2, "little")
            payload[32:35] = random.integers(0, 8, 3, np.uint8).tobytes()
            payload[target : target + 2] = b"\1\1"
            body = bytes([56, 0, 0, 0, 255, 190, message, 0, 0]) + payload
            frame = b"\xfd" + body + mav.x25crc(body + bytes([extra])).crc.to_bytes(2, "little")
            station.write(frame + random.bytes(20) * (random.random() < 0.05))
            station.wait(0.024)
        pulses = station.flight.record.pulses
        assert np.all((pulses >= 1000.0) & (pulses <= 2000.0))
        station.wait(1.0)
        assert station.command(mav.MAV_CMD_DO_SET_SERVO) == mav.MAV_RESULT_UNSUPPORTED


def test_the_simulated_craft_lands_if_its_link_raises_an_error(hovering):
    flight = hovering.flight
    flight.stack.link._ages, hovering.may_lose_link = bytearray(1), True
    assert hovering.wait(1.0, "HEARTBEAT") is None
    assert hovering.position[2] > 4.0
    assert "A part failed: no link" in [event.text for event in flight.events]
    hovering.wait(20.0)
    assert flight.now.truth.on_ground
    assert not (flight.now.armed or flight.now.truth.crashed)


def test_a_fault_of_the_link_silences_both_ways_and_fires_its_failsafe():
    with Station(faults=(Fault("link", "dead", 15.0, 25.0),)) as station:
        station.take_off(3.0)
        station.wait(15.1 - station.flight.time)
        assert station.wait(9.5, "HEARTBEAT") is None
        assert station.wait(2.0, "HEARTBEAT")
        times = {event.text: event.time for event in station.flight.events}
    assert times["Failsafe: no ground station"] == pytest.approx(14.0 + 5.0, abs=0.1)  # after the last heartbeat
