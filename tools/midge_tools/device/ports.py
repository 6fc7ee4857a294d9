"""Finds a board's serial port by its USB identity. No port is opened to find it."""

import os
import time
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from serial.tools import list_ports

from midge_tools.device.connection import Connection, NoReplError
from midge_tools.errors import MidgeError

_VENDORS = {
    *(0x2E8A, 0x303A, 0xF055),  # Raspberry Pi, Espressif, MicroPython
    *(0x1209, 0x16D0, 0x1B4F, 0x1FFB, 0x2341, 0x239A),  # other makers in MicroPython's rp2 and esp32 board files
    *(0x0403, 0x10C4, 0x1A86),  # FTDI, Silicon Labs and WCH, whose serial bridges are on ESP32 boards
}
_DEBUG_PROBES = {(0x2E8A, 0x0004), (0x2E8A, 0x000C)}
_RESTART_SECONDS = 30.0
_POLL_SECONDS = 0.1

_Found = TypeVar("_Found")


def board_ports() -> dict[str, str]:
    """The ports that may be a board's, each with a line that describes it."""
    return {
        port.device: _describe(port)
        for port in sorted(list_ports.comports())
        if port.vid in _VENDORS and (port.vid, port.pid) not in _DEBUG_PROBES
    }


def find_port() -> str:
    """The port of the only board that is plugged in."""
    found = board_ports()
    if len(found) > 1:
        raise MidgeError("\n  ".join(["several boards are plugged in; choose one with --port:", *found.values()]))
    if found:
        return next(iter(found))
    message = (
        "no board found. Plug it in with a cable that carries data, or name its port with --port. "
        "A Pico has no port until it has MicroPython: hold BOOTSEL while plugging it in, and use --firmware FILE."
    )
    others = [_describe(port) for port in sorted(list_ports.comports()) if port.vid is not None]
    raise MidgeError("\n  ".join([f"{message}\nOther USB serial ports:", *others]) if others else message)


def is_present(port: str) -> bool:
    return port in board_ports() or os.path.exists(port)  # noqa: PTH110 (Path's raises for some Windows devices)


def wait_for_port(expected: str | None, others: Collection[str]) -> str:
    """The port on which newly written firmware answers. It may have a new name, but not one of `others`.

    That a port opens proves nothing: an ESP32-S3 keeps its bootloader's USB device until MicroPython replaces it.
    """
    cause = "the board's serial port did not appear"

    def answering() -> str | None:
        nonlocal cause
        match [expected] if expected and is_present(expected) else list(set(board_ports()) - set(others)):
            case [str(port)]:
                try:
                    Connection(port).close()
                    return port
                except NoReplError:  # over native USB, esptool cannot end a download mode that BOOT began
                    cause = f"MicroPython does not answer on {port}"
                except MidgeError as error:  # for a moment, a new port is root's alone, or is probed as a modem
                    cause = str(error)
        return None

    if port := wait_for(answering):
        return port
    raise MidgeError(
        f"the firmware was written, but {cause}.\n"
        "Unplug the board, plug it in again with no button held, and flash without --firmware"
    )


def wait_for(look: Callable[[], _Found]) -> _Found:
    """Its first true result, or its last if a board has had time enough to restart."""
    deadline = time.monotonic() + _RESTART_SECONDS
    while not (found := look()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return found


def _describe(port: Any) -> str:
    serial_number = port.serial_number and f"(serial number {port.serial_number})"
    details = (port.device, f"{port.vid:04x}:{port.pid:04x}", port.manufacturer, port.product, serial_number)
    return " ".join(filter(None, details))
