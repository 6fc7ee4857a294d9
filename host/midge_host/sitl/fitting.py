"""Makes the model of each part that a board file names, and wires it as the file says."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from midge.signals import CHANNELS
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.kinds import ROLES
from midge_tools.targets.boards.parts import Part, read_axes


def sensor_flags(board: Board) -> int:
    """What the simulator must measure, as flags of `Readings.fresh`."""
    return board.fitted & ~CHANNELS


def with_part_turned(board: Board, role: str, forward: str, up: str) -> Board:
    """The board as it was really put together. A stand takes this, and the files that were built for `board`."""
    return replace(board, parts=board.parts | {role: replace(board.parts[role], axes=read_axes(role, forward, up))})


def with_motors_swapped(board: Board, one: int, other: int) -> Board:
    """The same, for two rotors that have each other's pin."""
    pins = list(board.pins["motors"])
    pins[one], pins[other] = pins[other], pins[one]
    return replace(board, pins=board.pins | {"motors": tuple(pins)})


def fit_parts(board: Board, wiring: Wiring) -> dict[str, Any]:
    """The models, by their role."""
    models = {}
    for role, part in board.parts.items():
        if role != "motors" and part.descriptor.model:
            models[role] = _model(role, part)
            _attach(models[role], part, board, wiring)
    return models


def _model(role: str, part: Part) -> Any:
    """Like a driver, a model is given the arguments that it names."""
    module, _, name = str(part.descriptor.model).rpartition(".")
    make = getattr(importlib.import_module(f"midge_host.sitl.parts.{module}"), name)
    offered = {"axes": part.axes, "flag": ROLES[role], "offset": 0.0, **part.settings}
    offered |= {"address": part.address} if part.address else {}
    return make(**{name: offered[name] for name in inspect.signature(make).parameters if name in offered})


def _attach(model: Any, part: Part, board: Board, wiring: Wiring) -> None:
    if part.bus == "i2c":
        wiring.attach_i2c(model, board.pins["i2c_sda"][0], board.pins["i2c_scl"][0])
    attachers: dict[str, Callable[[Any, int], None]] = {
        "select": wiring.attach_spi,
        "rx": wiring.attach_uart,
        "pin": wiring.attach_analogue,
        "shutdown": wiring.attach_listener,
        "trigger": wiring.attach_listener,
        "echo": wiring.attach_driver,
    }
    for use, pin in part.pins.items():
        if use != "tx":
            attachers[use](model, pin)
