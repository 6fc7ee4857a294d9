"""A flight mode of your own: midge fly --mode examples/figure_eight.py:FigureEight"""

from math import cos, pi, sin

from midge.control.setpoint import Setpoint
from midge.declare import Logged, Parameter
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import ALTITUDE, POSITION, State, Sticks


class FigureEight:
    """Flies one level figure of eight, from rest to rest. It crosses where it began, and its long axis is east."""

    needs = ALTITUDE | POSITION

    def __init__(self) -> None:
        self.size = Parameter("EIGHT_SIZE", 3.0, 0.5, 20.0, "m", "From the middle of the figure to either end")
        self.duration = Parameter("EIGHT_TIME", 24.0, 10.0, 120.0, "s", "For one figure")
        self.phase = Logged("eight_phase", "rad")
        self.progress = 0.0  # from 0 to 1
        self.offset = ZERO  # m from the middle

    def enter(self, state: State, setpoint: Setpoint) -> None:
        self.progress, self.offset = 0.0, ZERO

    def update(self, state: State, sticks: Sticks, setpoint: Setpoint, dt: float) -> bool:
        self.progress += dt / self.duration.value
        turn, pace = 2.0 * pi * self.progress, 2.0 * pi / self.duration.value
        # The phase goes once round, with a rate that starts and ends at zero.
        phase, rate, quickening = turn - sin(turn), pace * (1.0 - cos(turn)), pace * pace * sin(turn)
        self.phase.value = phase

        size = self.size.value
        offset = Vector3(sin(phase), 0.5 * sin(2.0 * phase), 0.0) * size
        slope = Vector3(cos(phase), cos(2.0 * phase), 0.0) * size
        bend = Vector3(-sin(phase), -2.0 * sin(2.0 * phase), 0.0) * size

        # By steps from the last position, which midge moves with the estimate if that is ever reset.
        setpoint.position = setpoint.position + (offset - self.offset)
        setpoint.velocity = slope * rate
        setpoint.acceleration = bend * (rate * rate) + slope * quickening
        self.offset = offset
        return self.progress < 1.0
