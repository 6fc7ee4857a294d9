"""A ground station in step with a simulated flight. pymavlink writes and reads every byte."""

import math

import numpy as np
from pymavlink.dialects.v20 import common as mav
from scipy.spatial.transform import Rotation

from midge_host.flight.mavlink.attachment import Mavlink
from midge_host.flight.mavlink.udp import Address
from midge_host.flight.sortie import Sortie

# The simulator's default place, and the WGS 84 metres in a degree there.
LATITUDE, LONGITUDE, ELEVATION = 47.4, 8.5, 400.0
NORTHWARD, EASTWARD = 111_179.0, 75_491.0

ABOVE_HOME, ABOVE_SEA = mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, mav.MAV_FRAME_GLOBAL
ACCEPTED, REJECTED, DENIED = mav.MAV_RESULT_ACCEPTED, mav.MAV_RESULT_TEMPORARILY_REJECTED, mav.MAV_RESULT_DENIED
ARM, SET_MODE, START = mav.MAV_CMD_COMPONENT_ARM_DISARM, mav.MAV_CMD_DO_SET_MODE, mav.MAV_CMD_MISSION_START
WAYPOINT, TAKE_OFF, LAND = mav.MAV_CMD_NAV_WAYPOINT, mav.MAV_CMD_NAV_TAKEOFF, mav.MAV_CMD_NAV_LAND


def degrees(east, north):
    return LATITUDE + north / NORTHWARD, LONGITUDE + east / EASTWARD


def on_earth(east, north):
    return tuple(round(angle * 1e7) for angle in degrees(east, north))


def item(command, east=0.0, north=0.0, height=0.0, first=0.0, frame=ABOVE_HOME, *, second=0.0, yaw=0.0, goes_on=1):
    """The fields of a MISSION_ITEM_INT after its number."""
    return frame, command, 0, goes_on, first, second, 0.0, yaw, *on_earth(east, north), height


def action(command, *numbers, frame=mav.MAV_FRAME_MISSION):
    """An item with no place."""
    return frame, command, 0, 1, *(*numbers, *[0] * 7)[:7]


def linked_flight(on="native", **sortie):
    """No socket is opened until the sortie is flown."""
    return Sortie(seconds=3600.0, mavlink=Address.parse("udpout:127.0.0.1:14550"), **sortie).flight(on)


def closest_approach(flight, place):
    return np.linalg.norm(flight.record.truth.position - place, axis=1).min()


class Station:
    """`loss` is the share of frames that are lost, each way."""

    def __init__(self, loss=0.0, on="native", wait=4.0, **sortie):
        self.flight = linked_flight(on, **sortie)
        self._line, self.may_lose_link = self.flight.attached(Mavlink), False
        self.mav = mav.MAVLink(self, 255, 190)
        self.heard, self.is_beating, self.bytes_heard, self._questioned = [], True, 0, 0
        self._loss, self._random = loss, np.random.default_rng(1)
        self.wait(wait)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.flight.close()
        assert self.may_lose_link or not self.flight.stack.status.failed, "the link raised an exception"

    def write(self, frame):
        if self._random.random() >= self._loss:
            self._line.write(frame)

    def wait(self, seconds, kind=None, such_that=lambda message: True):
        """Gives the first message of that kind, or None when the time is up. A bad frame raises an error."""
        for _ in range(round(seconds * 250)):
            if self.is_beating and round(self.flight.time * 250) % 250 == 0:
                self.mav.heartbeat_send(mav.MAV_TYPE_GCS, mav.MAV_AUTOPILOT_INVALID, 0, 0, 0)
            self.flight.fly_on(0.004)
            if (frame := b"".join(self._line.read())) and self._random.random() >= self._loss:
                self.bytes_heard += len(frame)
                (message,) = self.mav.parse_buffer(frame)
                self.heard.append(message)
                if message.get_type() == kind and such_that(message):
                    return message
        return None

    def ask(self, send, kind, such_that=lambda message: True):
        for _ in range(10):
            send()
            if answer := self.wait(0.3, kind, such_that):
                return answer
        raise AssertionError(f"no {kind} came")

    def command(self, command, *numbers):
        """Gives the result."""
        numbers = (*numbers, *[0.0] * 7)[:7]
        return self._result(command, lambda: self.mav.command_long_send(1, 1, command, 0, *numbers))

    def command_at(self, command, east, north, height, numbers=(-1, 0, 0, math.nan), frame=ABOVE_HOME):
        fields = (frame, command, 0, 0, *numbers, *on_earth(east, north), height)
        return self._result(command, lambda: self.mav.command_int_send(1, 1, *fields))

    def _result(self, command, send):
        return self.ask(send, "COMMAND_ACK", lambda answer: answer.command == command).result

    def set_parameter(self, name, value):
        """Gives the value that holds."""
        return self.ask(lambda: self.mav.param_set_send(1, 1, name.encode(), value, 9), "PARAM_VALUE").param_value

    def start(self, items):
        assert self.upload(items) == mav.MAV_MISSION_ACCEPTED
        assert self.command(ARM, 1) == self.command(START) == ACCEPTED

    def reach(self, number, seconds=40.0):
        assert self.wait(seconds, "MISSION_ITEM_REACHED", lambda one: one.seq == number), self.texts

    def is_told(self, text):
        """Since the last such question."""
        self.wait(1.1)
        texts, self._questioned = self.texts[self._questioned :], len(self.texts)
        return any(text in one for one in texts)

    def take_off(self, height):
        assert self.command(mav.MAV_CMD_DO_SET_MODE, 1, 4) == mav.MAV_RESULT_ACCEPTED
        assert self.command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1) == mav.MAV_RESULT_ACCEPTED
        assert self.command(mav.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, math.nan, 0, 0, height) == mav.MAV_RESULT_ACCEPTED
        self.wait(4.0 + height)

    def upload(self, items):
        """Gives the result."""
        seen = len(self.heard)
        for _ in range(20):
            if not any(message.get_type() == "MISSION_REQUEST_INT" for message in self.heard[seen:]):
                self.mav.mission_count_send(1, 1, len(items))
            for _ in range(250):
                before = len(self.heard)
                self.wait(0.004)
                for message in self.heard[before:]:
                    if message.get_type() == "MISSION_ACK":
                        return message.type
                    if message.get_type() == "MISSION_REQUEST_INT":
                        self.mav.mission_item_int_send(1, 1, message.seq, *items[message.seq])
            self.mav.mission_item_int_send(1, 1, len(items) - 1, *items[-1])
        raise AssertionError("the upload did not end")

    def download(self):
        count = self.ask(lambda: self.mav.mission_request_list_send(1, 1), "MISSION_COUNT").count
        names = ("autocontinue", "param1", "param2", "param3", "param4", "x", "y", "z")
        items = [self._item(number) for number in range(count)]
        return [(one.frame, one.command, 0, *[getattr(one, name) for name in names]) for one in items]

    def _item(self, number):
        return self.ask(
            lambda: self.mav.mission_request_int_send(1, 1, number), "MISSION_ITEM_INT", lambda one: one.seq == number
        )

    def wait_until_disarmed(self, seconds):
        assert self.wait(seconds, "HEARTBEAT", lambda beat: not beat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)

    @property
    def position(self):
        return self.flight.now.truth.position

    @property
    def velocity(self):
        return self.flight.now.truth.velocity

    @property
    def path(self):
        return self.flight.record.truth.position

    @property
    def bearing(self):
        """Of the nose, in degrees clockwise from north."""
        east, north, _ = Rotation.from_quat(self.flight.now.truth.attitude, scalar_first=True).apply([1.0, 0.0, 0.0])
        return math.degrees(math.atan2(east, north))

    @property
    def texts(self):
        return [message.text for message in self.heard if message.get_type() == "STATUSTEXT"]
