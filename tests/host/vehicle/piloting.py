"""Puts a board file's vehicle on a SITL bench, and flies it by its transmitter."""

from functools import cache
from pathlib import Path

import numpy as np
from pymavlink.dialects.v20 import common as mav

from midge_host import Vehicle, make_world
from midge_host.formats.maps.room import DEMO_ROOM
from midge_host.simulator.models.fitting import sensor_flags
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.unix.bench import UnixBench
from midge_tools.targets.boards import load_board

ROLL, PITCH, THROTTLE, YAW, ARM, MODE, KILL = range(7)
LOW, MIDDLE, HIGH = 1000, 1500, 2000
CALIBRATED = {"CAL_DONE": 15}

MADE_UP = str(Path(__file__).parent / "own_parts" / "board.toml")  # with the user's own drivers and controller

board_named = cache(load_board)


def world_for(board, **setting):
    room = DEMO_ROOM if "front" in board.parts else None
    return make_world(Vehicle.load(), **{"seed": 1, "fitted": sensor_flags(board), "room": room, **setting})


def unix_bench(name, start_ticks_us=0, **parameters):
    board = board_named(name)
    return UnixBench(board, flashed_files(board, "x64", CALIBRATED | parameters), world_for(board), start_ticks_us)


def height(bench):
    return float(bench.craft.truth.position[2])


def tilt(bench):
    """Degrees."""
    return float(np.degrees(2 * np.arcsin(np.hypot(*bench.craft.truth.attitude[1:3]))))


def texts(data):
    """Those of the MAVLink in the bytes."""
    parser = mav.MAVLink(None)
    parser.robust_parsing = True
    return [one.text for one in parser.parse_buffer(bytes(data)) or [] if one.get_type() == "STATUSTEXT"]


def arm(bench, mode=LOW, patience=15.0):
    """The pilot tries the switch until the craft is ready."""
    bench.channels[MODE] = mode
    while bench.time < patience:
        bench.channels[ARM] = LOW
        bench.run(0.25)
        bench.channels[ARM] = HIGH
        if bench.run(0.15, lambda _: bench.craft.turning):
            return
    raise AssertionError(f"it did not arm: {texts(bench.console)[-3:]} {bytes(bench.console[-300:])}")


def lift_off(bench, to=1.0):
    """In position hold if the craft has one. Otherwise the throttle is left at about a hover's."""
    has_hold = "barometer" in bench.board.parts
    arm(bench, HIGH if has_hold else LOW)
    bench.channels[THROTTLE] = 1750 if has_hold else 1600
    assert bench.run(5.0, lambda _: height(bench) > to * 0.8)
    bench.channels[THROTTLE] = MIDDLE


def pins_are_low(bench):
    return all(pin.function == "output" and not pin.level for pin in bench.motor_pins)
