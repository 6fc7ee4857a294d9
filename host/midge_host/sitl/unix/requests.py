"""Carries out the Unix port's requests on the stand-ins for `machine`."""

import ast
import errno
import struct
from collections.abc import Callable
from typing import Any

from midge_host.runtimes.stand_ins.buses import I2C, SPI, SoftI2C
from midge_host.runtimes.stand_ins.pins import ADC, PWM, Pin
from midge_host.runtimes.stand_ins.uart import UART
from midge_host.runtimes.stand_ins.wiring import Wiring
from midge_host.sitl.unix.on_board import protocol as verbs

_SIGNALS = {errno.EIO: verbs.EIO, errno.ETIMEDOUT: verbs.ETIMEDOUT}
_CLEAR_BITS, _WATCHDOG_ENABLE = 0x3000, 1 << 30
_ANSWER = struct.Struct(f"{verbs.ANSWER_WORDS}q")


class StateMachine:
    def __init__(self, wiring: Wiring, id: int, program: None, *, out_base: int, **settings: int) -> None:
        self._wiring, self._gpio, self._is_active = wiring, wiring.pins[out_base], False
        self._gpio.function, self._gpio.level = "pio", False

    def active(self, is_active: bool) -> None:
        self._is_active = is_active

    def put(self, word: int) -> None:
        if self._is_active:
            self._gpio.word, self._gpio.word_time_ns = word >> 16, self._wiring.time_ns


_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Pin, ADC, PWM, SoftI2C, SPI, UART, StateMachine)}
_KINDS["Controller"] = I2C

# Each takes the object, the three arguments and the data, and gives a number or bytes.
_CALLS: dict[int, Callable[[Any, int, int, int, bytes], Any]] = {
    verbs.SET_PIN: lambda pin, level, b, c, data: pin.value(level),
    verbs.GET_PIN: lambda pin, a, b, c, data: pin.value(),
    verbs.INIT_PIN: lambda pin, mode, pull, level, data: pin.init(_given(mode), _given(pull), value=_given(level)),
    verbs.READ_ADC: lambda adc, a, b, c, data: adc.read_u16(),
    verbs.DUTY_U16: lambda pwm, duty, b, c, data: pwm.duty_u16(duty),
    verbs.DUTY_NS: lambda pwm, duty, b, c, data: pwm.duty_ns(duty),
    verbs.PUT: lambda machine, word, b, c, data: machine.put(word),
    verbs.RESTART_I2C: lambda i2c, freq, timeout, c, data: i2c.restart(freq, timeout),
    verbs.I2C_WRITE: lambda i2c, address, stop, c, data: i2c.writeto(address, data, stop),
    verbs.I2C_READ: lambda i2c, address, stop, size, data: i2c.readfrom(address, size, stop),
    verbs.I2C_READ_MEMORY: lambda i2c, a, at, size, data: i2c.readfrom_mem(a & 0xFF, at, size, addrsize=a >> 8),
    verbs.SPI_WRITE: lambda spi, a, b, c, data: spi.write(data),
    verbs.SPI_EXCHANGE: lambda spi, filler, b, size, data: _exchange(spi, data or bytes([filler]) * size, size),
    verbs.UART_ANY: lambda uart, a, b, c, data: uart.any(),
    verbs.UART_READ: lambda uart, a, b, size, data: uart.read(size),
    verbs.UART_WRITE: lambda uart, a, b, c, data: uart.write(data),
    verbs.UART_DONE: lambda uart, a, b, c, data: uart.txdone(),
}


class Peripherals:
    """The objects that one run of the interpreter has made."""

    def __init__(self, wiring: Wiring, watchdog_control: int, start_ns: int) -> None:
        self.takes_ctrl_c = True
        self.has_ended = False  # main.py has
        self._wiring, self._watchdog_control, self._start_ns = wiring, watchdog_control, start_ns
        self._things: list[Any] = [None]
        self._edges: list[int] = []
        self._result: Any = None
        self._signal = 0

    def carry_out(self, verb: int, thing: int, a: int, b: int, c: int, data: bytes) -> None:
        wiring, self._result = self._wiring, None
        try:
            if call := _CALLS.get(verb):
                self._result = call(self._things[thing], a, b, c, data)
            elif verb == verbs.EVALUATE:
                self._result = repr(self._evaluate(thing, data.decode())).encode()
        except OSError as error:
            self._signal = _SIGNALS[error.errno or 0]
        if verb == verbs.START_WATCHDOG:
            wiring.watchdog_timeout_ns, wiring.watchdog_fed_ns = a * 1_000_000, wiring.time_ns
        elif verb == verbs.FEED:
            wiring.watchdog_fed_ns = wiring.time_ns
        elif verb == verbs.STORE and a == self._watchdog_control + _CLEAR_BITS and b & _WATCHDOG_ENABLE:
            wiring.watchdog_timeout_ns = None
        elif verb == verbs.KBD_INTR:
            self.takes_ctrl_c = a >= 0
        elif verb == verbs.END:
            self.has_ended = self.takes_ctrl_c = True

    def answer(self, signal: int) -> bytes:
        """To the last request."""
        data = self._result if isinstance(self._result, bytes) else b""
        result = len(data) if isinstance(self._result, bytes) else self._result or 0
        edges, self._edges = self._edges, []
        signal, self._signal = signal or self._signal, 0
        head = _ANSWER.pack(self._start_ns + self._wiring.time_ns, signal, result, len(edges) // 2, len(data))
        return head + struct.pack(f"{len(edges)}q", *edges) + data

    def _evaluate(self, thing: int, text: str) -> Any:
        name, arguments, keywords = ast.literal_eval(_Buffers().visit(ast.parse(text, mode="eval")))
        if thing == verbs.NONE:
            self._things.append(_KINDS[name](self._wiring, *arguments, **keywords))
            return len(self._things) - 1
        if name == "__contains__":
            return hasattr(self._things[thing], *arguments)
        if name == "irq":
            keywords["handler"] = lambda _: self._edges.extend((thing, self._start_ns + self._wiring.time_ns))
        return getattr(self._things[thing], name)(*arguments, **keywords)


class _Buffers(ast.NodeTransformer):
    """`bytearray(b"")` becomes `b""`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        return node.args[0]


def _given(word: int) -> int | None:
    return None if word == verbs.NONE else word


def _exchange(spi: SPI, data: bytes, size: int) -> bytes:
    room = bytearray(size)
    spi.write_readinto(data, room)
    return bytes(room)
