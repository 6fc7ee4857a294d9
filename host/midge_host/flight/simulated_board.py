"""The board that is flown when none is named, and the parameters that suit simulated sensors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from midge.stack import FlightStack
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board, load_board

INDOOR_PARTS = ("barometer", "flow", "front", "left", "right", "sonar", "down", "up")
_OUTDOORS = ("barometer", "compass", "down")
AIDS = {"both": (*_OUTDOORS, "gps", "flow"), "gps": (*_OUTDOORS, "gps"), "flow": (*_OUTDOORS, "flow")}

_ALL_CALIBRATED = 15  # of CAL_DONE


def simulated_board(roles: Iterable[str]) -> Board:
    """A 1 kHz board with motors, an IMU and those other parts. It need not have pins enough for them."""
    board = _with_every_part()
    return replace(board, parts={role: board.parts[role] for role in ("motors", "imu", *roles)})


def calibrated(stack: FlightStack, parameters: Mapping[str, float | str]) -> FlightStack:
    """As if it had loaded those parameters from its store. Simulated sensors need no calibration."""
    try:
        for name, value in {"CAL_DONE": _ALL_CALIBRATED, **parameters}.items():
            stack.parameters[name] = value
    except (KeyError, ValueError) as error:
        raise MidgeError(error.args[0]) from None
    stack.parameters.unsaved = False
    return stack


def without_pauses(stack: FlightStack) -> FlightStack:
    """The simulator's own board has no ESCs to wait for at power-up, and no flash to save parameters in."""
    stack.clock.waking_time, stack.housekeeping.can_save_parameters = 0, False
    return stack


@cache
def _with_every_part() -> Board:
    indoor = load_board("pico-indoor")
    return replace(indoor, name="simulator", parts=load_board("pico-outdoor").parts | indoor.parts)
