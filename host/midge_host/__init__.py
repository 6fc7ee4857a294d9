"""Runs firmware from a computer. These names are the whole public interface: see docs/README.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "RUNTIMES", "Conditions", "Fault", "Flight", "FlightComputer", "Mavlink", "MidgeError", "Receiver", "Runtime",
    "SimulatorRuntime", "Vehicle", "load_board", "make_world", "stack_from_board",
]  # fmt: skip

if TYPE_CHECKING:
    from midge_host.flight.computer import FlightComputer
    from midge_host.flight.flight import Flight
    from midge_host.flight.mavlink.attachment import Mavlink
    from midge_host.flight.receiver import Receiver
    from midge_host.runtimes.runtime import RUNTIMES, Runtime
    from midge_host.simulator.conditions import Fault
    from midge_host.simulator.conditions_file import Conditions
    from midge_host.simulator.library import SimulatorRuntime
    from midge_host.simulator.setup import make_world
    from midge_host.simulator.vehicle import Vehicle
    from midge_host.vehicle.stack import stack_from_board
    from midge_tools.errors import MidgeError
    from midge_tools.targets.boards import load_board
else:
    # Imported at first use: they take a second, and every `midge` command passes through this file.
    _HOMES = {
        "RUNTIMES": "midge_host.runtimes.runtime",
        "Conditions": "midge_host.simulator.conditions_file",
        "Fault": "midge_host.simulator.conditions",
        "Flight": "midge_host.flight.flight",
        "FlightComputer": "midge_host.flight.computer",
        "Mavlink": "midge_host.flight.mavlink.attachment",
        "MidgeError": "midge_tools.errors",
        "Receiver": "midge_host.flight.receiver",
        "Runtime": "midge_host.runtimes.runtime",
        "SimulatorRuntime": "midge_host.simulator.library",
        "Vehicle": "midge_host.simulator.vehicle",
        "load_board": "midge_tools.targets.boards",
        "make_world": "midge_host.simulator.setup",
        "stack_from_board": "midge_host.vehicle.stack",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
