"""Flights of a stack that has users' classes in it."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from midge_host import Flight, Vehicle, make_world
from midge_host.flight.simulated_board import calibrated, without_pauses
from midge_host.vehicle.stack import stack_from_board
from midge_tools.targets.boards import ClassName, Code, load_board

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples"


def board_with(folder=HERE, controller=None, estimator=None, modes=()):
    def parse(text):
        return text and ClassName.parse(text, folder)

    return replace(load_board("pico-outdoor"), code=Code(parse(controller), parse(estimator), tuple(map(parse, modes))))


def standing(board, on="native", parameters=(), **world):
    stack = calibrated(without_pauses(stack_from_board(board)), dict(parameters))
    flight = Flight(make_world(Vehicle.load(board.vehicle), **{"seed": 1, "fitted": board.fitted, **world}), stack, on)
    flight.advance(4.0)
    return flight


def hovering(board, on="native", parameters=(), **world):
    """At 3 m."""
    flight = standing(board, on, parameters, **world)
    assert flight.commander.take_off(3.0) and flight.commander.arm(), flight.events
    flight.advance(9.0)
    assert abs(flight.now.truth.position[2] - 3.0) < 1.0
    return flight


def texts(flight):
    return [event.text for event in flight.events]


def assert_lands_gently(flight, event, drift=2.0):
    start, place = flight.time, flight.now.truth.position.copy()
    assert flight.advance(20.0, lambda now: not now.armed)
    assert texts(flight)[-4:] == [event, "Failsafe: own code failed", "Landing", "Disarmed by a failsafe"]
    truth = flight.record.truth
    after = flight.record.t >= start
    assert truth.velocity[after, 2].min() > -1.6
    assert np.linalg.norm(truth.position[after, :2] - place[:2], axis=1).max() < drift
    assert truth.position[-1, 2] < 0.2
    flight.advance(3.0)
    assert not flight.commander.arm()
