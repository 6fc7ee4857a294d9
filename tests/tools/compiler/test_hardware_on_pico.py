"""Ticks among the real objects and interrupts of stock firmware, on the emulated Pico."""

import textwrap
from contextlib import closing
from pathlib import Path

import pytest

from compiled import needs_firmware
from firmware.drivers.test_outputs_on_pico import Pico
from midge_host.runtimes import backends
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.build import build
from midge_tools.packaging.program import check

PROGRAM = Path(__file__).parents[1] / "programs" / "interrupts.py"
pytestmark = needs_firmware

SET_UP = """
import io, machine, micropython, rp2, sys, time
from array import array
from machine import ADC, I2C, PWM, SPI, UART, Pin, Timer, mem32
import interrupts

def locked(tick, a, b):
    micropython.heap_lock()
    try:
        return tick(a, b)
    finally:
        micropython.heap_unlock()
"""


@pytest.fixture(scope="module")
def board():
    with closing(backends.console(check(Sources([PROGRAM])), backends.PICO)) as console:
        console.execute(SET_UP)
        yield lambda script: console.execute(textwrap.dedent(script)).split()


def test_calls_of_the_boards_objects_allocate_nothing(board):
    printed = board("""
        pwm = PWM(Pin(2), freq=1000)
        loop = interrupts.Loop(Pin(5, Pin.OUT), SPI(0), UART(1), pwm, ADC(26))
        print(locked(interrupts.Loop.step, loop, 32768), pwm.duty_u16())
    """)
    assert printed == ["32768", "32768"]


def test_a_state_machine_takes_and_gives_whole_words_with_the_heap_locked(board):
    printed = board("""
        @rp2.asm_pio()
        def echo():
            pull()
            mov(isr, osr)
            push()
        state_machine = rp2.StateMachine(0, echo)
        state_machine.active(1)
        words = array("i", [-1, 2**30, -2**31, 80])
        locked(interrupts.round_trip, state_machine, words)
        state_machine.active(0)
        print(*words)
    """)
    assert list(map(int, printed)) == [0xFFFF_FFFF >> 4, 2**30 >> 4, 2**31 >> 4, 5]


def test_mem32_agrees_with_the_interpreters(board):
    printed = board("""
        import uctypes
        word, read = array("I", [0]), array("i", [0])
        for value in (5, 0xFFFFFFFF):
            interrupts.poke(uctypes.addressof(word), value, read)
            print(read[0] == mem32[uctypes.addressof(word)], hex(word[0]))
    """)
    assert printed == ["True", "0x80000005", "True", "0xffffffff"]


def test_a_bus_error_is_caught_with_the_heap_locked_or_names_its_line(board):
    printed = board("""
        bus = machine.SoftI2C(Pin(8), Pin(9), timeout=100)
        print(locked(interrupts.is_there, bus, bytearray(1)))
        try:
            interrupts.probe(bus, bytearray(1))
        except OSError as error:
            sys.print_exception(error)
    """)
    line = PROGRAM.read_text().splitlines().index("    bus.readfrom_into(0x55, buffer)") + 1
    assert printed[0] == "False"
    assert f'File "interrupts.py", line {line}, in probe OSError' in " ".join(printed)


def test_a_tick_is_a_timers_callback(board):
    printed = board("""
        shared = interrupts.Shared()
        timer = Timer(freq=5000, callback=shared.on_interrupt)
        time.sleep_ms(5)
        timer.deinit()
        time.sleep_ms(1)
        print(shared.count > 10, shared.take() == shared.count // 2, shared.wrong)
    """)
    assert printed == ["True", "True", "0"]


def test_a_hard_interrupts_tick_leaves_the_tick_that_it_interrupts_right(board):
    """Not every firmware's Timer can be hard, so a state machine interrupts."""
    printed = board("""
        @rp2.asm_pio()
        def pulse():
            irq(rel(0))[31]
        shared = interrupts.Shared()
        alone = shared.work(3000)
        source = rp2.StateMachine(1, pulse, freq=32 * 9973)
        source.irq(shared.on_interrupt, hard=True)
        source.active(1)
        interrupted, count = shared.work(3000), shared.count
        side = shared.wait(count + 20)
        source.active(0)
        print(interrupted == alone, count > 100, side, shared.wrong, shared.faults == shared.count // 2)
    """)
    assert printed == ["True", "True", "1", "0", "True"]


def test_a_tick_is_a_pins_hard_callback(pico_firmware):
    pico = Pico(pico_firmware)
    pico.run("pass")  # past a second greeting, if the first was slow
    pico.install(build(check(Sources([PROGRAM])), backends.PICO).files)
    start = "import interrupts; from machine import Pin; shared = interrupts.Shared()"
    assert pico.run(f"{start}; Pin(4, Pin.IN).irq(shared.on_interrupt, Pin.IRQ_RISING, hard=True)") == ""
    for level in (False, True) * 3:
        pico.chip.gpio[4].set_input_value(level)
        pico.run("pass")
    assert pico.run("print(shared.count, shared.faults, shared.wrong)") == "3 1 0"
