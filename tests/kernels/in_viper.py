"""The integer kernels of ticks.py in viper, which has no floats. It checks nothing, and its ints are machine words."""
# ruff: noqa: F821, RUF046, UP018

import micropython
from ticks import CRC_TABLE


@micropython.viper
def crc16(data) -> int:
    p = ptr8(data)
    crc = 0xFFFF
    for i in range(int(len(data))):
        crc ^= p[i] << 8
        for _ in range(8):
            crc = (crc << 1) ^ 0x1021 if crc & 0x8000 else crc << 1
    return crc & 0xFFFF


@micropython.viper
def crc32(data) -> uint:
    p = ptr8(data)
    table = ptr32(CRC_TABLE)
    ones = uint(0xFFFF) << 16 | uint(0xFFFF)
    crc = ones
    for i in range(int(len(data))):
        crc = (uint(table[(int(crc) ^ p[i]) & 0xFF]) ^ crc >> 8) & ones
    return crc ^ ones


@micropython.viper
def fnv1a(data) -> uint:
    p = ptr8(data)
    h = int(0x811C9DC5)
    for i in range(int(len(data))):
        h = (h ^ p[i]) * 0x01000193
    return uint(h & int(0xFFFFFFFF))


@micropython.viper
def checksum(data) -> int:
    p = ptr8(data)
    total = 0
    for i in range(int(len(data))):
        total += p[i]
    return total


@micropython.viper
def histogram(data, counts: ptr32):
    p = ptr8(data)
    for i in range(int(len(data))):
        counts[p[i]] += 1


@micropython.viper
def fir16(taps, signal: ptr16, out):
    t = ptr16(taps)
    o = ptr16(out)
    n = int(len(taps))
    for lag in range(int(len(out))):
        total = 0
        for i in range(n):
            total += ((t[i] ^ 0x8000) - 0x8000) * ((signal[lag + i] ^ 0x8000) - 0x8000)
        o[lag] = total >> 15


@micropython.viper
def biquad16(samples, b0: int, b1: int, a1: int, a2: int):
    p = ptr16(samples)
    x1 = 0
    x2 = 0
    y1 = 0
    y2 = 0
    for i in range(int(len(samples))):
        x = (p[i] ^ 0x8000) - 0x8000
        y = (b0 * x + b1 * x1 + b0 * x2 - a1 * y1 - a2 * y2) >> 14
        p[i] = y
        x2 = x1
        x1 = x
        y2 = y1
        y1 = y


@micropython.viper
def smooth(samples, gain: int) -> int:
    p = ptr16(samples)
    level = 0
    for i in range(int(len(samples))):
        level += ((p[i] << 4) - level) * gain >> 8
    return level >> 4


@micropython.viper
def moving_sum(samples, window, out: ptr32):
    p = ptr16(samples)
    w = ptr16(window)
    n = int(len(window))
    at = 0
    total = 0
    for i in range(int(len(samples))):
        total += p[i] - w[at]
        w[at] = p[i]
        at += 1
        if at == n:
            at = 0
        out[i] = total


@micropython.viper
def scale_q16(values, gain: int):
    p = ptr32(values)
    sign = int(0x80000000)
    for i in range(int(len(values))):
        value = ((p[i] ^ sign) & (sign - 1 + sign)) - sign
        p[i] = (
            (value >> 16) * gain
            + (value & 0xFFFF) * (gain >> 16)
            + int(uint(value & 0xFFFF) * uint(gain & 0xFFFF) >> 16)
        )


@micropython.viper
def millivolts(readings, out: ptr32):
    p = ptr16(readings)
    for i in range(int(len(readings))):
        out[i] = p[i] * 5 + p[i] * 2325 // 65535  # the whole product would overflow


@micropython.viper
def fade(pixels, target: ptr8, share: int):
    p = ptr8(pixels)
    for i in range(int(len(pixels))):
        p[i] = (p[i] * (256 - share) + target[i] * share) >> 8


@micropython.viper
def edges(image, out: ptr8, width: int):
    p = ptr8(image)
    for at in range(int(len(image)) - width - 1):
        across = p[at] - p[at + 1]
        down = p[at] - p[at + width]
        edge = (0 - across if across < 0 else across) + (0 - down if down < 0 else down)
        out[at] = edge if edge < 255 else 255


@micropython.viper
def blur(image: ptr8, out: ptr8, width: int, height: int):
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            total = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    total += image[(y + dy) * width + x + dx]
            out[y * width + x] = total // 9


@micropython.viper
def rgb565(rgb, out: ptr16):
    p = ptr8(rgb)
    j = 0
    for i in range(0, int(len(rgb)), 3):
        out[j] = (p[i] & 0xF8) << 8 | (p[i + 1] & 0xFC) << 3 | p[i + 2] >> 3
        j += 1  # noqa: SIM113


@micropython.viper
def insertion_sort(values):
    p = ptr16(values)
    for i in range(1, int(len(values))):
        key = p[i] ^ 0x8000
        j = i - 1
        while j >= 0 and p[j] ^ 0x8000 > key:
            p[j + 1] = p[j]
            j -= 1
        p[j + 1] = key ^ 0x8000


@micropython.viper
def multiply_ints(a: ptr32, b: ptr32, out: ptr32, n: int):
    for i in range(n):
        for j in range(n):
            total = 0
            for k in range(n):
                total += a[i * n + k] * b[k * n + j]
            out[i * n + j] = total
