"""The stand-ins for `machine` and `utime`, against the buses' specifications and the RP2 port's source."""

import errno
from collections import deque

import pytest

from midge_host.runtimes.stand_ins.machine_module import machine_over
from midge_host.runtimes.stand_ins.wiring import Wiring


class Counter:
    """An I2C part that counts up from the last byte written to it."""

    address = 0x50
    value = 0

    def start(self, reading):
        return True

    def write_byte(self, byte):
        self.value = byte
        return True

    def read_byte(self):
        self.value += 1
        return self.value

    def stop(self):
        pass


class Chatter:
    """Sends a byte each millisecond."""

    baudrate = 9600
    sent = 0

    def take(self, time_us):
        count, self.sent = time_us // 1000 - self.sent, time_us // 1000
        return b"a" * count


@pytest.fixture
def wiring():
    return Wiring(start_ticks_us=2**30 - 500)


@pytest.fixture
def machine(wiring):
    with machine_over(wiring) as machine:
        yield machine


def test_a_register_read_takes_its_bits_time(wiring, machine):
    wiring.attach_i2c(Counter())
    assert machine.I2C(0, freq=400_000).readfrom_mem(0x50, 7, 6) == bytes(range(8, 14))
    assert wiring.time_ns == (9 * 9 + 3) * 2500  # nine bytes; a start, a repeated start and a stop


def test_an_unplugged_part_gives_eio_and_a_stuck_bus_times_out(wiring, machine):
    part, i2c = Counter(), machine.I2C(0, timeout=700)
    wiring.attach_i2c(part)
    wiring.unplugged.append(part)
    with pytest.raises(OSError, check=lambda error: error.errno == errno.EIO):
        i2c.readfrom(0x50, 1)
    wiring.i2c().stuck, before = True, wiring.time_us
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ETIMEDOUT):
        i2c.readfrom(0x50, 1)
    assert wiring.time_us - before == 700


def test_clock_pulses_free_a_stuck_bus(wiring, machine):
    wiring.attach_i2c(Counter(), sda=4, scl=5)
    clock, data = machine.Pin(5, machine.Pin.OPEN_DRAIN), machine.Pin(4)
    wiring.i2c(4).stuck, wiring.i2c(4).clocks_to_free = True, 3
    levels = []
    for _ in range(3):
        clock(0)
        clock(1)
        levels.append(data())
    assert levels == [0, 0, 1]


def test_ticks_wrap_at_thirty_bits(machine):
    import utime

    before = utime.ticks_us()
    utime.sleep_ms(1)
    after = utime.ticks_us()
    assert after < before
    assert utime.ticks_diff(after, before) == pytest.approx(1000, abs=2)


def test_edges_interrupt_at_their_time(wiring, machine):
    class Echo:
        def __init__(self):
            self.edges = deque([(1500, True), (2300, False)])

    heard = []
    wiring.attach_driver(Echo(), 3)
    machine.Pin(3, machine.Pin.IN).irq(lambda pin: heard.append((wiring.time_us, pin())))
    wiring.advance(5e6)
    assert heard == [(1500, 1), (2300, 0)]


def test_a_uart_waits_only_when_asked_for_more_than_it_has(wiring, machine):
    wiring.attach_uart(Chatter())
    uart = machine.UART(0, 9600)
    wiring.advance(5e6)
    assert (uart.read(uart.any()), wiring.time_us) == (b"aaaaa", 5000)
    assert (uart.read(1), wiring.time_us) == (b"a", 6000)
