"""Ticks that interrupt one another, and a loop's worth of calls of a board's own objects."""

from math import sqrt

from machine import disable_irq, enable_irq, mem32

from midge.subset import U32, Ints, tick


class Left:
    def __init__(self):
        self.side = 1


class Right:
    def __init__(self):
        self.padding, self.side = 0.0, 2


class Shared:
    held: "Left | Right | None"
    latest: "Left | None"

    def __init__(self):
        self.left, self.right = Left(), Right()
        self.held = self.latest = None
        self.count = self.faults = self.wrong = 0

    @tick
    def on_interrupt(self, source: object) -> None:
        self.count += 1
        n = self.count
        self.held = self.left if n % 3 == 0 else self.right if n % 3 == 1 else None
        self.latest = self.left
        if (n * 7919) // n != 7919 or sqrt(float(n * n)) / n != 1.0:
            self.wrong += 1
        try:
            self.wrong += 0 // (n & 1)
        except ZeroDivisionError:
            self.faults += 1

    @tick
    def work(self, turns: int) -> float:
        total = 0.0
        for i in range(1, turns):
            try:
                total += (1_000_003 // (i % 5)) / sqrt(i + 0.5)
            except ZeroDivisionError:
                total += 1.0
            held = self.held
            if held is not None and held.side != (1 if isinstance(held, Left) else 2):
                self.wrong += 1
        return total

    @tick
    def wait(self, count: int) -> int:
        while self.count < count:
            pass
        self.latest = None
        while self.latest is None:
            pass
        return self.latest.side

    @tick
    def take(self) -> int:
        state = disable_irq()
        count, self.faults = self.faults, 0
        enable_irq(state)
        return count


class Loop:
    def __init__(self, select, spi, uart, pwm, adc):
        self.select, self.spi, self.uart, self.pwm, self.adc = select, spi, uart, pwm, adc
        self.frame = bytearray(8)

    @tick
    def step(self, duty: int) -> int:
        self.select(0)
        self.spi.write(b"\x80")
        self.spi.readinto(memoryview(self.frame)[2:6])
        self.select.on()
        self.pwm.duty_u16(duty)
        return self.uart.any() + self.pwm.duty_u16() + 0 * self.adc.read_u16()


@tick
def round_trip(machine: object, words: Ints) -> None:
    for i, word in enumerate(words):
        machine.put(word)
        echoed = machine.get()
        words[i] = echoed >> 4


@tick
def poke(address: U32, word: U32, read: Ints) -> None:
    mem32[address] = word
    mem32[address] |= 1 << 31
    read[0] = mem32[address]


@tick
def probe(bus: object, buffer: bytearray) -> None:
    bus.readfrom_into(0x55, buffer)


@tick
def is_there(bus: object, buffer: bytearray) -> bool:
    try:
        probe(bus, buffer)
    except OSError:
        return False
    return True
