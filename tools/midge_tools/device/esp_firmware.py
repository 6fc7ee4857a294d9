"""Installs firmware on an ESP32 through esptool. Only the firmware's own sectors are erased, so files are kept."""

import io
import re
import struct
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from midge_tools.device.connection import check_port
from midge_tools.device.ports import board_ports, find_port, wait_for_port
from midge_tools.errors import MidgeError
from midge_tools.targets.chips import Chip

_LARGEST_FILE = 16 << 20  # bytes
_IMAGE_MAGIC = b"\xe9"
_CHIP_ID = slice(12, 14)  # in an image's header
_TABLE_ADDRESS, _TABLE_BYTES = 0x8000, 0xC00
_PARTITION = struct.Struct("<2sBxI24x")  # magic, type, address
_PARTITION_MAGIC, _APPLICATION = b"\xaa\x50", 0
_BAUD_RATES = (460_800, 115_200)  # some bridges and cables fail at the first
_LONGEST_SECONDS = 600.0


class EspFirmware:
    """A file that has been checked against the chip: a bootloader, a partition table and a whole application."""

    def __init__(self, path: Path, chip: Chip) -> None:
        firmware = chip.firmware
        assert firmware and firmware.flash_offset is not None
        self._path, self._chip, self._offset = path.absolute(), chip, firmware.flash_offset
        try:
            with path.open("rb") as file:
                fault = self._fault(file.read(_LARGEST_FILE + 1))
        except OSError as error:
            fault = f"cannot read the firmware ({error.strerror})"
        if fault:
            raise MidgeError(f"{path}: {fault}; download the .bin from {firmware.download}")

    def install(self, port: str | None, progress: Callable[[float], None]) -> str:
        """Gives the port on which the board then appears."""
        port = port or find_port()
        check_port(port)
        others = set(board_ports()) - {port}
        for baud_rate in _BAUD_RATES:
            status, output = self._esptool(port, baud_rate, progress)
            if status == 0:
                return wait_for_port(port, others)
            if "Changing baud rate" not in output:
                break
        reasons = re.findall(r"error occurred: *(.*(?:\n.+)?)", output) or output.strip().splitlines() or ["no reason"]
        raise MidgeError(
            f"{port}: esptool could not install the firmware: {' '.join(reasons[-1].split())}\n"
            f"Check that the board is an {self._chip.name}. If so, hold BOOT while resetting it, and try again."
        )

    def _fault(self, content: bytes) -> str | None:
        from esptool import FatalError  # slow to import
        from esptool.bin_image import LoadFirmwareImage
        from esptool.targets import CHIP_DEFS

        if not content.startswith(_IMAGE_MAGIC) or len(content) > _LARGEST_FILE:
            return "not an ESP32 firmware file"
        chip_id = int.from_bytes(content[_CHIP_ID], "little")
        if chip_id != CHIP_DEFS[self._chip.name].IMAGE_CHIP_ID:
            names = (name for name, target in CHIP_DEFS.items() if getattr(target, "IMAGE_CHIP_ID", None) == chip_id)
            return f"firmware for {next((f'the {name}' for name in names), 'another chip')}, not the {self._chip.name}"
        table = content[_TABLE_ADDRESS - self._offset :][:_TABLE_BYTES].ljust(_TABLE_BYTES)
        applications = [
            address
            for magic, kind, address in _PARTITION.iter_unpack(table)
            if (magic, kind) == (_PARTITION_MAGIC, _APPLICATION)
        ]
        if not table.startswith(_PARTITION_MAGIC) or not applications:
            return "it has no partition table, so it is only part of a firmware, as an .app-bin file is"
        for start in (0, min(applications) - self._offset):
            try:
                with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                    image = LoadFirmwareImage(self._chip.name, content[start:])
            except (FatalError, struct.error, TypeError):
                return "truncated or damaged"
            if image.checksum != image.calculate_checksum():
                return "damaged: its checksum is wrong"
        # esptool and MicroPython's build may rewrite the bootloader's header, so only this hash is sure to hold.
        return "truncated or damaged" if image.append_digest and image.stored_digest != image.calc_digest else None

    def _esptool(self, port: str, baud_rate: int, progress: Callable[[float], None]) -> tuple[int, str]:
        """Its exit status and its output."""
        options = [f"--chip={self._chip.name}", f"--port={port}", f"--baud={baud_rate}"]
        output = ""
        with subprocess.Popen(
            [sys.executable, "-P", "-u", "-m", "esptool", *options, "write-flash", hex(self._offset), self._path],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            assert process.stdout
            watchdog = threading.Timer(_LONGEST_SECONDS, process.kill)
            watchdog.start()
            try:
                for line in process.stdout:
                    output += line
                    if done := re.search(r"([\d.]+)%", line):
                        progress(float(done[1]) / 100)
                return process.wait(), re.sub(r"\x1b\[[\d;]*\w", "", output)
            finally:
                watchdog.cancel()
                process.kill()
