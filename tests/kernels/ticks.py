"""Everyday kernels, written as a user would. by_hand.c and in_viper.py have the same algorithms."""

from array import array
from math import sqrt

from midge.subset import U32, Floats, Ints, Shorts, UShorts, tick


def crc_table():
    table = array("I", range(256))
    for n in range(256):
        for _ in range(8):
            table[n] = table[n] >> 1 ^ (0xEDB88320 if table[n] & 1 else 0)
    return table


CRC_TABLE = crc_table()


@tick
def crc16(data: bytes) -> int:
    crc = 0xFFFF
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1) ^ 0x1021 if crc & 0x8000 else crc << 1
    return crc & 0xFFFF


@tick
def crc32(data: bytes) -> U32:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[(crc ^ byte) & 0xFF] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF


@tick
def fnv1a(data: bytes) -> U32:
    h = 0x811C9DC5
    for byte in data:
        h = (h ^ byte) * 0x01000193
    return h & 0xFFFFFFFF


@tick
def fir16(taps: Shorts, signal: Shorts, out: Shorts) -> None:
    for lag in range(len(out)):
        total = 0
        for i in range(len(taps)):
            total += taps[i] * signal[lag + i]
        out[lag] = total >> 15


@tick
def biquad16(samples: Shorts, b0: int, b1: int, a1: int, a2: int) -> None:
    x1 = x2 = y1 = y2 = 0
    for i in range(len(samples)):
        x = samples[i]
        y = (b0 * x + b1 * x1 + b0 * x2 - a1 * y1 - a2 * y2) >> 14
        samples[i] = y
        x2, x1, y2, y1 = x1, x, y1, y


@tick
def smooth(samples: UShorts, gain: int) -> int:
    level = 0
    for sample in samples:
        level += ((sample << 4) - level) * gain >> 8
    return level >> 4


@tick
def scale_q16(values: Ints, gain: int) -> None:
    for i in range(len(values)):
        values[i] = (values[i] * gain) >> 16


@tick
def millivolts(readings: UShorts, out: Ints) -> None:
    for i, adc in enumerate(readings):
        out[i] = adc * 3300 * 100 // 65535


@tick
def fade(pixels: bytearray, target: bytearray, share: int) -> None:
    for i in range(len(pixels)):
        pixels[i] = (pixels[i] * (256 - share) + target[i] * share) >> 8


@tick
def edges(image: bytearray, out: bytearray, width: int) -> None:
    for at in range(len(image) - width - 1):
        out[at] = min(abs(image[at] - image[at + 1]) + abs(image[at] - image[at + width]), 255)


@tick
def blur(image: bytearray, out: bytearray, width: int, height: int) -> None:
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            total = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    total += image[(y + dy) * width + x + dx]
            out[y * width + x] = total // 9


@tick
def rgb565(rgb: bytes, out: UShorts) -> None:
    for j, i in enumerate(range(0, len(rgb), 3)):
        out[j] = (rgb[i] & 0xF8) << 8 | (rgb[i + 1] & 0xFC) << 3 | rgb[i + 2] >> 3


@tick
def histogram(data: bytes, counts: Ints) -> None:
    for byte in data:
        counts[byte] += 1


@tick
def checksum(data: bytes) -> int:
    return sum(data)


@tick
def insertion_sort(values: Shorts) -> None:
    for i in range(1, len(values)):
        key = values[i]
        j = i - 1
        while j >= 0 and values[j] > key:
            values[j + 1] = values[j]
            j -= 1
        values[j + 1] = key


@tick
def multiply_ints(a: Ints, b: Ints, out: Ints, n: int) -> None:
    for i in range(n):
        for j in range(n):
            total = 0
            for k in range(n):
                total += a[i * n + k] * b[k * n + j]
            out[i * n + j] = total


@tick
def moving_sum(samples: UShorts, window: UShorts, out: Ints) -> None:
    at = total = 0
    for i in range(len(samples)):
        total += samples[i] - window[at]
        window[at] = samples[i]
        at += 1
        if at == len(window):
            at = 0
        out[i] = total


@tick
def multiply_floats(a: Floats, b: Floats, out: Floats, n: int) -> None:
    for i in range(n):
        for j in range(n):
            total = 0.0
            for k in range(n):
                total += a[i * n + k] * b[k * n + j]
            out[i * n + j] = total


@tick
def biquad(samples: Floats, b0: float, b1: float, a1: float, a2: float) -> None:
    z1 = z2 = 0.0
    for i in range(len(samples)):
        x = samples[i]
        y = b0 * x + z1
        z1 = b1 * x - a1 * y + z2
        z2 = b0 * x - a2 * y
        samples[i] = y


@tick
def pid(errors: Floats, out: Floats, kp: float, ki: float, kd: float) -> None:
    integral = last = 0.0
    for i, error in enumerate(errors):
        integral = max(-1.0, min(integral + ki * error, 1.0))
        out[i] = kp * error + integral + kd * (error - last)
        last = error


@tick
def integrate_gyro(rates: Floats, q: Floats, half_step: float) -> None:
    w, x, y, z = q
    for i in range(0, len(rates), 3):
        a, b, c = rates[i] * half_step, rates[i + 1] * half_step, rates[i + 2] * half_step
        w, x, y, z = (
            w - x * a - y * b - z * c,
            x + w * a + y * c - z * b,
            y + w * b - x * c + z * a,
            z + w * c + x * b - y * a,
        )
        scale = 1.0 / sqrt(w * w + x * x + y * y + z * z)
        w, x, y, z = w * scale, x * scale, y * scale, z * scale
    q[0], q[1], q[2], q[3] = w, x, y, z
