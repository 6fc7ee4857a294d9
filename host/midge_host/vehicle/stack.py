"""A board file's flight stack, for the simulator and for a build."""

import sys
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import midge.stack
from midge.control.airframe import Airframe
from midge.mounts import Mounts
from midge.navigation.explorer import EXPLORE, WALL, Explorer
from midge.navigation.grid import Grid
from midge.stack import FlightStack, make_stack
from midge_host.runtimes.host_sources import HostSources
from midge_host.runtimes.modules import HostModules
from midge_host.simulator.vehicle import Vehicle
from midge_host.vehicle.own_code import OWN_MODULE, own_code_files
from midge_tools.cache import cached_source
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.explorer import EXPLORING_PARTS

CORE_MODULE = "midge_vehicle_core"
MAP_CELLS = 128  # along a side of the map

_STACK = Path(midge.stack.__file__)
_STRATEGIES = {"explore": EXPLORE, "wall": WALL}

_own_modules: WeakKeyDictionary[FlightStack, HostModules] = WeakKeyDictionary()


def stack_from_board(board: Board, airframe: Airframe | None = None, explorer: Explorer | None = None) -> FlightStack:
    """With the default parameters. An airframe or an explorer that is given takes the place of the board file's."""
    airframe = airframe or Vehicle.load(board.vehicle).airframe()
    if explorer is None and (chosen := _exploring(board)):
        explorer = Explorer(**chosen[0], grid=Grid(*chosen[1]))
    mounts = Mounts(**board.mounts)
    if not (files := own_code_files(board.code, airframe, board.rate)):
        return make_stack(airframe, explorer=explorer, mounts=mounts, **_fittings(board))
    modules = HostModules(HostSources(files))
    try:
        own = _generated(modules, files[-1].stem).CODE
        stack = make_stack(airframe, explorer=explorer, mounts=mounts, own=own, **_fittings(board))
    except ValueError as error:  # declarations that clash
        raise MidgeError(f"{', '.join(map(str, board.code.classes))}: {error}") from error
    _own_modules[stack] = modules
    return stack


def stack_modules(stack: FlightStack, *files: Path) -> HostModules:
    """The program that a runtime needs to fly the stack, with any more files, such as a harness."""
    if own := _own_modules.get(stack):
        return own.beside(HostSources([*files, _STACK, *(module.path for module in own.sources.given)]))
    return _stock_modules(*files)


@lru_cache(4)
def _stock_modules(*files: Path) -> HostModules:
    return HostModules(HostSources([*files, _STACK]))


def stack_files(board: Board, airframe: Airframe) -> list[Path]:
    """For a build: the user's files, and a module whose `make()` gives what `stack_from_board` does."""
    files = own_code_files(board.code, airframe, board.rate)
    if files:
        stack_from_board(board, airframe)  # which explains what cannot be made
    chosen = _exploring(board)
    mounts = ", ".join(
        f"{role}=Mount(Vector3{one.position.components()}, {one.delay})" for role, one in board.mounts.items()
    )
    source = f'''"""Made by midge from a board file. `make()` gives the flight stack, with the default parameters."""

from midge.control.airframe import Airframe, Battery, Motor
from midge.mounts import Mount, Mounts
from midge.navigation.explorer import Explorer
from midge.navigation.grid import Grid
from midge.numerics.spatial import Vector3
from midge.stack import make_stack
{f"from {files[-1].stem} import CODE" if files else "CODE = None"}


def make():
    airframe = {_literal(airframe)}
    explorer = {chosen and f"Explorer(**{chosen[0]}, grid=Grid{chosen[1]})"}
    mounts = Mounts({mounts})
    return make_stack(airframe, explorer=explorer, mounts=mounts, own=CODE, **{_fittings(board)})
'''
    return [*files, cached_source(CORE_MODULE, source)]


def built_stack(modules: HostModules) -> FlightStack:
    """That of a program that has `stack_files`."""
    stack: FlightStack = _generated(modules, CORE_MODULE).make()
    return stack


def _generated(modules: HostModules, name: str) -> ModuleType:
    """Imported afresh, since the same text may have named the classes of another folder's files."""
    for loaded in [one for one in sys.modules if one.startswith((OWN_MODULE, CORE_MODULE))]:
        del sys.modules[loaded]
    return modules.get(name)


def _fittings(board: Board) -> dict[str, Any]:
    return {"fitted": board.fitted, "rate": board.rate, "has_link": "link" in board.parts}


def _exploring(board: Board) -> tuple[dict[str, Any], tuple[float, float, float]] | None:
    """The arguments of the explorer, and of its map."""
    if not set(board.parts) >= EXPLORING_PARTS:
        return None
    chosen, side = board.explorer, MAP_CELLS * board.explorer.cell_size
    return {"strategy": _STRATEGIES[chosen.strategy], "speed": chosen.speed}, (side, side, chosen.cell_size)


def _literal(airframe: Airframe) -> str:
    def numbers(*given: float) -> tuple[float, ...]:
        return tuple(map(float, given))

    motors = ", ".join(
        f"Motor(Vector3{numbers(*one.position.components())}, {int(one.spin)}, {numbers(*one.pulses)}, "
        f"{float(one.lag)}, {numbers(*one.thrust)}, {numbers(*one.torque)}, {numbers(*one.speed)})"
        for one in airframe.motors
    )
    battery = (cell := airframe.battery) and f"Battery{numbers(cell.full, cell.empty, cell.endurance)}"
    inertia = f"Vector3{numbers(*airframe.inertia.components())}"
    return f"Airframe({float(airframe.mass)}, {inertia}, [{motors}], {battery}, {float(airframe.radius)})"
