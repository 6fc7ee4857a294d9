"""Carries the MAVLink link over USB, beside the REPL."""

import select
import sys

from machine import mem32
from micropython import kbd_intr
from utime import ticks_diff, ticks_us

from midge.drivers.driver import Port
from midge.drivers.usb_watch import SOF_RD
from midge.link.mavlink import Link
from midge.signals import Readings
from midge.subset import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CTRL_C = const(3)
_BLOCK = const(16)  # bytes in each write
_MOST_READS = const(8)  # bytes at a time
_MOST_UNREAD = const(8192)  # bytes, in MicroPython's buffers and the host's
_MOST_WORKED = const(25)  # after which the interrupt is let through regardless, so that Ctrl-C gets in

# On a Pico, in µs.
_WORK_TIME = const(280)  # to work the link, write a block, and end the tick
_READ_TIME = const(30)  # for each byte, which takes three calls
_PACKET_TIME = const(500)  # for MicroPython to take in a packet, and some to spare
_HASTE = const(3)  # of that, given up for each time that the link has been worked meanwhile

# A Cortex-M's registers that enable and disable interrupts.
_ENABLE, _DISABLE = 0xE000_E100, 0xE000_E180
_SURELY_THERE = const(2)  # times in a row that the host was, so that MicroPython has heard of its return


class UsbLink(Port):
    """Ctrl-C raises KeyboardInterrupt when the link says that it is one.

    The port says only whether it has room for one byte, and a write that does not fit waits 500 ms for the host.
    So every write is one block, which divides both its buffer and its packets: if a byte fits, then a block does.

    MicroPython takes in a packet whenever it comes, which would double a tick. So `usb_interrupt`, an RP2's
    number for it, is held back until a tick has room for that.

    Once the host has fallen silent, as when the cable is pulled, the port always says that it has room, and a write
    that does not fit may never return (MicroPython's issue 16713). So nothing is written unless its frames are coming.
    """

    _mask: int
    _worked: int  # times since the interrupt was let through
    _there: int  # times in a row that no frame had been missed by then
    _frame: int
    _input: "Any"
    _output: "Any"
    _readable: "Any"
    _writable: "Any"

    def __init__(self, link: Link, usb_interrupt: "int | None" = None) -> None:
        self._mask = 0 if usb_interrupt is None else 1 << usb_interrupt
        self._link, self._byte, self._worked, self._sent = link, bytearray(1), 0, 0
        self._there, self._frame, self._frame_at = 0 if self._mask else _SURELY_THERE, 0, ticks_us()
        self._input, self._output = sys.stdin.buffer, sys.stdout.buffer
        self._readable, self._writable = _poller(sys.stdin, select.POLLIN), _poller(sys.stdout, select.POLLOUT)

    def open(self) -> None:
        """Take Ctrl-C from the REPL. Not in the constructor, since the REPL takes it back for each statement."""
        kbd_intr(-1)

    def serve(self, readings: Readings, spare: int, is_due: bool) -> bool:
        has_room = spare > _PACKET_TIME - _HASTE * self._worked
        if self._mask and ((self._worked and has_room) or self._worked > _MOST_WORKED):
            self._take_interrupt()
            return False
        if not is_due:
            return False
        self._worked = self._worked + 1 & 0xFF
        link = self._link
        waiting = link.work(readings, self._read(min((spare - _WORK_TIME) // _READ_TIME, _MOST_READS)), self._sent)
        self._sent = 0
        if waiting < 0:
            raise KeyboardInterrupt
        if waiting >= _BLOCK and self._there == _SURELY_THERE and any(self._writable.ipoll(0)):
            self._output.write(link.outgoing, _BLOCK)
            self._sent = _BLOCK
        return True

    def pause(self) -> None:
        """Let the interrupt through, until the next `serve`."""
        if self._mask:
            mem32[_ENABLE], self._there = self._mask, 0

    def discard(self) -> None:
        """While its buffer is full, MicroPython would not see a Ctrl-C."""
        self.pause()
        for _ in range(_MOST_UNREAD):
            if any(self._readable.ipoll(0)):
                self._input.readinto(self._byte)

    def close(self) -> None:
        """Give Ctrl-C back to the REPL."""
        self.pause()
        kbd_intr(_CTRL_C)

    def _take_interrupt(self) -> None:
        """Only here can MicroPython learn that the host has gone, which the controller reports after 3 lost frames."""
        mem32[_ENABLE] = self._mask
        now = ticks_us()  # which gives the processor the few instructions that it may need to take the interrupt
        mem32[_DISABLE] = self._mask
        frame = mem32[SOF_RD]
        is_there = (frame - self._frame) & 0x7FF >= max(ticks_diff(now, self._frame_at) // 1000, 1)
        self._there = min(self._there + 1, _SURELY_THERE) if is_there else 0
        self._worked, self._frame, self._frame_at = 0, frame, now

    def _read(self, most: int) -> int:
        link, byte, count = self._link, self._byte, 0
        while count < min(most, link.room) and any(self._readable.ipoll(0)):
            self._input.readinto(byte)
            link.incoming[count] = byte[0]
            count += 1
            if byte[0] == _CTRL_C:  # what follows may be for the REPL
                break
        return count


def _poller(stream: "Any", event: int) -> "Any":
    poller: Any = select.poll()
    poller.register(stream, event)
    poller.ipoll(0)  # only the first call allocates
    return poller
