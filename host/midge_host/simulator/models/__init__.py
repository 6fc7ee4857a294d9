"""Models of parts, at the level of their registers and bytes. These names are for a model of your own part."""

from midge_host.simulator.models.registers import RegisterPart, counts, in_part_axes
from midge_host.simulator.models.serial import SerialModel, Wire, resting_channels

__all__ = ["RegisterPart", "SerialModel", "Wire", "counts", "in_part_axes", "resting_channels"]
