"""Reads a UF2 firmware file (github.com/microsoft/uf2), refusing any that the chip could not boot."""

import struct
from dataclasses import dataclass
from pathlib import Path

from midge_tools.errors import MidgeError
from midge_tools.targets.chips import CHIPS, Chip

_FLASH_ADDRESS, _FLASH_SIZE = 0x1000_0000, 16 << 20  # of both RP2 chips
_LARGEST_FILE = 2 * _FLASH_SIZE  # a block of 512 bytes carries 256
_BLOCK = struct.Struct("<8sIIIIII476sI")
_MAGIC_START = b"UF2\nWQ]\x9e"
_MAGIC_END = 0x0AB1_6F30
_ABSOLUTE_FAMILY = 0xE48B_FF57  # files for the RP2350 open with one such block, which works round its erratum E10
_RISC_V_FAMILY = 0xE48B_FF5A


@dataclass(frozen=True)
class Uf2:
    content: bytes
    pages: dict[int, bytes]  # by their offset in flash


def read_uf2(path: Path, chip: Chip) -> Uf2:
    firmware = chip.firmware
    assert firmware

    def refusal(cause: str) -> MidgeError:
        return MidgeError(f"{path}: {cause}; download the .uf2 from {firmware.download}")

    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise refusal(f"cannot read the firmware ({error.strerror})") from error
    if not content.startswith(_MAGIC_START):
        raise refusal("not a UF2 firmware file")
    if len(content) > _LARGEST_FILE:
        raise refusal(f"too large for an {chip.name.upper()}'s flash")
    if len(content) % _BLOCK.size:
        raise refusal("truncated in the middle of a block")

    pages: dict[int, bytes] = {}
    present = expected = 0
    for number, (start, _, address, size, _, total, family, data, end) in enumerate(_BLOCK.iter_unpack(content)):
        if start != _MAGIC_START or end != _MAGIC_END or size > len(data):
            raise refusal(f"block {number} is damaged")
        if number == 0 and family == _ABSOLUTE_FAMILY:
            continue
        if family not in firmware.uf2_families:
            raise refusal(f"not firmware for the {chip.name.upper()} ({_describe(family)})")
        if not 0 <= address - _FLASH_ADDRESS <= _FLASH_SIZE - size:
            raise refusal(f"block {number} is for address {address:#x}, outside the flash")
        pages[address - _FLASH_ADDRESS] = data[:size]
        present, expected = present + 1, max(expected, total)
    if present < expected:
        raise refusal(f"truncated: it has {present} of its {expected} blocks")
    if 0 not in pages:
        raise refusal("it has nothing at the start of the flash, so it cannot boot")
    return Uf2(content, pages)


def _describe(family: int) -> str:
    if family == _RISC_V_FAMILY:
        return "it is for the RP2350's RISC-V cores, and midge builds for the Arm ones"
    for chip in CHIPS.values():
        if chip.firmware and family in chip.firmware.uf2_families:
            return f"it is for the {chip.name.upper()}"
    return f"its UF2 family is {family:#010x}"
