"""Raspberry Pi's own boards, which a board file names with `board`. A radio takes pins, heap and flash."""

from dataclasses import dataclass, replace

from midge_tools.targets.chips import CHIPS, Chip, Limits, Pins

_RADIO_PINS = (23, 24, 25, 29)  # its power, data, chip select and clock


@dataclass(frozen=True)
class Product:
    name: str
    chip: Chip
    pins: Pins
    limits: Limits
    machine: str = ""  # sys.implementation._machine, where midge must know the board from others with its chip


def plain_product(chip: Chip) -> Product:
    """What a file that names only its chip is taken to be for."""
    return Product({"rp2040": "pico", "rp2350": "pico2"}.get(chip.name, chip.name), chip, chip.pins, chip.limits)


def _with_radio(chip: Chip, machine: str, heap_bytes: int, storage_bytes: int) -> Product:
    limits = replace(chip.limits, heap_bytes=heap_bytes, storage_bytes=storage_bytes)
    return Product(f"{plain_product(chip).name}-w", chip, replace(chip.pins, radio=_RADIO_PINS), limits, machine)


PRODUCTS = {
    product.name: product
    for product in (
        plain_product(CHIPS["rp2040"]),
        _with_radio(CHIPS["rp2040"], "Raspberry Pi Pico W with RP2040", 191_000, 848 * 1024),
        plain_product(CHIPS["rp2350"]),
        _with_radio(CHIPS["rp2350"], "Raspberry Pi Pico 2 W with RP2350", 430_000, 2560 * 1024),
    )
}
