"""Turns each rotor's thrust into the pulse that gives it, by inverting its thrust curve."""

from math import sqrt

from midge.control.airframe import Motor
from midge.signals import GRAVITY
from midge.subset import value


@value
class InverseCurve:
    """About idle, the thrust is idle_thrust + slope · d + bend · d², for a pulse d µs longer."""

    off: float  # µs
    idle: float  # µs
    full: float  # µs
    idle_thrust: float  # N
    half_slope: float  # N/µs
    bend: float  # N/µs²

    def __init__(self, motor: Motor) -> None:
        self.off, self.full = float(motor.pulses[0]), float(motor.pulses[1])
        self.idle = motor.idle
        self.idle_thrust = motor.thrust_at(motor.idle)
        self.half_slope = 0.5 * motor.slope_at(motor.idle)
        self.bend = motor.thrust[0] * GRAVITY

    def pulse(self, thrust: float) -> float:
        """The root of the quadratic, in the form that also holds for a straight line."""
        more = max(thrust - self.idle_thrust, 0.0)
        root = sqrt(max(self.half_slope * self.half_slope + self.bend * more, 0.0))
        return min(self.idle + more / (self.half_slope + root), self.full)
