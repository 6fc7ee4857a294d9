"""The processors that midge builds for, one to a file."""

from midge_tools._chips._chip import Chip
from midge_tools._chips.rp2040 import RP2040
from midge_tools._chips.x64 import X64

__all__ = ["CHIPS", "Chip"]

CHIPS = {chip.name: chip for chip in (RP2040, X64)}
