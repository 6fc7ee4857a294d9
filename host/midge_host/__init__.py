"""Runs firmware from a computer. These names are the whole public interface: see docs/README.md."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["RUNTIMES", "Flight", "FlightComputer", "MidgeError", "Runtime", "Vehicle", "make_world"]

if TYPE_CHECKING:
    from midge_host.flight.computer import FlightComputer
    from midge_host.flight.flight import Flight
    from midge_host.runtimes.runtime import RUNTIMES, Runtime
    from midge_host.simulator.setup import make_world
    from midge_host.simulator.vehicle import Vehicle
    from midge_tools.errors import MidgeError
else:
    # Imported at first use: they take a second, and every `midge` command passes through this file.
    _HOMES = {
        "RUNTIMES": "midge_host.runtimes.runtime",
        "Flight": "midge_host.flight.flight",
        "FlightComputer": "midge_host.flight.computer",
        "MidgeError": "midge_tools.errors",
        "Runtime": "midge_host.runtimes.runtime",
        "Vehicle": "midge_host.simulator.vehicle",
        "make_world": "midge_host.simulator.setup",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES})
