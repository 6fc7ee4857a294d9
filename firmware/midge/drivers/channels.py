"""The sixteen 11-bit channels that CRSF and SBUS both pack into 22 bytes, lowest bit first."""

from midge.signals import CHANNELS, Readings


def unpack_channels(data: bytearray, at: int, readings: Readings) -> None:
    """A step is 0.625 µs, and 992 is 1500 µs. Reads one byte past the channels."""
    channels = readings.channels
    for channel in range(16):
        bit = 11 * channel
        i = at + (bit >> 3)
        steps = (data[i] | data[i + 1] << 8 | data[i + 2] << 16) >> (bit & 7) & 0x7FF
        channels[channel] = 880 + ((5 * steps + 4) >> 3)
    readings.fresh |= CHANNELS
