from midge_host.simulator.conditions import Fault, Noise, Place

__all__ = ["Fault", "Noise", "Place"]
