import binascii
import struct


def pack(item):
    """Floats go as their bits, since MicroPython does not read or print them exactly. This file runs there too."""
    if isinstance(item, float):
        return {"#": binascii.hexlify(struct.pack(">d", item)).decode()}
    if item is None or isinstance(item, (bool, int, str)):
        return item
    return {key: pack(item[key]) for key in item} if isinstance(item, dict) else [pack(one) for one in item]


def unpack(item):
    if isinstance(item, dict):
        if "#" in item:
            return struct.unpack(">d", binascii.unhexlify(item["#"]))[0]
        return {key: unpack(item[key]) for key in item}
    return [unpack(one) for one in item] if isinstance(item, list) else item
