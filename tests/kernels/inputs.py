"""Each kernel's arguments. CPython and MicroPython make the same ones."""

from array import array


def numbers(count, low, high, seed=1):
    for _ in range(count):
        seed = (seed * 75 + 74) % 65537
        yield low + seed * (high - low + 1) // 65537


def data(count, seed=1):
    return bytearray(numbers(count, 0, 255, seed))


def items(code, count, low=0, high=0, seed=1):
    return array(code, numbers(count, low, high, seed))


def reals(count, seed=1):
    return array("f", (number / 1024 for number in numbers(count, -1000, 1000, seed)))


ARGUMENTS = {
    "crc16": lambda: (data(256),),
    "crc32": lambda: (data(512),),
    "fnv1a": lambda: (data(512),),
    "checksum": lambda: (data(512),),
    "histogram": lambda: (data(512), items("i", 256)),
    "fir16": lambda: (items("h", 32, -1500, 1500), items("h", 96, -20000, 20000, 2), items("h", 64)),
    "biquad16": lambda: (items("h", 256, -12000, 12000), 1106, 2212, -18727, 6763),
    "smooth": lambda: (items("H", 256, 0, 65535), 26),
    "moving_sum": lambda: (items("H", 256, 0, 65535), items("H", 16), items("i", 256)),
    "scale_q16": lambda: (items("i", 256, -(200 << 16), 200 << 16), 98304),
    "millivolts": lambda: (items("H", 128, 0, 65535), items("i", 128)),
    "fade": lambda: (data(384), data(384, 2), 77),
    "edges": lambda: (data(768), bytearray(768), 32),
    "blur": lambda: (data(768), bytearray(768), 32, 24),
    "rgb565": lambda: (data(768), items("H", 256)),
    "insertion_sort": lambda: (items("h", 64, -30000, 30000),),
    "multiply_ints": lambda: (items("i", 144, -999, 999), items("i", 144, -999, 999, 2), items("i", 144), 12),
    "multiply_floats": lambda: (reals(36), reals(36, 2), reals(36), 6),
    "biquad": lambda: (reals(64), 0.0625, 0.125, -1.125, 0.40625),
    "pid": lambda: (reals(64), reals(64), 1.5, 0.25, 0.125),
    "integrate_gyro": lambda: (reals(48), array("f", [1, 0, 0, 0]), 0.0078125),
}
