"""The flags that say what `midge fly` and `midge view` fly."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from midge.declare import declared_in
from midge_host.cli import options
from midge_host.flight.sortie import Sortie
from midge_host.simulator.conditions_file import Conditions
from midge_host.simulator.vehicle import Vehicle
from midge_host.vehicle.setup import parameter_file
from midge_host.vehicle.setup.parameter_values import assignable, descriptions
from midge_host.vehicle.source import load_vehicle
from midge_host.vehicle.stack import MAP_CELLS
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board, ClassName, load_board

_Command = Callable[..., None]

_OPTIONS = (
    click.option(
        "--board",
        metavar="B",
        help="Fly that board file's vehicle, parts, code and loop rate.  [default: the simulator's own]",
    ),
    options.vehicle,
    click.option("--controller", metavar="FILE:Class", help="Your own controller, in the place of ours."),
    click.option("--estimator", metavar="FILE:Class", help="Your own estimator, or attitude filter."),
    click.option(
        "--param", multiple=True, metavar="NAME=VALUE|FILE", help="Set a parameter, or a file's. It may be repeated."
    ),
    click.option(
        "--conditions",
        default="calm",
        metavar="NAME|FILE",
        help="How the world differs from what the firmware is told, and its faults.",
    ),
)


def sortie_options(command: _Command) -> _Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def make_sortie(
    board: str | None,
    vehicle: str,
    controller: str | None,
    estimator: str | None,
    param: Iterable[str],
    conditions: str,
    **settings: Any,
) -> Sortie:
    """A flag that is given takes the place of what the board file says."""
    if board:
        settings |= _from_board(load_board(board), vehicle)
    else:
        settings["vehicle"] = Vehicle.load(vehicle)
    given = {"controller": controller, "estimator": estimator}
    settings |= {role: ClassName.parse(text) for role, text in given.items() if text is not None}
    sortie = Sortie(conditions=Conditions.load(conditions), **settings)
    return replace(sortie, parameters=_parameters(param, sortie)) if param else sortie


def _from_board(board: Board, vehicle: str) -> dict[str, Any]:
    if not board.parts:
        raise MidgeError(f"{board.name} names no parts, so it is no vehicle; try pico-outdoor or pico-indoor")
    board = replace(board, vehicle=vehicle) if options.was_given("vehicle") else board
    flags = click.get_current_context().params
    cell_size = flags["cell_size"] if options.was_given("cell_size") else board.explorer.cell_size
    stated = {"strategy": board.explorer.strategy, "cell_size": cell_size, "map_size": (MAP_CELLS * cell_size,) * 2}
    explorer = {name: value for name, value in stated.items() if not options.was_given(name)}
    return {"board": board, "vehicle": load_vehicle(board), **explorer}


def _parameters(given: Iterable[str], sortie: Sortie) -> dict[str, float | str]:
    """Of two values for one name, the later holds."""
    known, values = descriptions(declared_in(sortie.stack())[0]), dict[str, float]()
    for text in given:
        if "=" not in text or Path(text).is_file():
            values |= parameter_file.read(Path(text), known)
            continue
        try:
            values |= [parameter_file.parse_setting(text, known)]
        except ValueError as error:
            raise MidgeError(f"--param: {error}") from None
    return {name: assignable(name, value) for name, value in values.items()}
