"""Learns a flow camera's scale and its true delay in flight, by normalised least mean squares.

An error of scale gives innovations that go with the predicted flow, and one of delay with the flow's slope.
"""

from midge.numerics._scalar import within
from midge.subset import floats

_SMOOTHING = 0.35  # of each reading. It keeps out the gyroscope's vibration, which is in both signals
_SCALE_STEP, _DELAY_STEP = 0.02, 0.01
_FLOW = 0.4**2  # (rad/s)² below which it learns more slowly
_CHANGE = 0.05**2  # and the same for the change from one reading to the next
_WORST_SCALE = 0.3
_WORST_DELAY = 0.05  # s


class FlowCalibration:
    excess: float  # the share of a reading that is too much
    lateness: float  # s beyond the stated delay

    def __init__(self) -> None:
        self.excess = self.lateness = 0.0
        self._flows = floats(2)  # rad/s forward and left, smoothed
        self._innovations = floats(2)

    def learn(self, axis: int, measured: float, innovation: float, interval: float) -> None:
        """Both are in rad/s, and the turning is still in `measured`."""
        last_flow, last_innovation = self._flows[axis], self._innovations[axis]
        change = (measured - innovation - last_flow) * _SMOOTHING
        self._flows[axis] = flow = last_flow + change
        self._innovations[axis] = innovation = last_innovation + (innovation - last_innovation) * _SMOOTHING
        self.excess = within(self.excess + _SCALE_STEP * innovation * flow / (_FLOW + flow * flow), _WORST_SCALE)
        lag = (innovation * last_flow - last_innovation * flow) * interval / (_CHANGE + change * change)
        self.lateness = within(self.lateness + _DELAY_STEP * lag, _WORST_DELAY)
