"""The position estimator, with its uncertainty put where a runtime can trace it. Subset code."""

from midge.estimation.estimator import Estimator
from midge.estimation.health import GYROSCOPE_BIAS_ERROR
from midge.signals import Readings
from midge.subset import Floats, floats, tick


class Probe:
    estimator: Estimator
    variances: Floats  # of the position, the velocity and the attitude

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.variances = floats(GYROSCOPE_BIAS_ERROR)

    @tick
    def update(self, readings: Readings) -> None:
        self.estimator.update(readings)
        for i in range(len(self.variances)):
            self.variances[i] = self.estimator.filter.variance(i)
