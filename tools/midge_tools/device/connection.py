"""MicroPython's raw REPL on a serial port. Every wait is bounded, and every failure is a MidgeError."""

import errno
import math
import re
import struct
import sys
import time
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import serial
from mpremote.transport import TransportError
from mpremote.transport_serial import SerialTransport

from midge_tools.errors import MidgeError

if sys.platform == "win32":
    _PORT_ERRORS = (OSError,)
else:
    import termios

    _PORT_ERRORS = (OSError, termios.error)  # pyserial lets the second through if a port vanishes as it is set up

_GREETING_SECONDS = 15.0  # an ESP32 that is reset by the opening of its port boots well within this
_INTERRUPT_SECONDS = 0.5  # between the first attempts to stop a program
_STALL_SECONDS = 20.0  # for a byte that is due at once
_ANSWER_SECONDS = 60.0
_POLL_SECONDS = 0.01  # at most; a quick answer is looked for sooner
_CHUNK_BYTES = 3072  # half a second at 115200 baud, and small enough for a fragmented heap

_RAW_REPL, _FRIENDLY_REPL, _INTERRUPT, _END = b"\x01", b"\x02", b"\x03", b"\x04"
_RAW_BANNER = b"raw REPL; CTRL-B to exit\r\n"
_SWITCHING = b"midge: switching"  # printed by on_board/switch.py, which is deaf to Ctrl-C but will end
_FRIENDLY_BANNER = b'Type "help()" for more information.\r\n>>> '

_BUSY = "busy: another program has it open. Close that (mpremote, Thonny, a serial monitor) and try again"


class BoardError(MidgeError):
    """Code raised an exception on the board. The connection is still good."""


class NoReplError(MidgeError):
    """The port opened, but no MicroPython prompt answered on it."""


class Connection:
    """Opening it stops whatever the board runs, and soft-resets it; closing it leaves the friendly REPL."""

    def __init__(self, port: str) -> None:
        self.port = port
        self._transport = _open(port)
        self._serial = self._transport.serial
        self._is_in_step = True  # false from a request to its answer, so for good if that never comes
        try:
            with self._exchange():
                self._serial.write_timeout = _STALL_SECONDS
            self.soft_reset()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def execute(self, code: str, timeout: float | None = _ANSWER_SECONDS) -> str:
        """Run the code, and give what it printed. With no timeout, only a lost port or a restart ends the wait."""
        with self._exchange():
            self._transport.exec_raw_no_follow(code)
            deadline = time.monotonic() + (math.inf if timeout is None else timeout)
            printed, traceback = self._answer(deadline), self._answer(deadline + _STALL_SECONDS)
        if traceback:
            *frames, reason = (line.strip() for line in traceback.strip().splitlines())
            raise BoardError(f"{self.port}: MicroPython raised {reason}" + "".join(f" ({at})" for at in frames[-1:]))
        return printed

    def start(self, code: str) -> None:
        """Run code that never answers, such as a jump to the bootloader. Only `close` may follow."""
        with self._exchange(), suppress(OSError):  # the port may vanish before the code is acknowledged
            self._transport.exec_raw_no_follow(code)
        self._is_in_step = False
        time.sleep(_INTERRUPT_SECONDS)  # or closing would interrupt it

    def put(self, data: bytes) -> None:
        """Make the bytes the global `data`."""
        code = f"from binascii import a2b_base64 as _decode\ndata = None\ndata = bytearray({len(data)})\n"
        for start in range(0, len(data) or 1, _CHUNK_BYTES):
            chunk = data[start : start + _CHUNK_BYTES]
            self.execute(f"{code}data[{start}:{start + len(chunk)}] = _decode({b64encode(chunk)!r})")
            code = ""

    def get(self, expression: str) -> bytes:
        """The bytes of a buffer. The global `data` is used to hold it."""
        code = f"from binascii import b2a_base64 as _encode\ndata = {expression}\n"
        code += "if not isinstance(data, (bytes, bytearray)): data = bytes(data)\n"
        content, size = b"", 1
        while len(content) < size:
            part = f"memoryview(data)[{len(content)}:{len(content) + _CHUNK_BYTES}]"
            answer = self.execute(f"{code}print('', len(data), '=' + _encode({part}).decode())")
            try:
                *_, length, text = answer.split()
                size, chunk = int(length), b64decode(text[1:], validate=True)
                if len(chunk) != min(_CHUNK_BYTES, size - len(content)):
                    raise ValueError
            except ValueError:
                raise self._lost("its answer was garbled") from None
            content, code = content + chunk, ""
        return content

    def soft_reset(self) -> None:
        """Start a fresh interpreter. boot.py runs, but main.py does not."""
        with self._exchange():
            deadline = time.monotonic() + _GREETING_SECONDS
            self._stop_program(deadline)
            self._serial.write(_END)
            if not self._read_until(b"soft reboot\r\n", _after(_STALL_SECONDS)).endswith(b"soft reboot\r\n"):
                raise self._lost("it did not finish a soft reset")
            if not self._read_until(_RAW_BANNER, _after(_GREETING_SECONDS / 3)).endswith(_RAW_BANNER):
                self._stop_program(_after(_GREETING_SECONDS))  # boot.py is still running
                self._skip_spare_banners()

    def close(self) -> None:
        with suppress(OSError):
            self._serial.write(b"\r" + _INTERRUPT + _FRIENDLY_REPL)
        with suppress(OSError):
            self._transport.close()  # drops RTS before DTR, which spares an ESP32 a reset
        with suppress(OSError):
            self._serial.close()
        self._is_in_step = False

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        if not self._is_in_step:
            raise self._lost("an earlier request was never answered")
        self._is_in_step = False
        try:
            yield
        except _PORT_ERRORS:
            raise self._lost("its port failed or vanished") from None
        except (TransportError, struct.error):
            raise self._lost("it stopped answering") from None
        self._is_in_step = True

    def _stop_program(self, deadline: float) -> None:
        """Reach the raw REPL, trying again for a board that is still booting or a program that is slow to stop."""
        heard, patience = b"", _INTERRUPT_SECONDS
        while not heard.endswith(_RAW_BANNER):
            if time.monotonic() > deadline:
                raise _no_repl(self.port, heard)
            with suppress(serial.SerialTimeoutException):  # a stuck board stops reading
                self._serial.write(b"\r" + _INTERRUPT + _INTERRUPT + _RAW_REPL)
            news = self._read_until(_RAW_BANNER, min(deadline, _after(patience)))
            if _SWITCHING in news:
                deadline = _after(_GREETING_SECONDS)
            heard = heard[-200:] + news
            patience *= 1.2  # so that a clean-up which takes a while gets to finish

    def _skip_spare_banners(self) -> None:
        """Each attempt to stop a program may yet be answered."""
        self._serial.write(b"print(6 * 7)" + _END)
        answer = b"OK42\r\n" + _END + _END
        if not self._read_until(answer, _after(_STALL_SECONDS)).endswith(answer):
            raise self._lost("it stopped answering")

    def _answer(self, deadline: float) -> str:
        heard = self._read_until((_END, _FRIENDLY_BANNER), deadline)
        if heard.endswith(_FRIENDLY_BANNER):
            raise self._lost("it restarted, as it does after a crash or when a watchdog expires")
        if not heard.endswith(_END):
            raise self._lost("it did not answer in time")
        return heard[:-1].decode(errors="replace").replace("\r\n", "\n")

    def _read_until(self, ending: bytes | tuple[bytes, ...], deadline: float) -> bytes:
        """mpremote's own blocks on a pseudo-terminal, and has no deadline for a board that keeps printing."""
        heard, start, waiting = bytearray(), time.monotonic(), 0
        while not heard.endswith(ending) and time.monotonic() < deadline:
            waiting = waiting or self._serial.in_waiting
            if not waiting:
                time.sleep(min(_POLL_SECONDS, (time.monotonic() - start) / 4))
            elif byte := self._serial.read(1):
                heard += byte
                waiting -= 1
            else:  # taken by a program that does not lock the port, such as cat or minicom
                raise MidgeError(f"{self.port}: {_BUSY}")
        return bytes(heard)

    def _lost(self, cause: str) -> MidgeError:
        return MidgeError(
            f"{self.port}: lost the board: {cause}. Check the cable, close other programs that use the port, "
            "and run the command again"
        )


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


def _open(port: str) -> Any:
    if "://" in port:  # pyserial would take it for a network address
        raise MidgeError(f"{port}: not a serial port; `mpremote devs` lists them")
    try:
        # mpremote reads a Windows name as a regular expression; pyserial puts this prefix back.
        return SerialTransport(port.removeprefix("\\\\.\\"), timeout=_STALL_SECONDS)
    except (TransportError, re.error, *_PORT_ERRORS):
        check_port(port)  # mpremote keeps the cause to itself
        raise MidgeError(f"{port}: could not be opened; try again") from None


def check_port(port: str) -> None:
    """Refuse a port that cannot be opened for our sole use, saying why."""
    try:
        serial.Serial(port, 115200, exclusive=True).close()
    except _PORT_ERRORS as error:
        number = getattr(error, "errno", None)  # Windows gives none, and denies access to a port that is in use
        if number in (errno.EBUSY, errno.EAGAIN) or "PermissionError" in str(error):
            cause = _BUSY
        elif number in (errno.EACCES, errno.EPERM):
            cause = f"permission denied. Run `sudo usermod -aG {_group(port)} $USER`, then log in again"
        elif number == errno.ENOENT or "FileNotFoundError" in str(error):
            cause = "no such port. Plug the board in; `mpremote devs` lists the ports"
        else:
            cause = "not a working serial port; `mpremote devs` lists them"
        raise MidgeError(f"{port}: {cause}") from None


def _group(port: str) -> str:
    with suppress(OSError, KeyError):
        if (group := Path(port).group()) != "root":
            return group
    return "dialout"


def _no_repl(port: str, heard: bytes) -> NoReplError:
    lines = heard[-200:].decode(errors="replace").strip().splitlines()
    sign = f"it last printed {lines[-1][-60:]!r}" if lines else "it printed nothing"
    return NoReplError(
        f"{port}: the board does not answer Ctrl-C with MicroPython's prompt ({sign}).\n"
        "If it is stuck in a loop, run the command again and reset the board meanwhile; a main.py that catches "
        "KeyboardInterrupt may need several tries.\n"
        "If a serial monitor has the port open, close it.\n"
        "If it has no MicroPython, install that with `midge flash --firmware FILE`."
    )
