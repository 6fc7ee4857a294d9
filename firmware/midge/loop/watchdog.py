"""Resets the chip, and so stops the motors, if the loop hangs while armed."""

from machine import WDT, mem32

from midge.subset import const

_TIMEOUT = const(100)  # ms
_NEVER = const(1_000_000_000)  # ms: 11 days
_CLEAR_BITS = const(0x3000)  # an RP2 register's alias, at which writing a bit clears it
_ENABLE = 1 << 30


def start() -> WDT:
    return WDT(id=0, timeout=_TIMEOUT)


def stop(control_register: int) -> None:
    """MicroPython has no call for this, and a watchdog that runs on would break saving, the REPL and uploads."""
    if control_register:
        mem32[control_register + _CLEAR_BITS] = _ENABLE
    else:
        WDT(id=0, timeout=_NEVER)
