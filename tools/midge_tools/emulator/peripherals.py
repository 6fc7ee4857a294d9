"""Mends two of rp2040py 0.3.6's peripherals so that stock MicroPython behaves as it does on a board."""

from collections.abc import Callable
from typing import Any

from rp2040py.peripherals.uart import RPUART, UARTDR, UARTTXINTR
from rp2040py.usb.cdc import USBCDC

_CONTROL_ENDPOINT = 0


class _Uart(RPUART):
    """Raises its transmit interrupt once for each byte sent.

    The original raises it again as soon as it is cleared, so that `machine.UART()` never returns.
    """

    def check_interrupts(self) -> None:
        self.rp2040.set_interrupt(self.irq, bool(self._interrupt_status & self._interrupt_mask))

    def write_uint32(self, offset: int, value: int) -> None:
        super().write_uint32(offset, value)
        if offset == UARTDR:
            self._interrupt_status |= UARTTXINTR
            self.check_interrupts()


def mend_uarts(chip: Any) -> None:
    """Replace both of a chip's UARTs."""
    for address, old in chip.peripherals.items():
        if isinstance(old, RPUART):
            chip.peripherals[address] = chip.uart[chip.uart.index(old)] = _Uart(chip, old.name, old.irq, old.dreq)


class UsbSerial:
    """The computer's end of the USB console.

    Like a real host, it sends a packet only when it has data. rp2040py's own sends an empty one every 10 µs,
    and serving those interrupts triples the time that bytecode takes.
    """

    def __init__(self, chip: Any, on_output: Callable[[bytes | bytearray], None]) -> None:
        self.connected = False
        self._input = bytearray()
        self._request: tuple[int, int] | None = None  # the endpoint that awaits a packet, and its room in bytes
        self._usb = chip.usb_ctrl
        enumerator = USBCDC(self._usb)
        enumerator.on_serial_data = on_output
        enumerator.on_device_connected = self._on_connected
        self._forget_enumeration, self._usb.on_reset = self._usb.on_reset, self._on_reset
        self._usb.on_endpoint_read = self._on_request

    @property
    def backlog(self) -> int:
        """Bytes sent that the board has not yet taken."""
        return len(self._input)

    def send(self, data: bytes) -> None:
        """Queue bytes for the board."""
        self._input += data
        if self._input and self._request:
            (endpoint, room), self._request = self._request, None
            self._usb.endpoint_read_done(endpoint, self._input[:room])
            del self._input[:room]

    def _on_request(self, endpoint: int, room: int) -> None:
        if endpoint != _CONTROL_ENDPOINT:
            self._request = endpoint, room
            self.send(b"")

    def _on_connected(self) -> None:
        self.connected = True

    def _on_reset(self) -> None:
        self._request = None
        self._forget_enumeration()
