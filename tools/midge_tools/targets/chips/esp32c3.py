"""The ESP32-C3: one RV32IMC core, with no floating-point unit."""

from midge_tools.targets.chips.chip import Chip, Firmware, Limits, Pins, Rates

_R_RISCV_JAL, _R_RISCV_CALL_PLT = 17, 19

ESP32C3 = Chip(
    name="esp32c3",
    word_size=4,
    mpy_arch=11,  # rv32imc
    flags=(
        "--target=riscv32-none-elf",
        "-march=rv32imc",
        "-mabi=ilp32",
        "-msmall-data-limit=0",
        # Data lies at an unknown distance from the code, and the loader patches whole words only. So every address
        # must be loaded from a table in the code, which this feature asks for even where the symbol is local.
        "-fPIC",
        *("-Xclang", "-target-feature", "-Xclang", "+tagged-globals"),
        "-fno-jump-tables",  # their entries would be distances from data to code
        *("-mllvm", "-inline-threshold=30"),  # 50 is usual. A vehicle then has less room
    ),
    support_sources=("soft_float.c", "soft_division.c", "soft_truncation.c", "long_integers.c", "memory.c"),
    call_relocations=frozenset({_R_RISCV_JAL, _R_RISCV_CALL_PLT}),
    call_stack_bytes=0,
    stack_allowance=0,
    # The 64 kB with which the heap starts, and ESP-IDF's region at 0x3FCC0000. The stack has 16 kB.
    limits=Limits(code_bytes=110_000, heap_bytes=172_000, stack_bytes=12_000),
    largest_block_bytes=110_000,
    holds_autopilot=False,
    rates=Rates(default=500, most=500, most_on_i2c=500),
    pins=Pins(
        present=tuple(range(22)), flash=tuple(range(11, 18)), analogue=tuple(range(6)), uarts=(1,), spis=(1,), i2cs=(0,)
    ),
    firmware=Firmware("esp32", r"ESP32-?C3.*", "https://micropython.org/download/ESP32_GENERIC_C3/", flash_offset=0),
    pwm_channels=6,
    keeps_data_apart=True,
    has_stalling_usb=True,
    executable_alias=0x4038_0000 - 0x3FC8_0000,  # SRAM 1, on its two buses
)
