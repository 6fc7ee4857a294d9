"""CRSF's checksum, CRC-8/DVB-S2. It has a module to itself, so that a build need not compute the table again."""


def _remainder(byte: int) -> int:
    for _ in range(8):
        byte = (byte << 1 ^ (0xD5 if byte & 0x80 else 0)) & 0xFF
    return byte


_TABLE = bytes(_remainder(byte) for byte in range(256))


def crc8(data: bytearray, start: int, end: int) -> int:
    """Zero for bytes that end in their own CRC."""
    crc = 0
    for i in range(start, end):
        crc = _TABLE[crc ^ data[i]]
    return crc
