"""Installs firmware on an RP2040 or RP2350, by copying a UF2 file to the drive that its bootloader shows."""

import os
import re
import string
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from midge_tools.device.connection import Connection, NoReplError
from midge_tools.device.identity import identify, require_chip
from midge_tools.device.ports import board_ports, find_port, is_present, wait_for, wait_for_port
from midge_tools.errors import MidgeError
from midge_tools.targets.chips import Chip
from midge_tools.targets.uf2 import read_uf2

_MOUNTS = Path("/proc/mounts")
_FAT_KINDS = ("vfat", "msdos", "fuseblk", "drvfs")
_INFO = "INFO_UF2.TXT"
_BOARD_IDS = {"RPI-RP2": "rp2040", "RP2350": "rp2350"}
_BYTES_AT_ONCE = 32 << 10
_BY_HAND = "Hold BOOTSEL while plugging the board in, mount its drive if that does not happen by itself, and try again"


class Uf2Firmware:
    """A file that has been checked against the chip."""

    def __init__(self, path: Path, chip: Chip) -> None:
        self._chip = chip
        self._content = read_uf2(path, chip).content

    def install(self, port: str | None, progress: Callable[[float], None]) -> str:
        """Gives the port on which the board then appears."""
        drives = _boot_drives()
        if not drives and not port and not board_ports():
            raise MidgeError(f"no board and no boot drive found. {_BY_HAND}")
        if not drives or (port and is_present(port)):
            port = port or find_port()
            drives = self._enter_bootloader(port, set(drives))
        if len(drives) > 1:
            raise MidgeError(f"several boot drives found ({', '.join(map(str, drives))}); unplug all but one board")
        ((drive, chip_name),) = drives.items()
        if chip_name != self._chip.name:
            raise MidgeError(
                f"{drive}: this is the boot drive of an {chip_name}, and the firmware is for an {self._chip.name}; "
                "give the --board and the --firmware for that chip"
            )
        others = set(board_ports())
        self._copy(drive, progress)
        if not wait_for(lambda: _chip_of(drive) is None):
            raise MidgeError(f"{drive}: the bootloader did not take the firmware. Download it again. {_BY_HAND}")
        return wait_for_port(port, others)

    def _enter_bootloader(self, port: str, others: set[Path]) -> dict[Path, str]:
        try:
            with Connection(port) as connection:
                identity = identify(connection)
                if identity.implementation != "micropython":
                    raise NoReplError
                require_chip(identity, self._chip)
                connection.start("import machine\nmachine.bootloader()")
        except NoReplError:
            raise MidgeError(f"{port}: no MicroPython answers here to start the bootloader. {_BY_HAND}") from None
        if drives := wait_for(lambda: {drive: chip for drive, chip in _boot_drives().items() if drive not in others}):
            return drives
        raise MidgeError(f"{port}: the board was sent to its bootloader, but no boot drive appeared. {_BY_HAND}")

    def _copy(self, drive: Path, progress: Callable[[float], None]) -> None:
        is_written = False
        try:
            with (drive / "firmware.uf2").open("wb") as file:
                for start in range(0, len(self._content), _BYTES_AT_ONCE):
                    is_written = start + _BYTES_AT_ONCE >= len(self._content)
                    file.write(self._content[start : start + _BYTES_AT_ONCE])
                    file.flush()
                    os.fsync(file.fileno())
                    progress(file.tell() / len(self._content))
        except OSError as error:
            if not is_written:  # otherwise the board has restarted on taking the last block
                raise MidgeError(f"{drive}: cannot write the firmware ({error.strerror}). {_BY_HAND}") from None


def _boot_drives() -> dict[Path, str]:
    """With the name of each one's chip."""
    return {folder: chip for folder in _mount_points() if (chip := _chip_of(folder))}


def _chip_of(folder: Path) -> str | None:
    with suppress(OSError):
        if found := re.search(r"^Board-ID: *(\S+)", (folder / _INFO).read_text("latin-1"), re.MULTILINE):
            return _BOARD_IDS.get(found[1])
    return None


def _mount_points() -> list[Path]:
    if sys.platform == "win32":
        return [Path(f"{letter}:/") for letter in string.ascii_uppercase[2:]]
    if not _MOUNTS.exists():
        return sorted(Path("/Volumes").glob("*"))
    mounts = (line.split(b" ") for line in _MOUNTS.read_bytes().splitlines())
    return [
        Path(os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda escape: bytes([int(escape[1], 8)]), folder)))
        for _, folder, kind, *_ in mounts
        if kind.decode() in _FAT_KINDS
    ]
