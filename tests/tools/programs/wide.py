"""Integers past 32 bits, and errors in loops whose checks are hoisted."""

from math import sqrt

from midge.subset import U32, Ints, Shorts, tick


@tick
def q16(a: int, b: int) -> int:
    return (a * b) >> 16


@tick
def q16_in_steps(a: int, b: int) -> int:
    product = a * b
    product += 0x8000
    return product >> 16


@tick
def millivolts(adc: int, scale: int) -> tuple[int, int]:
    return adc * 3300 * 100 // 65535, adc * 3300 * scale // 65535


@tick
def magnitude(x: int, y: int) -> float:
    return sqrt(x * x + y * y)


@tick
def crc16(data: bytes) -> int:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1) ^ 0x1021 if crc & 0x8000 else crc << 1
    return crc & 0xFFFF


@tick
def fnv1a_64(data: bytes) -> tuple[U32, U32]:
    h = 0xCBF29CE484222325
    for byte in data:
        h = (h ^ byte) * 0x100000001B3
    return h >> 32 & 0xFFFFFFFF, h & 0xFFFFFFFF


@tick
def mean(numbers: Ints) -> int:
    return sum(numbers) // len(numbers)


@tick
def scale(numbers: Ints, gain: int) -> None:
    for i in range(len(numbers)):
        numbers[i] = numbers[i] * gain >> 8


class Copier:
    def store(self, out, at, value):
        out[at] = value  # the line that raises

    @tick
    def copy(self, source: Shorts, out: Shorts, offset: int) -> None:
        for i, value in enumerate(source):
            self.store(out, i + offset, value)
