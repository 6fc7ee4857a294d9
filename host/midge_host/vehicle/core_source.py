"""Writes the module that makes a vehicle's flight stack."""

from textwrap import indent

from midge.control.airframe import Airframe
from midge_tools.targets.boards import Board
from midge_tools.targets.boards.explorer import EXPLORING_PARTS

_CELLS = 128  # along a side of the map


class CoreWriter:
    def __init__(self, board: Board) -> None:
        self._board = board
        self._imports: set[str] = set()

    def core_source(self, airframe: Airframe) -> str:
        board, name = self._board, self._name
        fitted = board.fitted
        autopilot = f"{name('midge.autopilot.autopilot.Autopilot')}(frame, explorer={self._explorer()}, rate=rate)"
        link = f"{name('midge.link.mavlink.Link')}(supervisor)" if "link" in board.parts else None
        return self._module(
            "`make()` gives the flight stack, with the default parameters.",
            _function(
                "make()",
                f"frame, rate = {self._airframe(airframe)}, {board.rate}",
                f"autopilot, parameters = {autopilot}, {name('midge.parameters.parameters.Parameters')}(frame)",
                f"events, fitted = {name('midge.recording.events.Events')}(), {fitted or 0}",
                f"supervisor = {name('midge.safety.supervisor.Supervisor')}(autopilot, parameters, events, fitted)",
                f"return {name('midge._loop.core.Core')}(supervisor, rate, {link})",
            ),
        )

    def _module(self, purpose: str, *pieces: str) -> str:
        imports = "\n".join(sorted(self._imports))
        head = f'"""Made by midge from a board file. {purpose}"""\n\n{imports}'
        return "\n\n\n".join([head, *pieces]) + "\n"

    def _explorer(self) -> str:
        if not set(self._board.parts) >= EXPLORING_PARTS:
            return "None"
        chosen = self._board.explorer
        side, strategy = _CELLS * chosen.cell_size, self._name(f"midge.navigation.explorer.{chosen.strategy.upper()}")
        grid = f"{self._name('midge.navigation.grid.Grid')}({side}, {side}, {chosen.cell_size})"
        explorer = self._name("midge.navigation.explorer.Explorer")
        return f"{explorer}(strategy={strategy}, speed={chosen.speed}, grid={grid})"

    def _airframe(self, airframe: Airframe) -> str:
        vector, motor = self._name("midge.numerics.spatial.Vector3"), self._name("midge.control.airframe.Motor")
        motors = "".join(
            f"    {motor}({vector}{_numbers(*one.position.components())}, {int(one.spin)}, {_numbers(*one.pulses)}, "
            f"{float(one.lag)!r}, {_numbers(*one.thrust)}, {_numbers(*one.torque)}),\n"
            for one in airframe.motors
        )
        cell = airframe.battery
        battery = cell and self._name("midge.control.airframe.Battery") + _numbers(
            cell.full, cell.empty, cell.endurance
        )
        made, inertia = self._name("midge.control.airframe.Airframe"), _numbers(*airframe.inertia.components())
        return (
            f"{made}({float(airframe.mass)!r}, {vector}{inertia}, [\n{motors}], {battery}, {float(airframe.radius)!r})"
        )

    def _name(self, path: str) -> str:
        """Import it."""
        module, _, name = path.rpartition(".")
        self._imports.add(f"from {module} import {name}")
        return name


def _function(signature: str, *lines: str) -> str:
    return f"def {signature}:\n" + indent("\n".join(lines), "    ")


def _numbers(*numbers: float) -> str:
    return repr(tuple(map(float, numbers)))
