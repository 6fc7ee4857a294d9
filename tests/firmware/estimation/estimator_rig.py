"""The estimator's three calls, on the autopilot's schedule, one in each tick so that each can be timed. Subset code."""

from midge.estimation.estimator import Estimator
from midge.signals import Readings
from midge.subset import tick

SENSE, ADVANCE, WORK = 0, 1, 2


@tick
def call(estimator: Estimator, readings: Readings, which: int, motors_off: bool) -> None:
    estimator.motors_off = motors_off
    if which == SENSE:
        estimator.sense(readings)
    elif which == ADVANCE:
        estimator.advance()
    else:
        estimator.work()
