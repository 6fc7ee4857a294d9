"""`framebuf`, with the pixel formats that its manual describes."""

import warnings
from itertools import product
from typing import Any

MONO_VLSB, RGB565, GS4_HMSB, MONO_HLSB, MONO_HMSB, GS2_HMSB, GS8 = range(7)
MVLSB = MONO_VLSB
_BITS = {MONO_VLSB: 1, MONO_HLSB: 1, MONO_HMSB: 1, GS2_HMSB: 2, GS4_HMSB: 4, GS8: 8, RGB565: 16}


class FrameBuffer:
    def __init__(self, buffer: Any, width: int, height: int, format: int, stride: int | None = None) -> None:
        if format not in _BITS:
            raise ValueError("invalid format")
        self.base_arguments = (buffer, width, height, format, stride or width)  # for MicroPython's own
        self.__buffer, self.__width, self.__height, self.__format = buffer, width, height, format
        in_a_byte = 1 if format == MONO_VLSB else max(8 // _BITS[format], 1)
        self.__stride = -(-(stride or width) // in_a_byte) * in_a_byte

    def pixel(self, x: int, y: int, colour: int | None = None) -> int | None:
        if not (0 <= x < self.__width and 0 <= y < self.__height):
            return None
        bits = _BITS[self.__format]
        if self.__format == MONO_VLSB:
            at, shift = y // 8 * self.__stride + x, y % 8
        else:
            at, shift = divmod((y * self.__stride + x) * bits, 8)
            shift = 8 - bits - shift if self.__format in (MONO_HLSB, GS4_HMSB) else shift
        cell, mask = memoryview(self.__buffer).cast("B")[at : at + max(bits // 8, 1)], 2**bits - 1
        word = int.from_bytes(cell, "little")
        if colour is None:
            return int(word >> shift & mask)
        colour = colour != 0 if bits == 1 else colour & mask
        cell[:] = (word & ~(mask << shift) | colour << shift).to_bytes(len(cell), "little")
        return None

    def fill(self, colour: int) -> None:
        FrameBuffer.fill_rect(self, 0, 0, self.__width, self.__height, colour)

    def fill_rect(self, x: int, y: int, width: int, height: int, colour: int) -> None:
        for column, row in product(range(x, x + width), range(y, y + height)):
            FrameBuffer.pixel(self, column, row, colour)

    def hline(self, x: int, y: int, width: int, colour: int) -> None:
        FrameBuffer.fill_rect(self, x, y, width, 1, colour)

    def vline(self, x: int, y: int, height: int, colour: int) -> None:
        FrameBuffer.fill_rect(self, x, y, 1, height, colour)

    def rect(self, x: int, y: int, width: int, height: int, colour: int, is_filled: bool = False) -> None:
        sides = [(x, y, width, 1), (x, y + height - 1, width, 1), (x, y, 1, height), (x + width - 1, y, 1, height)]
        for side in [(x, y, width, height)] if is_filled else sides:
            FrameBuffer.fill_rect(self, *side, colour)

    def line(self, *arguments: object) -> None:
        warnings.warn("midge's stand-in for framebuf draws only pixels and rectangles", stacklevel=2)

    text = ellipse = poly = blit = scroll = line
