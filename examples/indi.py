"""A rate loop of your own: midge fly --controller examples/indi.py:Indi

Incremental nonlinear dynamic inversion (INDI), after Smeur, Chu and de Croon, Journal of Guidance, Control, and
Dynamics 39(3), 2016. It measures the angular acceleration, and changes the torque by what the difference from the
wanted one calls for. So it needs no integral: an imbalance or a gust shows in the measurement, and is cancelled.
"""

from math import pi

from midge.control.airframe import Airframe
from midge.control.controller import Controller
from midge.control.setpoint import IDLE, Setpoint
from midge.control.tuning import Tuning
from midge.declare import LoggedVector, Parameter
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import State

LARGEST_TILTING = 150.0  # rad/s² of roll or pitch, so that the torque cannot wind up while the rotors are saturated


class LowPass:
    """Two first-order stages."""

    def __init__(self) -> None:
        self.halfway = self.output = ZERO

    def update(self, given: Vector3, share: float) -> Vector3:
        self.halfway = self.halfway + (given - self.halfway) * share
        self.output = self.output + (self.halfway - self.output) * share
        return self.output


class Indi(Controller):
    """The position and attitude loops are midge's. They leave the wanted rates in `self.rates`."""

    def __init__(self, airframe: Airframe, tuning: Tuning, period: float) -> None:
        super().__init__(airframe, tuning, period)
        self.gain = Parameter("INDI_GAIN", 0.8 * tuning.rate_gain, 1.0, 100.0, "1/s", "On the error of the rates")
        self.cutoff = Parameter("INDI_CUTOFF", 25.0, 5.0, 70.0, "Hz", "Of the angular acceleration's low-pass")
        self.acceleration = LoggedVector("angular_acceleration", "rad/s^2")
        self.inertia, self.tuning, self.period = airframe.inertia, tuning, period
        self.spin_up = min(period / max(motor.lag for motor in airframe.motors), 1.0)
        self.asked = self.delivered = ZERO  # rad/s²: the torque over the inertia, before and after the motors' lag
        self.rate_filter, self.torque_filter = LowPass(), LowPass()

    def track_rates(self, setpoint: Setpoint, state: State) -> None:
        # The torque passes the same filter as the rates, so that both are equally late.
        share = min(2.0 * pi * self.cutoff.value * self.period, 1.0)
        before = self.rate_filter.output
        self.acceleration.value = (self.rate_filter.update(state.angular_velocity, share) - before) * (
            1.0 / self.period
        )
        self.delivered = self.delivered + (self.asked - self.delivered) * self.spin_up
        disturbance = self.acceleration.value - self.torque_filter.update(self.delivered, share)

        error = self.rates - state.angular_velocity
        wanted = Vector3(error.x, error.y, 0.5 * error.z) * self.gain.value
        if not setpoint.on_ground:  # which would be taken for a disturbance, and fought
            wanted = wanted - disturbance
        self.asked = Vector3(
            clamp(wanted.x, LARGEST_TILTING),
            clamp(wanted.y, LARGEST_TILTING),
            clamp(wanted.z, 2.0 * self.tuning.max_yaw_acceleration),
        )
        if setpoint.lift == IDLE:
            self.asked = ZERO
        asked, inertia = self.asked, self.inertia
        self.torque = Vector3(asked.x * inertia.x, asked.y * inertia.y, asked.z * inertia.z)


def clamp(number: float, limit: float) -> float:
    return max(-limit, min(number, limit))
