"""Loops of one call each, as ticks, in viper and as bytecode. call_costs.py times them."""

from time import ticks_diff, ticks_us

import micropython
from machine import mem32

from midge.subset import tick


@tick
def store(pin: object, n: int) -> None:
    for _ in range(n):
        mem32[0xD0000014] = 4


@tick
def method(pin: object, n: int) -> None:
    for _ in range(n):
        pin.value(1)


@tick
def call(pin: object, n: int) -> None:
    for _ in range(n):
        pin(1)


@tick
def clock(pin: object, n: int) -> int:
    t = 0
    for i in range(n):
        t = ticks_diff(ticks_us(), i)
    return t


@tick
def guarded(pin: object, n: int) -> None:
    for _ in range(n):
        try:
            mem32[0xD0000014] = 4
        except OSError:
            pass


@tick
def caught(pin: object, n: int) -> None:
    for _ in range(n):
        try:
            raise ValueError("x")
        except ValueError:
            pass


def bytecode_method(pin, n):
    for _ in range(n):
        pin.value(1)


@micropython.viper
def viper_method(pin, n: int):
    for _ in range(n):
        pin.value(1)


def bytecode_clock(pin, n):
    for i in range(n):
        ticks_diff(ticks_us(), i)
