"""Where the RP2040's memories lie (datasheet, section 2.2)."""

from midge_tools.errors import MidgeError

FLASH_ADDRESS = 0x1000_0000
RAM_ADDRESS = 0x2000_0000
RAM_SIZE = 264 * 1024


def ram_span(address: int, size: int) -> slice:
    """The offsets in RAM of `size` bytes at `address`."""
    if not RAM_ADDRESS <= address <= address + size <= RAM_ADDRESS + RAM_SIZE:
        raise MidgeError(f"{size} bytes at {address:#x} do not lie in the RP2040's RAM")
    return slice(address - RAM_ADDRESS, address - RAM_ADDRESS + size)
