"""Writes an image as a native .mpy file, format 6.3. MicroPython's py/persistentcode.c reads it."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from midge_tools.targets.chips import Chip
from midge_tools.targets.image import ALIGNMENT, Image

_VERSION = 6
_SUB_VERSION = 3
_SMALL_INT_BITS = 31
_KIND_VIPER = 2
_HAS_RELOCATIONS = 0x10
_HAS_RODATA = 0x20
_HAS_BSS = 0x40
_END_OF_RELOCATIONS = 0xFF

# The address that a relocation adds to its word. Each of the first three, plus 1, adds it to several words.
_ADD_CODE = 0
_ADD_RODATA = 2
_ADD_BSS = 4
_ADD_QSTR_TABLE = 6
_ADD_FUN_TABLE = 8
_LOADER_VARIABLES = {"mg_fun_table": _ADD_FUN_TABLE, "mg_qstr_table": _ADD_QSTR_TABLE, "mg_roots": _ADD_BSS}


def native_mpy(image: Image, chip: Chip, name: str, qstrs: Sequence[str], roots_bytes: int) -> bytes:
    """A module that runs the image's `mg_import` when imported.

    By then the loader has filled three variables, which the C source leaves zero and must not make static:
    `mg_fun_table`; `mg_qstr_table`, 16-bit entries with `name` at 0 and `qstrs[i]` at i + 1; and `mg_roots`,
    a zeroed block of `roots_bytes` that the garbage collector scans and never frees.
    """
    if chip != image.chip:
        raise ValueError(f"the image was linked for {image.chip.name}, not {chip.name}")
    parts = [bytes([ord("M"), _VERSION, chip.mpy_arch << 2 | _SUB_VERSION, _SMALL_INT_BITS])]
    parts += [_number(1 + len(qstrs)), _number(0)]  # no constant objects
    parts += map(_qstr, [name, *qstrs])
    parts += [_number(len(image.code) << 3 | _KIND_VIPER), image.code]
    # The loader puts "rodata" in the heap, so it may be written. It follows the roots, whose size keeps it aligned.
    sizes = {_HAS_RODATA: len(image.data), _HAS_BSS: roots_bytes + -roots_bytes % ALIGNMENT}
    parts.append(_number(_HAS_RELOCATIONS + sum(flag for flag, size in sizes.items() if size)))
    parts += [*(_number(size) for size in sizes.values() if size), image.data]
    parts += _relocations(image)
    return b"".join(parts)


def _relocations(image: Image) -> Iterator[bytes]:
    size, split = image.chip.word_size, len(image.code)

    def relocation(operation: int, offset: int) -> bytes:
        """The first low bit says that a position follows, and the second whether that lies in the data."""
        position = offset // size << 1 if offset < split else (offset - split) // size << 1 | 1
        return bytes([operation << 1 | 1]) + _number(position)

    for variable, operation in _LOADER_VARIABLES.items():
        if variable in image.symbols:  # the linker drops one that nothing uses
            yield relocation(operation, image.symbols[variable])
    for operation, offsets in ((_ADD_CODE, image.pointers), (_ADD_RODATA, image.data_pointers)):
        for _, run in groupby(enumerate(offsets), lambda item: (item[1] - item[0] * size, item[1] < split)):
            first, *others = (offset for _, offset in run)
            yield (
                relocation(operation + 1, first) + _number(1 + len(others)) if others else relocation(operation, first)
            )
    yield bytes([_END_OF_RELOCATIONS])


def _qstr(text: str) -> bytes:
    encoded = text.encode()
    return _number(len(encoded) << 1) + encoded + b"\0"


def _number(value: int) -> bytes:
    """Base 128, most significant group first, with the top bit set in every byte but the last."""
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))
