"""Users' classes fly, and when one fails the stock part lands the craft."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from firmware.own import unrelated
from firmware.own.own_flights import assert_lands_gently, board_with, hovering, standing, texts
from midge.autopilot import modes
from midge.signals import ATTITUDE, Sticks
from midge_host.flight.debrief import fly_and_debrief
from midge_host.flight.receiver import Receiver
from midge_host.flight.sortie import Sortie
from midge_host.simulator.vehicle import Vehicle
from midge_tools.targets.boards import load_board

UNRELATED = board_with(controller="unrelated.py:Wrapper", estimator="unrelated.py:Shifted")
TROUBLED = board_with(controller="troubled.py:Loops", estimator="troubled.py:Guesses", modes=["troubled.py:Eastward"])


def test_subclasses_that_change_nothing_give_the_stock_pulses():
    with hovering(TROUBLED) as own, hovering(board_with()) as stock:
        assert np.array_equal(own.record.pulses, stock.record.pulses)
        assert own.now.logged == pytest.approx(Vehicle.load("default").mass * 9.81)


@pytest.mark.parametrize(
    ("parameter", "fault", "event"),
    [
        ("LOOPS_FAULT", 1, "Loops.track_position raised"),
        ("LOOPS_FAULT", 2, "Loops.rates is not finite"),
        ("LOOPS_FAULT", 3, "Loops.thrust is not finite"),
        ("LOOPS_FAULT", 4, "Loops.track_rates raised"),
        ("LOOPS_FAULT", 5, "Loops.torque is not finite"),
        ("LOOPS_FAULT", 6, "Loops.attitude is not finite"),
        ("LOOPS_FAULT", 7, "Loops.torque is not finite"),
        ("GUESSES_FAULT", 1, "Guesses.sense raised"),
        ("GUESSES_FAULT", 2, "Guesses.state is not finite"),
        ("GUESSES_FAULT", 3, "Guesses.state is not finite"),
        ("GUESSES_FAULT", 4, "Guesses.state has no attitude"),
        ("GUESSES_FAULT", 5, "Guesses.work raised"),
        ("GUESSES_FAULT", 6, "Guesses's readings are not finite"),
        ("GUESSES_FAULT", 7, "Guesses.state has no attitude"),
    ],
)
def test_a_failed_controller_or_estimator_gives_way_and_the_craft_lands(parameter, fault, event):
    with hovering(TROUBLED, wind=(3.0, 0.0, 0.0)) as flight:
        flight.stack.parameters[parameter] = fault
        assert_lands_gently(flight, event)


@pytest.mark.parametrize(
    ("fault", "delay", "event"),
    [
        (1, 0.0, "Eastward.enter raised"),
        (2, 2.0, "Eastward's setpoint is not finite"),
        (3, 2.0, "Eastward.update raised"),
        (4, 2.0, "Eastward's setpoint is not finite"),
    ],
)
def test_a_failed_mode_ends_in_a_landing(fault, delay, event):
    with hovering(TROUBLED) as flight:
        assert flight.commander.set_mode(modes.FIRST_OWN)
        flight.advance(delay)
        flight.stack.parameters["EAST_FAULT"] = fault
        flight.stack.configuration.apply()
        assert_lands_gently(flight, event)


def test_the_reserve_keeps_up_when_a_subclass_spends_every_slice_on_its_own_work():
    with hovering(TROUBLED, parameters={"GUESSES_FAULT": 8}) as own, hovering(board_with()) as stock:
        assert np.array_equal(own.record.estimate.position, stock.record.estimate.position)


def test_a_failure_on_the_ground_refuses_arming():
    with standing(TROUBLED, parameters={"LOOPS_FAULT": 4}) as flight:
        assert not flight.commander.arm()
        assert texts(flight) == ["Loops.track_rates raised", "Not armed: own code failed"]


@pytest.mark.parametrize("on", ["native", "cpython"])
def test_midge_fly_says_where_the_code_raised(on):
    sortie = Sortie(board=TROUBLED, parameters={"LOOPS_FAULT": 4}, seconds=1.0)
    (notice,) = fly_and_debrief(sortie, on).summary["notices"]
    assert re.search(r"^Your code raised ZeroDivisionError.*troubled.py(:|, line )36\b", notice)


def test_the_interpreter_too_gives_way():
    with standing(TROUBLED, "cpython", {"GUESSES_FAULT": 3, "LOOPS_FAULT": 1}) as flight:
        assert sorted(texts(flight)) == ["Guesses.state is not finite", "Loops.track_position raised"]
        assert np.isfinite(flight.record.estimate.velocity).all()


def test_a_mode_on_the_switch_takes_off_flies_and_then_hovers():
    with standing(TROUBLED, parameters={"RC_MODE_LOW": modes.POSITION_HOLD, "RC_MODE_HIGH": 10}) as flight:
        receiver = flight.attached(Receiver)
        receiver.set(arm=True)
        flight.advance(0.5)
        receiver.set(mode=2)
        assert flight.advance(15.0, lambda now: now.mode == modes.GO_TO)
        flight.advance(4.0)
        assert flight.now.estimate.position - flight.autopilot.home.components() == pytest.approx([4, 0, 1.5], abs=0.5)
        assert not flight.stack.status.failsafe


def test_a_switch_that_names_a_mode_which_is_not_there_changes_nothing():
    with hovering(TROUBLED, parameters={"RC_MODE_HIGH": 11}) as flight:
        flight.attached(Receiver).set(mode=2)
        flight.advance(1.0)
        assert (texts(flight)[-1], flight.now.mode) == ("That mode cannot be flown now", modes.TAKE_OFF)


def test_the_craft_stays_put_when_an_estimator_with_another_origin_gives_way():
    with hovering(UNRELATED) as flight:
        error = flight.now.estimate.position - flight.now.truth.position
        assert error == pytest.approx(unrelated.SHIFT.components(), abs=2.0)
        flight.stack.parameters["SHIFTED_FAULT"] = 1
        assert_lands_gently(flight, "Shifted.state is not finite", drift=1.0)


@pytest.mark.parametrize("mode", [modes.ACRO, modes.STABILIZE])
def test_a_brisk_turn_is_no_runaway_for_a_controller_that_sets_no_rates(mode):
    with standing(UNRELATED, parameters={"RC_MODE_HIGH": mode}) as flight:
        assert flight.commander.take_off(2.0) and flight.commander.arm()
        flight.advance(6.0)
        for roll in (0.0, 0.7, -0.7, -0.7, 0.7):
            flight.attached(Receiver).set(mode=2, sticks=Sticks(roll, 0.0, 0.0, 0.5))
            flight.advance(0.25)
        assert np.abs(flight.record.truth.angular_velocity[:, 0]).max() > 2.0
        assert flight.now.mode == mode and flight.now.armed and not flight.stack.status.failsafe, flight.events


def test_a_mode_that_needs_no_altitude_does_not_take_off_without_one(tmp_path):
    (tmp_path / "spin.py").write_text(
        "class Spin:\n needs = 1\n def enter(self, state, setpoint): pass\n"
        " def update(self, state, sticks, setpoint, dt): return True\n"
    )
    board = replace(load_board("pico-minimal"), code=board_with(tmp_path, modes=["spin.py:Spin"]).code)
    with standing(board, "cpython") as flight:
        assert flight.autopilot.state.known == ATTITUDE
        assert not flight.commander.set_mode(modes.FIRST_OWN)
        flight.autopilot.guidance.ground.landed = False
        assert flight.commander.set_mode(modes.FIRST_OWN)


def test_an_attitude_filter_gives_the_tilt_but_not_the_heading():
    with hovering(board_with(estimator="unrelated.py:Rolled")) as flight, standing(board_with()) as stock:
        usual, own = (
            Rotation.from_quat(one.record.estimate.attitude[150:200], scalar_first=True) for one in (stock, flight)
        )
        assert (usual.inv() * own).as_rotvec().mean(axis=0) == pytest.approx([unrelated.ROLL, 0.0, 0.0], abs=0.005)
        flight.stack.parameters["ROLLED_FAULT"] = 1
        assert_lands_gently(flight, "Rolled.attitude is no rotation")
