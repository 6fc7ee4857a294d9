"""The ESP32: Xtensa LX6 cores with register windows, and a floating-point unit with no divide instruction."""

from midge_tools.targets.chips.chip import Chip, Firmware, Limits, Pins, Rates

R_XTENSA_32, R_XTENSA_SLOT0_OP = 1, 20  # relocations of a word, and of an instruction's operand
# Ten times those of -Os. Against them, LLVM's fixed bonus for a function with one caller no longer joins the flight
# stack into functions of 20 kB. To load one of those the heap may grow, into the RAM that the rest of the code needs.
_INLINING = ("-inline-instr-cost=50", "-inline-call-penalty=250", "-inline-threshold=500")

ESP32 = Chip(
    name="esp32",
    word_size=4,
    mpy_arch=10,  # xtensawin
    flags=("--target=xtensa", *(word for cost in _INLINING for word in ("-mllvm", cost))),
    support_sources=("xtensa.S", "pieces.c", "soft_division.c", "long_integers.c", "memory.c"),
    call_relocations=frozenset({R_XTENSA_SLOT0_OP}),  # a call loads its target from a literal
    call_stack_bytes=0,
    stack_allowance=16,  # a caller's registers are spilled below its callee's stack pointer
    # MicroPython 1.26 has 56 kB of heap, and can grow it into 128 kB of executable RAM. The stack has 16 kB.
    limits=Limits(code_bytes=120_000, heap_bytes=175_000, stack_bytes=12_000),
    code_only_bytes=10_000,
    largest_block_bytes=107_000,  # 0x3FFE4350 to 0x40000000, less the collector's tables
    # Every transfer blocks. docs/reference/esp32.md has the sums.
    rates=Rates(default=500, most=1000, most_on_i2c=500),
    clocks=(160, 240),
    default_clock=240,
    pins=Pins(
        present=(*range(20), 21, 22, 23, 25, 26, 27, *range(32, 40)),
        flash=tuple(range(6, 12)),
        input_only=tuple(range(34, 40)),
        analogue=(0, 2, 4, 12, 13, 14, 15, 25, 26, 27, *range(32, 40)),
        uarts=(1, 2),
        spis=(2, 1),
        i2cs=(0,),
    ),
    pwm_channels=16,
    firmware=Firmware(
        "esp32",
        r"ESP32(?!-?[SCHP]\d).*",
        "https://micropython.org/download/ESP32_GENERIC/",
        flash_offset=0x1000,
    ),
    keeps_data_apart=True,
    back_end="xtensa",
)
