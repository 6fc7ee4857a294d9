"""Finds the firmware file that the emulated Pico boots."""

import os
from pathlib import Path

from midge_tools.errors import MidgeError
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.uf2 import read_uf2


def find_firmware(explicit: Path | None) -> Path:
    """The Pico firmware file given, else the one that $MIDGE_PICO_FIRMWARE names; checked either way."""
    chosen = explicit or os.environ.get("MIDGE_PICO_FIRMWARE")
    if not chosen:
        raise MidgeError(
            "the emulated Pico needs MicroPython's firmware: download the .uf2 from "
            "https://micropython.org/download/RPI_PICO/ and set MIDGE_PICO_FIRMWARE to its path"
        )
    path = Path(chosen).expanduser()
    read_firmware(path)
    return path


def read_firmware(path: Path) -> dict[int, bytes]:
    """The pages to write, by their offset in flash."""
    return read_uf2(path, CHIPS["rp2040"]).pages
