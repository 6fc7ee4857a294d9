"""Learns a flow camera's scale and its true delay in flight, by normalised least mean squares.

An error of scale gives innovations that go with the body's turning, and one of delay with its slope. The filter takes
slow errors into its state, and leaves innovations of the wrong sign, so only the quick part of the turning counts.
"""

from midge.numerics._scalar import within
from midge.subset import floats

_SMOOTHING = 0.35  # of each reading. It keeps out the gyroscope's vibration, which is in both signals
_SLOW = 0.12  # of each reading, in the part that does not count
_SCALE_STEP, _DELAY_STEP = 0.02, 0.01
_LEAST_FLOW, _FLOW = 0.08**2, 0.25**2  # (rad/s)² below which it learns nothing, and more slowly
_CHANGE = 0.05**2  # and the same for the change from one reading to the next
_WORST_SCALE = 0.3
_WORST_DELAY = 0.05  # s


class FlowCalibration:
    excess: float  # the share of a reading that is too much
    lateness: float  # s beyond the stated delay

    def __init__(self) -> None:
        self.excess = self.lateness = 0.0
        self._flows = floats(2)  # rad/s forward and left: the quick part, smoothed
        self._slow_flows = floats(2)
        self._innovations = floats(2)

    def learn(self, axis: int, turning: float, innovation: float, interval: float) -> None:
        """turning: the rad/s of flow that the gyroscope accounts for. innovation: in rad/s too."""
        last_flow, last_innovation = self._flows[axis], self._innovations[axis]
        quick = turning - self._slow_flows[axis]
        self._slow_flows[axis] += quick * _SLOW
        change = (quick - last_flow) * _SMOOTHING
        self._flows[axis] = flow = last_flow + change
        self._innovations[axis] = innovation = last_innovation + (innovation - last_innovation) * _SMOOTHING
        power = max(flow * flow, last_flow * last_flow)
        if power < _LEAST_FLOW:
            return
        self.excess = within(self.excess + _SCALE_STEP * innovation * flow / (_FLOW + power), _WORST_SCALE)
        lag = (innovation * last_flow - last_innovation * flow) * interval / (_CHANGE + change * change)
        self.lateness = within(self.lateness + _DELAY_STEP * lag, _WORST_DELAY)
