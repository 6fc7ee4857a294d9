"""The processors that midge builds for, one to a file."""

from midge_tools.targets.chips.chip import Chip, Limits, Pins
from midge_tools.targets.chips.esp32 import ESP32
from midge_tools.targets.chips.esp32c3 import ESP32C3
from midge_tools.targets.chips.esp32s3 import ESP32S3
from midge_tools.targets.chips.rp2040 import RP2040
from midge_tools.targets.chips.rp2350 import RP2350
from midge_tools.targets.chips.x64 import X64

__all__ = ["CHIPS", "Chip", "Limits", "Pins"]

CHIPS = {chip.name: chip for chip in (RP2040, RP2350, ESP32, ESP32S3, ESP32C3, X64)}
