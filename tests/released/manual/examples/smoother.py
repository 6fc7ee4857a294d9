"""A module of your own, in the subset. Try `midge check examples/smoother.py`."""

from math import exp

from midge.subset import Floats, floats, tick


class Smoother:
    """Low-pass filters several channels with one time constant."""

    output: Floats
    _keep: float

    def __init__(self, channels: int, time_constant: float, period: float) -> None:
        if not time_constant > 0.0:
            raise ValueError("time_constant must be positive")
        self.output = floats(channels)
        self._keep = exp(-period / time_constant)

    @tick
    def step(self, sample: Floats) -> None:
        for i in range(len(self.output)):
            self.output[i] = sample[i] + self._keep * (self.output[i] - sample[i])
