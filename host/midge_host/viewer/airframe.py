"""The airframe view: a craft let go at the pulses of its hover, with rotors that have been moved or weakened.

No controller runs, since it would change the pulses to hide the fault.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from midge.control.mixer import Mixer
from midge.control.pulses import InverseCurve
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY
from midge.subset import floats
from midge_host.flight.flight import WORLD_HARNESS
from midge_host.simulator.clock import RATE
from midge_host.simulator.library import SimulatorRuntime
from midge_host.simulator.setup import make_world
from midge_host.simulator.vehicle import Vehicle
from midge_host.simulator.vehicle_parts import CLOCKWISE
from midge_host.simulator.world import World
from midge_host.viewer.messages import Message
from midge_host.viewer.view import Answer, Seen, View, is_news, new_edition

_STEPS = 5  # in a period
_PERIODS = 100  # of one release
_HELD = 60  # periods for which its end is shown, before it repeats
_START = (0.0, 0.0, 100.0)  # m, far from the ground
_REACH = 1.6  # times the farthest rotor's distance, along each axis
_STRONGEST = 2.0
_TRACED = ("self.body.position", "self.body.attitude", "self.body.velocity")


class AirframeView(View):
    PERIOD = _STEPS / RATE
    PERIODS_IN_STEP = 4

    def __init__(self, vehicle: Vehicle) -> None:
        super().__init__(speed=0.25, is_running=True)
        self._runtime = SimulatorRuntime(WORLD_HARNESS)  # as for a flight, so it is compiled already
        self._vehicle, self._pulses = vehicle, floats(_trimmed_pulses(vehicle))
        self._designed = np.array([rotor.position for rotor in vehicle.rotors])
        self._reach = _REACH * float(np.abs(self._designed[:, :2]).max())
        self._reset()
        self.commands |= {"move": self._move, "scale": self._scale}

    def close(self) -> None:
        self._runtime.close()

    def _reset(self) -> None:
        self._positions, self._scales = self._designed.copy(), np.ones(len(self._designed))
        self._period = 1
        self._apply_changes()

    def _advance(self) -> None:
        self._period = self._period % (_PERIODS + _HELD) + 1
        if self._period == 1:
            self._world = self._released()
        if self._period <= _PERIODS:
            self._runtime.call(self._world.run, self._pulses, _STEPS)

    def _describe(self, seen: Seen) -> Answer:
        world, body = self._world, self._world.body
        frame: Answer = {
            "time": world.time,
            "position": body.position - Vector3(*_START),
            "attitude": body.attitude,
            "climb": body.velocity.z,
            "tilt": _tilts([body.attitude.components()])[0],
            "thrusts": [rotor.thrust for rotor in world.rotors],
            "speeds": [rotor.speed for rotor in world.rotors],
        }
        if is_news(seen, "airframe", self._edition):
            rotors = zip(self._vehicle.rotors, self._positions, self._scales, self._pulses, strict=True)
            frame["airframe"] = {
                "name": self._vehicle.name,
                "reach": self._reach,
                "centre": self._vehicle.centre_of_mass,
                "rotors": [
                    {"designed": one.position, "clockwise": one.spin == CLOCKWISE, "at": at, "scale": k, "pulse": pulse}
                    for one, at, k, pulse in rotors
                ],
                **self._course,
            }
        return frame

    def _move(self, message: Message) -> None:
        place = np.clip(message.numbers("place", 2, 1000.0), -self._reach, self._reach)
        self._positions[self._rotor(message), :2] = place
        self._apply_changes()

    def _scale(self, message: Message) -> None:
        chosen = slice(None) if message.flag("all") else self._rotor(message)
        self._scales[chosen] = message.number("scale", 0.0, _STRONGEST)
        self._apply_changes()

    def _rotor(self, message: Message) -> int:
        return int(message.number("rotor", 0, len(self._scales) - 1))

    def _apply_changes(self) -> None:
        """Fly a whole release for the charts, and another as far as the moment that is being shown."""
        every_period = {"steps": [_STEPS] * _PERIODS}
        traces = self._runtime.run(self._released().run, self._pulses, _STEPS, inputs=every_period, outputs=_TRACED)
        positions, attitudes, velocities = (traces[path] for path in _TRACED)
        self._course = {
            "times": np.arange(1, _PERIODS + 1) * self.PERIOD,
            "path": positions - _START,
            "climbs": velocities[:, 2],
            "tilts": _tilts(attitudes),
        }
        self._world, self._edition = self._released(), new_edition()
        self._runtime.call(self._world.run, self._pulses, min(self._period, _PERIODS) * _STEPS)

    def _released(self) -> World:
        world = make_world(self._vehicle, seed=0, position=_START, fitted=0)
        world.battery = None  # its sag would change the rotors' speeds
        for rotor, at, scale, pulse in zip(world.rotors, self._positions, self._scales, self._pulses, strict=True):
            rotor.position, rotor.strength, rotor.pulse = Vector3(*at.tolist()), float(scale), pulse
        return world


def _trimmed_pulses(vehicle: Vehicle) -> list[float]:
    """Those with which the firmware would hold the vehicle level."""
    motors = vehicle.airframe().motors
    mixer = Mixer([motor.rotor() for motor in motors])
    mixer.allocate(vehicle.mass * GRAVITY, ZERO)
    return [InverseCurve(motor).pulse(thrust) for motor, thrust in zip(motors, mixer.thrusts, strict=True)]


def _tilts(attitudes: ArrayLike) -> NDArray[np.float64]:
    """rad from upright, of rows of w, x, y, z."""
    w, x, y, z = np.asarray(attitudes, float).T
    return np.asarray(2.0 * np.arctan2(np.hypot(x, y), np.hypot(w, z)))
