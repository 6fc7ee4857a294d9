"""Checksums, hashes and generators as people write them, with `int` or with no annotation."""

from midge.subset import tick

MASK = (1 << 32) - 1


@tick
def crc32(data: bytes, crc: int = 0) -> int:
    crc ^= 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xEDB88320 if crc & 1 else crc >> 1
    return crc ^ 0xFFFFFFFF


@tick
def adler32(data: bytes) -> int:
    low, high = 1, 0
    for byte in data:
        low = (low + byte) % 65521
        high = (high + low) % 65521
    return high << 16 | low


def rotated(x: int, places: int) -> int:
    return (x << places | x >> (32 - places)) & MASK


@tick
def mix(seed: int) -> tuple[int, int]:
    if seed < 0:
        return -1, seed
    return rotated(seed * 0xCC9E2D51 & MASK, 15), 1


@tick
def first_word(data: bytes) -> int | None:
    return int.from_bytes(data[:4], "big") if len(data) >= 4 else None


class Xorshift:
    state: int

    def __init__(self, seed: int) -> None:
        self.state = seed

    @tick
    def next(self) -> int:
        x = self.state
        x ^= x << 13 & 0xFFFFFFFF
        x ^= x >> 17
        x ^= x << 5 & 0xFFFFFFFF
        self.state = x
        return x


class Congruential:
    def __init__(self, seed):
        self.value = seed

    @tick
    def next(self):
        self.value = (self.value * 1664525 + 1013904223) % 2**32
        return self.value


class Converter:
    def __init__(self, full_scale):
        self.full_scale = full_scale

    @tick
    def convert(self, raw: int):
        return raw * self.full_scale // 65535

    @tick
    def rounded(self, raw: int):
        product = raw * self.full_scale
        return (product + 32767) // 65535


@tick
def doubled(turns: int) -> int:
    x = 1
    for _ in range(turns):
        x *= 2
    return x


@tick
def doubled_far(turns: int) -> int:
    x = 1
    for _ in range(turns):
        x *= 2
    return x >> 40


@tick
def little_endian(data: bytes) -> int:
    word = 0
    for at in range(4):
        word |= data[at] << 8 * at
    return word


@tick
def shifted_in(bits: bytes) -> int:
    x = 0
    for bit in bits:
        x = x << 1 | bit
    return x
