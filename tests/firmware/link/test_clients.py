"""pymavlink and MAVSDK against the simulator, over loopback UDP."""

import json
import math
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest
from pymavlink import mavutil

from availability import needs_posix
from firmware.link.station import ELEVATION, closest_approach, degrees, item, linked_flight, mav
from midge_host.flight.mavlink.real_time import RealTime
from midge_host.flight.mavlink.udp import Address, Udp

PLACES = [(8.0, 0.0, 4.0), (8.0, 8.0, 5.0)]
PATIENCE = 120.0  # s


class LossyUdp(Udp):
    def __init__(self, address, loss):
        super().__init__(address)
        self._loss, self._random = loss, np.random.default_rng(2)

    def send(self, frame):
        if self._random.random() >= self._loss:
            super().send(frame)

    def receive(self):
        return [datagram for datagram in super().receive() if self._random.random() >= self._loss]


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("MAVLINK20", "1")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def simulator(port, loss):
    """Faster than real time, so the client's heartbeats seem slow."""
    flight = linked_flight()
    flight.stack.parameters["FS_LINK_TIME"] = 120.0
    flight.stack.parameters["IDLE_TIMEOUT"] = 120.0
    with flight, closing(LossyUdp(Address.parse(f"udpout:127.0.0.1:{port}"), loss)) as udp:
        clock = RealTime(flight, udp)
        clock.speed = 5.0
        thread = threading.Thread(target=clock.run, args=(math.inf, lambda: False))
        thread.start()
        try:
            yield
        finally:
            clock.stop()
            thread.join()
        for place in PLACES:
            assert closest_approach(flight, place) < 1.8
        assert flight.now.truth.on_ground
        assert not flight.now.truth.crashed
        assert flight.autopilot.tuning.max_speed == 3.0


def until(condition):
    end = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return result


def ask(link, send, kind, such_that=lambda message: True):
    def attempt():
        send()
        answer = link.recv_match(type=kind, blocking=True, timeout=0.5)
        return answer if answer and such_that(answer) else None

    return until(attempt)


def command(link, number, *numbers):
    def send():
        link.mav.command_long_send(1, 1, number, 0, *(*numbers, *[0] * 7)[:7])

    ask(link, send, "COMMAND_ACK", lambda answer: (answer.command, answer.result) == (number, 0))


def is_armed(link):
    return link.recv_match(type="HEARTBEAT", blocking=True, timeout=PATIENCE) and link.motors_armed()


@pytest.mark.parametrize("loss", [0.0, 0.1])
@pytest.mark.long
def test_pymavlink_lists_and_sets_parameters_and_flies_a_mission(port, loss):
    items = [item(mav.MAV_CMD_NAV_WAYPOINT, *place) for place in PLACES] + [item(mav.MAV_CMD_NAV_LAND, 4.0, 8.0)]
    with closing(mavutil.mavlink_connection(f"udpin:127.0.0.1:{port}")) as link, simulator(port, loss):
        assert link.wait_heartbeat(timeout=PATIENCE)
        count = ask(link, lambda: link.mav.param_request_list_send(1, 1), "PARAM_VALUE").param_count
        while len(link.params) < count:
            if not link.recv_match(type="PARAM_VALUE", blocking=True, timeout=0.3):
                link.mav.param_request_list_send(1, 1)
        assert link.params["MAX_SPEED"] == 4.0
        ask(link, lambda: link.param_set_send("MAX_SPEED", 3.0), "PARAM_VALUE", lambda _: link.params["MAX_SPEED"] == 3)

        answer = ask(link, lambda: link.mav.mission_count_send(1, 1, len(items)), "MISSION_REQUEST_INT")
        while answer.get_type() != "MISSION_ACK":
            message = link.mav.mission_item_int_encode(1, 1, answer.seq, *items[answer.seq])
            answer = ask(link, lambda sent=message: link.mav.send(sent), ["MISSION_REQUEST_INT", "MISSION_ACK"])
        assert answer.type == mav.MAV_MISSION_ACCEPTED

        command(link, mav.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        command(link, mav.MAV_CMD_DO_SET_MODE, 1, link.mode_mapping()["AUTO"])
        until(lambda: is_armed(link) and link.flightmode == "AUTO")
        until(lambda: not is_armed(link))


@pytest.mark.parametrize("loss", [0.0, 0.1])
@pytest.mark.long
def test_mavsdk_lists_and_sets_parameters_and_flies_a_mission(port, loss):
    mavsdk = pytest.importorskip("mavsdk")
    from mavsdk.plugins.action import Action
    from mavsdk.plugins.mission import Mission, MissionItem, MissionPlan
    from mavsdk.plugins.param import Param
    from mavsdk.plugins.telemetry import Telemetry

    configuration = mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION)
    with mavsdk.Mavsdk(configuration) as sdk:
        sdk.add_any_connection(f"udpin://127.0.0.1:{port}")
        with simulator(port, loss):
            craft = sdk.first_autopilot(PATIENCE)
            parameters, telemetry, mission = Param(craft), Telemetry(craft), Mission(craft)
            listed = {one.name: one.value for one in parameters.get_all_params().float_params}
            assert (listed["MAX_SPEED"], listed["MAV_SYS_ID"]) == (4.0, 1.0)
            parameters.set_param_float("MAX_SPEED", 3.0)
            until(lambda: telemetry.health().is_armable and telemetry.health().is_global_position_ok)

            items = [MissionItem(*degrees(east, north), height) for east, north, height in PLACES]
            mission.set_return_to_launch_after_mission(True)
            mission.upload_mission(MissionPlan(items))
            assert len(mission.download_mission().mission_items) == len(items)
            Action(craft).arm()
            mission.start_mission()
            until(telemetry.in_air)
            until(lambda: not telemetry.armed())


@pytest.mark.long
def test_mavsdk_takes_off_goes_to_a_place_flies_offboard_and_lands(port):
    mavsdk = pytest.importorskip("mavsdk")
    from mavsdk.plugins.action import Action
    from mavsdk.plugins.offboard import Offboard, PositionNedYaw, VelocityNedYaw
    from mavsdk.plugins.param import Param
    from mavsdk.plugins.telemetry import Telemetry

    configuration = mavsdk.Configuration.create_with_component_type(mavsdk.ComponentType.GROUND_STATION)
    with mavsdk.Mavsdk(configuration) as sdk:
        sdk.add_any_connection(f"udpin://127.0.0.1:{port}")
        with simulator(port, 0.0):
            craft = sdk.first_autopilot(PATIENCE)
            action, telemetry, offboard = Action(craft), Telemetry(craft), Offboard(craft)

            def place():
                return telemetry.position_velocity_ned().position

            Param(craft).set_param_float("MAX_SPEED", 3.0)
            until(lambda: telemetry.health().is_armable and telemetry.health().is_global_position_ok)
            action.arm()
            action.takeoff()
            until(lambda: place().down_m < -1.5)
            action.goto_location(*degrees(8.0, 0.0), ELEVATION + 4.0, -90.0)
            until(lambda: place().east_m > 7.5 and abs(telemetry.attitude_euler().yaw_deg + 90.0) < 5.0)
            offboard.set_velocity_ned(VelocityNedYaw(1.0, 0.0, 0.0, 0.0))
            offboard.start()
            until(lambda: place().north_m > 4.0)
            offboard.set_position_ned(PositionNedYaw(8.0, 8.0, -5.0, 180.0))
            until(lambda: math.dist((place().north_m, place().down_m), (8.0, -5.0)) < 0.2)
            offboard.stop()
            action.land()
            until(lambda: not telemetry.armed())


@needs_posix
@pytest.mark.long
def test_the_command_waits_to_be_armed_and_writes_its_files_when_stopped(port, tmp_path):
    arguments = ["fly", "--mavlink", f"udpout:127.0.0.1:{port}", "--out", tmp_path]
    with (
        closing(mavutil.mavlink_connection(f"udpin:127.0.0.1:{port}")) as link,
        subprocess.Popen([sys.executable, "-m", "midge_host", *arguments]) as fly,
    ):
        try:
            assert link.wait_heartbeat(timeout=PATIENCE)
            assert not link.motors_armed()
            command(link, mav.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        finally:
            fly.send_signal(signal.SIGINT)
    assert fly.returncode == 0
    assert json.loads((tmp_path / "summary.json").read_text())["outcome"] == "armed on the ground when it was stopped"


@pytest.mark.parametrize("text", ["udpout:192.0.2.1:14550", "udpout:example.invalid:14550", "udpin:127.0.0.1:1", "x"])
def test_only_a_loopback_address_is_taken(text):
    with pytest.raises(ValueError, match=r"loopback|udpout:HOST:PORT"):
        Address.parse(text)
