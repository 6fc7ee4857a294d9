"""Carries the MAVLink link over a UART or over USB, without waiting or allocating.

The loop calls `serve` in each tick that has some µs to spare, and says 250 times a second that the link is due.
It is told whether the link was worked. `open` comes before the first call, and `close` after the last.
"""

import select
import sys

from machine import mem32
from micropython import kbd_intr

from midge.link.mavlink import Link
from midge.signals import Readings
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from machine import UART

_CTRL_C = const(3)
_USB_BLOCK = const(16)  # bytes in each write
_MOST_READS = const(8)  # bytes at a time
_MOST_UNREAD = const(8192)  # bytes, in MicroPython's buffers and the host's
_MOST_WORKED = const(25)  # after which the interrupt is let through regardless, so that Ctrl-C gets in

# On a Pico, in µs.
_WORK_TIME = const(330)  # to work the link, write a block, and end the tick
_READ_TIME = const(70)  # for each byte, which takes two calls
_PACKET_TIME = const(560)  # for MicroPython to take in a packet

# A Cortex-M's registers that enable and disable interrupts.
_ENABLE, _DISABLE = 0xE000_E100, 0xE000_E180


class UartLink:
    """A frame is written only once the last has left, so the output follows the baud rate."""

    BAUDRATE = 57_600

    def __init__(self, uart: "UART", link: Link) -> None:
        self._uart, self._link, self._incoming, self._outgoing = uart, link, link.incoming, link.outgoing
        self._sent = 0

    def serve(self, readings: Readings, spare: int, is_due: bool) -> bool:
        if not is_due:
            return False
        uart = self._uart
        count = uart.any()  # asked for more than has arrived, the RP2's readinto waits
        if count:
            room = self._link.room
            count = room and (uart.readinto(self._incoming, count if count < room else room) or 0)
        waiting = self._link.work(readings, count, self._sent)
        self._sent = (uart.write(self._outgoing, waiting) or 0) if waiting > 0 and uart.txdone() else 0  # type: ignore[call-arg]
        return True

    def pause(self) -> None:
        """A UART has no part in the REPL, and its interrupts are short, so none of these has anything to do."""

    open = discard = close = pause


class UsbLink:
    """Shares the REPL's port. Ctrl-C raises KeyboardInterrupt when the link says that it is one.

    The port says only whether it has room for one byte, and a write that does not fit waits 500 ms for the host.
    So every write is one block, which divides both its buffer and its packets: if a byte fits, then a block does.

    MicroPython takes in a packet whenever it comes, which would lengthen a tick by half. So `usb_interrupt`, an RP2's
    number for it, is held back until a tick has room for that.
    """

    def __init__(self, link: Link, usb_interrupt: "int | None" = None) -> None:
        self._mask = 0 if usb_interrupt is None else 1 << usb_interrupt
        self._worked = 0  # times since it was let through
        self._link, self._byte, self._incoming = link, bytearray(1), link.incoming
        self._block = memoryview(link.outgoing)[:_USB_BLOCK]
        self._input, self._output = sys.stdin.buffer, sys.stdout.buffer
        self._readable, self._writable = select.poll(), select.poll()
        for poller, stream, event in (
            (self._readable, sys.stdin, select.POLLIN),
            (self._writable, sys.stdout, select.POLLOUT),
        ):
            poller.register(stream, event)
            poller.ipoll(0)  # type: ignore[attr-defined]  # only the first call allocates
        self._interrupt = KeyboardInterrupt()
        self._sent = 0

    def open(self) -> None:
        """Take Ctrl-C from the REPL. Not in the constructor, since the REPL takes it back for each statement."""
        kbd_intr(-1)

    def serve(self, readings: Readings, spare: int, is_due: bool) -> bool:
        worked = self._worked
        if self._mask and ((worked and spare > _PACKET_TIME) or worked > _MOST_WORKED):
            mem32[_ENABLE] = self._mask
            mem32[_DISABLE] = self._mask
            self._worked = 0
            return False
        if not is_due:
            return False
        self._worked = worked + 1 & 0xFF
        most = min((spare - _WORK_TIME) // _READ_TIME, _MOST_READS)
        link, byte, count = self._link, self._byte, 0
        while count < most:
            for _ in self._readable.ipoll(0):  # type: ignore[attr-defined]
                break
            else:
                break
            if not (count or link.room):
                break
            self._input.readinto(byte)  # type: ignore[union-attr]
            self._incoming[count] = byte[0]
            count += 1
            if byte[0] == _CTRL_C:  # what follows may be for the REPL
                break
        waiting = link.work(readings, count, self._sent)
        self._sent = 0
        if waiting < 0:
            raise self._interrupt
        if waiting >= _USB_BLOCK:
            for _ in self._writable.ipoll(0):  # type: ignore[attr-defined]
                self._output.write(self._block)
                self._sent = _USB_BLOCK
        return True

    def pause(self) -> None:
        """Let the interrupt through, until the next `serve`."""
        if self._mask:
            mem32[_ENABLE] = self._mask

    def discard(self) -> None:
        """Drop what has gone unread. While its buffer is full, MicroPython would not see a Ctrl-C."""
        self.pause()
        for _ in range(_MOST_UNREAD):
            for _ in self._readable.ipoll(0):  # type: ignore[attr-defined]
                self._input.readinto(self._byte)  # type: ignore[union-attr]

    def close(self) -> None:
        """Give Ctrl-C back to the REPL."""
        self.pause()
        kbd_intr(_CTRL_C)
