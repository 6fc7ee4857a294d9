"""The receiver and the telemetry that make a stock flight controller of an Autopilot in a stick mode.

It shares no code with the companion, and knows it only by its four pulses.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from midge.autopilot import modes
from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Quaternion
from midge.signals import POSITION, Sticks
from midge_host.flight.records import Record

FRAME = 0.02  # s between two sets of pulses
STICK_MODES = {"tilt": modes.ALTITUDE_HOLD, "velocity": modes.POSITION_HOLD}

_LOW_THROTTLE = 0.05
_FULL_YAW = 0.9


@dataclass(frozen=True)
class Telemetry:
    attitude: tuple[float, ...]  # w, x, y, z
    velocity: tuple[float, ...]  # m/s
    height: float  # m


@dataclass(frozen=True)
class Model:
    """What sets one make of controller apart from another."""

    sticks: str = "tilt"
    reversed: tuple[bool, ...] = (False,) * 4  # roll, pitch, yaw, throttle
    gesture_time: float = 2.0  # s
    report_frames: int = 1  # between two reports
    delay_frames: int = 1  # from an estimate to its report's arrival
    has_height: bool = True
    has_tilt: bool = True  # else it reports a heading alone
    fault: Callable[[float, Telemetry], Telemetry | None] | None = None  # given the time, spoils or drops a report


class StockController:
    """It obeys the disarming gesture even in the air, and never disarms by itself."""

    def __init__(self, model: Model, fetch: Callable[[], Autopilot]) -> None:
        self._model, self._fetch = model, fetch
        self._gesture = self._held_frames = self._frames = 0
        self._in_transit: deque[Telemetry | None] = deque([None] * model.delay_frames)

    def receive(self, pulses: Sequence[float]) -> Sticks:
        """Take one frame of pulses, to the nearest µs."""
        roll, pitch, yaw, throttle = (
            (round(pulse) - 1500) / (-500 if is_reversed else 500)
            for pulse, is_reversed in zip(pulses, self._model.reversed, strict=True)
        )
        sticks = Sticks(roll, pitch, yaw, 0.5 * (throttle + 1.0))
        self._watch_for_gestures(sticks)
        return sticks

    def report(self, time: float, now: Record) -> Telemetry | None:
        """What arrives in this frame, if anything."""
        model = self._model
        self._frames += 1
        self._in_transit.append(None if self._frames % model.report_frames else self._telemetry(now))
        arrived = self._in_transit.popleft()
        return model.fault(time, arrived) if arrived and model.fault else arrived

    def _watch_for_gestures(self, sticks: Sticks) -> None:
        is_gesture = sticks.throttle < _LOW_THROTTLE and abs(sticks.yaw) > _FULL_YAW
        gesture = round(sticks.yaw) if is_gesture else 0
        self._gesture, self._held_frames = gesture, self._held_frames + 1 if gesture == self._gesture else 1
        if self._held_frames * FRAME >= self._model.gesture_time > (self._held_frames - 1) * FRAME and gesture:
            autopilot = self._fetch()
            if gesture < 0:
                autopilot.disarm()
            elif autopilot.set_mode(STICK_MODES[self._model.sticks]):
                autopilot.arm()

    def _telemetry(self, now: Record) -> Telemetry:
        """Its own estimate, in whole cm and cm/s."""
        estimate = now.estimate
        velocity = [round(part, 2) if now.known & POSITION else math.nan for part in estimate.velocity.tolist()]
        height = round(float(now.height), 2) if self._model.has_height else math.nan
        telemetry = Telemetry(tuple(estimate.attitude.tolist()), tuple(velocity), height)
        if self._model.has_tilt:
            return telemetry
        heading = Quaternion(*telemetry.attitude).euler()[2]
        return replace(telemetry, attitude=Quaternion.from_euler(0.0, 0.0, heading).components())
