"""Reads a UF2 firmware file (github.com/microsoft/uf2), refusing any that a Pico could not boot."""

import os
import struct
from pathlib import Path

from midge_tools._emulator._memory_map import FLASH_ADDRESS, FLASH_SIZE
from midge_tools._errors import MidgeError

_DOWNLOAD = "download the .uf2 from https://micropython.org/download/RPI_PICO/"
_LARGEST_FILE = 2 * FLASH_SIZE  # a block of 512 bytes carries 256
_BLOCK = struct.Struct("<8sIIIIII476sI")
_MAGIC_START = b"UF2\nWQ]\x9e"
_MAGIC_END = 0x0AB1_6F30
_RP2040_FAMILY = 0xE48B_FF56


def find_firmware(explicit: Path | None) -> Path:
    """The Pico firmware file given, else the one that $MIDGE_PICO_FIRMWARE names; checked either way."""
    chosen = explicit or os.environ.get("MIDGE_PICO_FIRMWARE")
    if not chosen:
        raise MidgeError(
            f"the emulated Pico needs MicroPython's firmware: {_DOWNLOAD} and set MIDGE_PICO_FIRMWARE to its path"
        )
    path = Path(chosen).expanduser()
    read_firmware(path)
    return path


def read_firmware(path: Path) -> dict[int, bytes]:
    """The pages to write, by their offset in flash."""

    def refusal(cause: str) -> MidgeError:
        return MidgeError(f"{path}: {cause}; {_DOWNLOAD}")

    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise refusal(f"cannot read the firmware ({error.strerror})") from error
    if not content.startswith(_MAGIC_START):
        raise refusal("not a UF2 firmware file")
    if len(content) > _LARGEST_FILE:
        raise refusal("too large for an RP2040's flash")
    if len(content) % _BLOCK.size:
        raise refusal("truncated in the middle of a block")

    pages = {}
    present = len(content) // _BLOCK.size
    for number, (start, _, address, size, _, total, family, data, end) in enumerate(_BLOCK.iter_unpack(content)):
        if start != _MAGIC_START or end != _MAGIC_END or size > len(data):
            raise refusal(f"block {number} is damaged")
        if family != _RP2040_FAMILY:
            raise refusal(f"not firmware for the RP2040 (its UF2 family is {family:#010x})")
        if present < total:
            raise refusal(f"truncated: it has {present} of its {total} blocks")
        if not 0 <= address - FLASH_ADDRESS <= FLASH_SIZE - size:
            raise refusal(f"block {number} is for address {address:#x}, outside the flash")
        pages[address - FLASH_ADDRESS] = data[:size]
    if 0 not in pages:
        raise refusal("it has nothing at the start of the flash, so it cannot boot")
    return pages
