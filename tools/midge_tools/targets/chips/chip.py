"""What the toolchain needs to know about a processor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Limits:
    """The most bytes that a build may need. None is no limit."""

    code_bytes: int | None = None  # executable
    heap_bytes: int | None = None
    stack_bytes: int | None = None  # for one tick; the interpreter and interrupts need the rest
    storage_bytes: int | None = None  # the file system


@dataclass(frozen=True)
class Rates:
    """Of the flight loop, in Hz."""

    default: int = 1000
    most: int = 1000
    most_on_i2c: int = 1000  # with the IMU there


@dataclass(frozen=True)
class Pins:
    """GPIO numbers."""

    present: tuple[int, ...] = ()
    flash: tuple[int, ...] = ()  # wired to the flash memory
    led: int | None = None  # what Pin("LED") takes on the maker's boards; None if the firmware has no such name
    radio: tuple[int, ...] = ()  # wired to a radio chip on the board
    input_only: tuple[int, ...] = ()
    analogue: tuple[int, ...] = ()
    uarts: tuple[int, ...] = ()  # MicroPython's numbers of the buses, less the REPL's
    spis: tuple[int, ...] = ()
    i2cs: tuple[int, ...] = ()
    # By signal, bus and pin; None if any pin will do. Its repr has an address, which would spoil the key of a cache.
    routes: Callable[[str, int, int], bool] | None = field(default=None, repr=False)

    def buses(self, kind: str) -> tuple[int, ...]:
        return {"uart": self.uarts, "spi": self.spis, "i2c": self.i2cs}[kind]

    def pwm_channel(self, pin: int) -> int:
        """On an RP2: twice the slice's number, and one more for its output B."""
        return pin % 16 if pin < 32 else 16 + pin % 8

    def reach(self, signal: str, bus: int) -> list[int]:
        """The pins on which a signal, such as `i2c_sda`, of that bus can appear."""
        free = (pin for pin in self.present if pin not in self.radio)
        return [pin for pin in free if self.routes is None or self.routes(signal, bus, pin)]


@dataclass(frozen=True)
class Firmware:
    """How stock MicroPython for the chip is recognised, and installed."""

    platform: str  # sys.platform
    processor: str  # a pattern for what follows " with " in sys.implementation._machine
    download: str
    uf2_families: tuple[int, ...] = ()
    flash_offset: int | None = None  # where esptool writes it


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
    limits: Limits = Limits()
    pins: Pins = Pins()
    pwm_channels: int | None = None  # where any pin can have any of them
    rates: Rates = Rates()
    clocks: tuple[int, ...] = ()  # MHz, that a board file may ask for
    default_clock: int | None = None  # MHz; None leaves it as the firmware set it
    firmware: Firmware | None = None
    keeps_data_apart: bool = False  # code goes to executable RAM, which allows only aligned 32-bit access
    code_only_bytes: int = 0  # of that RAM, into which the heap cannot grow
    largest_block_bytes: int | None = None  # where the RAM is in several regions
    holds_autopilot: bool = True  # outside a vehicle, whose image has only what its board file names
    executable_alias: int = 0  # added to any address in the heap, it gives the same memory as instructions
    watchdog_control: int = 0  # the address of the register that enables the watchdog, where it can be stopped
    has_stalling_usb: bool = False  # a write to the REPL's port may wait for the host, with no way to know
    usb_interrupt: int | None = None  # its number, on a Cortex-M
    back_end: Literal["zig", "xtensa"] = "zig"

    @property
    def is_rp2(self) -> bool:
        return self.firmware is not None and self.firmware.platform == "rp2"
