from midge_host.simulator.library import SimulatorRuntime

__all__ = ["SimulatorRuntime"]
