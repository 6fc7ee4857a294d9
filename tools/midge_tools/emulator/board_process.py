"""The process behind an EmulatedPico: runs the chip, and joins its USB console to a pseudo-terminal.

Its arguments are the firmware file and the descriptor of the terminal's master side. Each line of its standard input
is `write ADDRESS BYTES` or `read ADDRESS SIZE`, in hexadecimal. It prints READY after booting, and READY and a line of
bytes for each request, or else why the board has stopped. It ends when its standard input closes, as that does if its
parent dies.
"""

import contextlib
import os
import select
import sys
import time
from pathlib import Path

from midge_tools.emulator.board import READY
from midge_tools.emulator.firmware import read_firmware
from midge_tools.emulator.machine import Machine
from midge_tools.emulator.memory_map import FLASH_ADDRESS, ram_span
from midge_tools.emulator.peripherals import UsbSerial, mend_uarts
from midge_tools.errors import MidgeError

_SLICE_NANOSECONDS = 1_000_000  # a sleeping core skips no further ahead than this before the terminal is served
_BOOT_NANOSECONDS = 1_000_000_000
_INPUT_BACKLOG = 4096  # bytes; beyond it the client's writes block
_OUTPUT_BACKLOG = 1 << 20  # bytes kept for a client that is not reading; beyond it the oldest are lost


class _Terminal:
    """The master side. As on a board, what is printed while no client has the port open is lost."""

    def __init__(self, descriptor: int) -> None:
        os.set_blocking(descriptor, False)
        self.descriptor = descriptor
        self.has_client = False
        self.output = bytearray()

    def read(self) -> bytes:
        data = b""
        try:
            data = os.read(self.descriptor, _INPUT_BACKLOG)
            self.has_client = bool(data)
        except BlockingIOError:
            self.has_client = True
        except OSError:  # Linux reports a closed port as an error, macOS as the end of the file
            self.has_client = False
        return data

    def flush(self) -> None:
        if not self.has_client:
            self.output.clear()
        if self.output:
            with contextlib.suppress(OSError):  # the port is full, or has just been closed
                del self.output[: os.write(self.descriptor, self.output)]
            del self.output[:-_OUTPUT_BACKLOG]


class _QuietLogger:
    """Stock firmware touches many registers that rp2040py does not model, to no ill effect."""

    def debug(self, component: str, message: str) -> None:
        pass

    def error(self, component: str, message: str) -> None:
        raise MidgeError(f"the emulated Pico's {component} failed: {message}")

    info = warning = debug


class _Board:
    def __init__(self, firmware: Path, terminal: _Terminal) -> None:
        self._terminal = terminal
        self._machine = Machine()
        self._chip = chip = self._machine.rp2040
        chip.logger = _QuietLogger()
        chip.on_break = self._on_break
        for offset, page in read_firmware(firmware).items():
            chip.flash[offset : offset + len(page)] = page
        mend_uarts(chip)
        self._serial = UsbSerial(chip, self._on_output)
        self._slice_alarm = chip.clock.create_alarm(self._on_slice_end)
        self._slice_alarm.schedule(_SLICE_NANOSECONDS)
        chip.core.pc = FLASH_ADDRESS

    def boot(self) -> None:
        while not self._serial.connected:
            if self._chip.clock.nanos > _BOOT_NANOSECONDS:
                raise MidgeError("the emulated Pico opened no USB console; is this MicroPython for the Pico?")
            self._machine.run()

    def answer(self, request: str) -> bytes:
        verb, address, argument = request.split(" ")
        if verb == "read":
            return bytes(self._chip.sram[ram_span(int(address, 16), int(argument, 16))])
        data = bytes.fromhex(argument)
        self._chip.sram[ram_span(int(address, 16), len(data))] = data
        return b""

    def serve(self, parent: int) -> None:
        """Run until the descriptor `parent` is readable, and no faster than real time unless there is input to take."""
        terminal, clock = self._terminal, self._chip.clock
        while True:
            due = time.monotonic() - clock.nanos / 1e9
            self._machine.run()
            due += clock.nanos / 1e9
            has_room = self._serial.backlog < _INPUT_BACKLOG
            received = terminal.read() if has_room else b""
            self._serial.send(received)
            terminal.flush()
            watched = [parent, terminal.descriptor] if terminal.has_client and has_room else [parent]
            pause = 0.0 if received else max(0.0, due - time.monotonic())
            if parent in select.select(watched, [], [], pause)[0]:
                return

    def _on_output(self, data: bytes | bytearray) -> None:
        self._terminal.output += data
        self._machine.stopped = True

    def _on_slice_end(self) -> None:
        self._slice_alarm.schedule(_SLICE_NANOSECONDS)
        self._machine.stopped = True

    def _on_break(self, code: int) -> None:
        self._terminal.flush()
        address = self._chip.core.pc - self._chip.core.break_rewind
        raise MidgeError(f"the emulated Pico's processor stopped at address {address:#x}")


def _main(firmware: str, descriptor: str) -> None:
    try:
        board = _Board(Path(firmware), _Terminal(int(descriptor)))
        board.boot()
        print(READY, flush=True)
        while True:
            board.serve(sys.stdin.fileno())
            request = sys.stdin.readline()
            if not request.endswith("\n"):
                return
            print(READY, board.answer(request).hex(), sep="\n", flush=True)
    except MidgeError as error:
        print(error, flush=True)
    except Exception as error:  # rp2040py's own, on a use of the chip that it does not model
        print(f"the emulator failed: {error!r}", flush=True)


if __name__ == "__main__":
    with contextlib.suppress(BrokenPipeError):
        _main(*sys.argv[1:])
