"""What the toolchain needs to know about a processor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chip:
    """One kind of processor that native code is built for."""

    name: str
    word_size: int  # bytes in a pointer, and in a MicroPython object
    mpy_arch: int  # MicroPython's MP_NATIVE_ARCH_* number
    flags: tuple[str, ...]  # clang's, beyond those that every chip gets
    support_sources: tuple[str, ...]  # in c/: the routines that the C compiler calls unasked, and mg_chip_init
    call_relocations: frozenset[int]  # the ELF relocation types of a direct call or jump
    call_stack_bytes: int  # pushed by a call itself, so missing from the compiler's frame sizes
    stack_allowance: int  # bytes that may be used below the deepest frame that the compiler knows
