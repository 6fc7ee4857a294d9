from midge_host.simulator.conditions import Fault

__all__ = ["Fault"]
