"""The filter view: the free flyer holding a target, as it is measured, predicted, estimated and in truth."""

import numpy as np

from midge.control import pose_hold
from midge.estimation import free_flyer
from midge.numerics.spatial import IDENTITY, ZERO, Quaternion, Vector3
from midge_host.runtimes.runtime import Runtime
from midge_host.simulator.free_flyer import FlyerFlight, FlyerSetup
from midge_host.viewer.messages import Message
from midge_host.viewer.view import Answer, Seen, View

_REACH = np.array([2.0, 2.0, 1.0])  # m either side of the origin, within which the target stays
_LARGEST_CHANGE = 1000.0  # m or rad
_ERROR_MEMORY = 100  # steps
_WAYS = ("measured", "predicted", "estimated")


class FlyerView(View):
    PERIOD = FlyerSetup.period

    def __init__(self, seed: int, on: str) -> None:
        super().__init__(speed=1.0, is_running=True)
        self._seed = seed
        self._runtime = Runtime(on, free_flyer, pose_hold)
        self._reset()
        self.commands |= {"move": self._move, "turn": self._turn}

    def close(self) -> None:
        self._runtime.close()

    def _reset(self) -> None:
        self._flight = FlyerFlight(FlyerSetup(), self._seed, self._runtime.call)
        self._aim(ZERO, IDENTITY)
        self._squares, self._steps = np.zeros((len(_WAYS), 2)), 0  # mean squared errors: m² and rad²
        self._advance()

    def _advance(self) -> None:
        self._latest = frame = self._flight.step()
        self._steps += 1
        to_body = frame.true.attitude.conjugate()
        errors = [
            [(pose.position - frame.true.position).norm(), (to_body * pose.attitude).rotation_vector().norm()]
            for pose in (getattr(frame, way) for way in _WAYS)
        ]
        self._squares += (np.square(errors) - self._squares) / min(self._steps, _ERROR_MEMORY)

    def _describe(self, seen: Seen) -> Answer:
        frame = self._latest
        poses = {way: getattr(frame, way) for way in (*_WAYS, "true")}
        return {
            "time": frame.time,
            "reach": _REACH,
            "target": {"position": self._position, "attitude": self._attitude},
            "poses": {way: {"position": pose.position, "attitude": pose.attitude} for way, pose in poses.items()},
            "errors": dict(zip(_WAYS, np.sqrt(self._squares), strict=True)),
            "gain": frame.gain,
        }

    def _move(self, message: Message) -> None:
        place = np.add(self._position.components(), message.numbers("by", 3, _LARGEST_CHANGE))
        self._aim(Vector3(*np.clip(place, -_REACH, _REACH).tolist()), self._attitude)

    def _turn(self, message: Message) -> None:
        """By a rotation vector in world axes."""
        turn = Quaternion.from_rotation_vector(Vector3(*message.numbers("by", 3, _LARGEST_CHANGE)))
        self._aim(self._position, (turn * self._attitude).normalized())

    def _aim(self, position: Vector3, attitude: Quaternion) -> None:
        self._position, self._attitude = position, attitude
        self._runtime.call(self._flight.controller.hold, position, attitude)
