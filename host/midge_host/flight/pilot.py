"""A pilot who flies by eye, for a craft that cannot know its position."""

import numpy as np

from midge.numerics.spatial import Quaternion, Vector3
from midge.signals import Sticks
from midge_host.flight.operators import HEIGHT, Operator
from midge_host.flight.outcomes import outcome_of
from midge_host.flight.receiver import Receiver

_GLANCE = 0.04  # s between two moves of the sticks
_HOVER = 10.0  # s
_CLIMB, _DESCENT = 1.0, 0.5  # m/s

# Of a stick's travel, for each m/s of error.
_STEERING = 0.2
_THROTTLE = 0.15
_TRIMMING = 0.1  # a second


class Pilot(Operator):
    """Arms by the switch, climbs, hovers and lands, in the mode that the mode switch has when it is low."""

    def arm(self) -> bool:
        if not self._wait(lambda now: not now.refusals):
            return False
        self.flight.attached(Receiver).set(arm=True)
        return self._wait(lambda now: now.armed)

    def finish(self) -> str:
        flight, receiver, trim = self.flight, self.flight.attached(Receiver), 0.5
        start, descend_at = flight.now.truth.position, flight.time + HEIGHT / _CLIMB + _HOVER
        while self._time_left and (now := flight.now).armed and not now.truth.crashed:
            if now.truth.on_ground and (now.failsafe or flight.time > descend_at):
                break
            offset = start - now.truth.position
            climb = -_DESCENT if flight.time > descend_at else min(offset[2] + HEIGHT, _CLIMB)
            error = np.array([*(0.5 * offset[:2]), climb]) - now.truth.velocity
            heading = Quaternion.from_euler(0.0, 0.0, Quaternion(*now.truth.attitude.tolist()).euler()[2])
            ahead, left, _ = heading.conjugate().rotate(Vector3(*error.tolist())).components()
            trim += _TRIMMING * error[2] * _GLANCE
            roll, pitch = np.clip([-_STEERING * left, _STEERING * ahead], -0.5, 0.5).tolist()
            receiver.set(sticks=Sticks(roll, pitch, 0.0, float(np.clip(trim + _THROTTLE * error[2], 0.1, 0.9))))
            flight.advance(min(self._time_left, _GLANCE))
        receiver.set(sticks=Sticks(0.0, 0.0, 0.0, 0.0))
        self._wait(lambda now: now.landed or now.truth.crashed)
        receiver.set(arm=False)
        self._wait_until_down()
        return outcome_of(flight, "the time was up", "hovered by the pilot's sticks")
