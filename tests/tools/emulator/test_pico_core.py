"""Images run on the bare emulated core."""

import struct

import pytest

from midge_tools.emulator.core import PicoCore
from midge_tools.errors import MidgeError
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.toolchain import link_image

SOURCE = r"""
#define APART __attribute__((noinline))
static int counter = 40, zeroed;
int count(void) { return ++counter + zeroed++; }
static int first(void) { return 11; }
static int second(void) { return 22; }
int (*choices[])(void) = {first, second};
int choose(int index) { return choices[index](); }
int weigh(int a, int b, int c, int d, int e, int f, int g) { return a + 2*b + 3*c + 4*d + 5*e + 6*f + 7*g; }
void scale(float *values, int length) { while (length--) values[length] = values[length] * 1.5f + 0.25f; }
float divide(float a, float b) { return a / b; }
float divide_in_interrupt(float a, float b) {
    *(volatile int *)0xd0000064 = 3;  // a division under way, whose state the routine must save
    return a / b;
}
long long divide_long(long long a, long long b) { return a / b; }
int remainder_of(int a, int b) { return a % b; }
__attribute__((naked)) void countdown(int turns) { __asm__("1: subs r0, #1\n bne 1b\n bx lr"); }
APART int fail(int code) { counter = code; return -1; }
int checked(int x) { return x < 0 ? fail(7) + 1 : x; }
int peek(volatile int *address) { return *address; }
void trap(void) { __builtin_trap(); }
void spin(void) { for (;;) __asm__ volatile(""); }

APART int inner(int x) { volatile int a[100]; for (int i = 0; i < 100; i++) a[i] = x; return a[x]; }
APART int shallow(int x) { volatile int a[10]; for (int i = 0; i < 10; i++) a[i] = x; return a[x]; }
int outer(int x) { volatile int a[50]; a[0] = x; return shallow(x) + inner(x) + a[x - 1]; }
int overflow(int x) { volatile int a[5000]; a[x] = x; return a[x]; }
APART int ping(int x);
APART int pong(int x) { return x ? ping(x - 1) * x + 1 : 0; }
APART int ping(int x) { return x ? pong(x - 1) * x + 2 : 0; }

void *const entries[] = {count, choose, weigh, scale, divide, remainder_of, countdown, checked, peek, trap, spin,
                         outer, overflow, ping, divide_in_interrupt, divide_long};
const void *mg_import(void) { return entries; }
"""


def bits(number):
    return struct.unpack("<I", struct.pack("<f", number))[0]


@pytest.fixture(scope="module")
def image():
    return link_image(CHIPS["rp2040"], SOURCE)


@pytest.fixture
def core(image):
    return PicoCore(image, cycle_limit=100_000)


def test_statics_start_as_written_and_persist_between_calls(core):
    assert [core.call("count").result for _ in range(2)] == [41, 43]


def test_tables_of_pointers_follow_the_image_to_its_address(core):
    assert [core.call("choose", index).result for index in range(2)] == [11, 22]


def test_arguments_past_the_fourth_and_negative_ones_arrive(core):
    assert core.call("weigh", 1, -1, 10, 100, 1000, 10_000, 100_000).result == 765_429


def test_floats_in_the_callers_memory_are_computed_through_the_rom(core):
    core.write(core.data_address, struct.pack("<3f", 1, -2, 0.5))
    core.call("scale", core.data_address, 3)
    assert struct.unpack("<3f", core.read(core.data_address, 12)) == (1.75, -2.75, 1.0)


def test_all_of_the_data_area_is_free_and_nothing_past_it(core):
    core.write(core.data_address, b"\xff" * core.data_size)
    assert core.call("count").result == 41
    with pytest.raises(MidgeError, match="RAM"):
        core.write(core.data_address + core.data_size, b"x")


@pytest.mark.parametrize("turns", [1, 1000])
def test_cycles_are_those_of_the_cortex_m0_plus_manual(core, turns):
    subtracts, taken_branches, last_branch, leave = turns, 2 * (turns - 1), 1, 2
    assert core.call("countdown", turns).cycles == subtracts + taken_branches + last_branch + leave


def test_a_call_stops_on_entering_the_named_function_and_leaves_it_intact(core):
    stopped = core.call("checked", -1, stop_at="fail")
    assert (stopped.stopped, stopped.result) == (True, 7)
    returned = core.call("checked", 5, stop_at="fail")
    assert (returned.stopped, returned.result) == (False, 5)
    assert core.call("checked", -1).result == 0


def test_the_stack_bound_is_the_deepest_chain_plus_the_allowance(image, core):
    measured = core.call("outer", 1).stack_bytes
    assert 600 <= measured <= 660  # arrays of 200 and 400 bytes, and saved registers
    assert 0 <= image.stack_bytes("outer") - image.chip.stack_allowance - measured <= 8
    assert core.call("countdown", 1).stack_bytes == 0


@pytest.mark.parametrize(
    ("symbol", "words"),
    [
        ("divide", (bits(1), bits(3))),
        ("divide", (bits(1), 0)),
        ("divide_in_interrupt", (bits(1), bits(3))),
        ("divide_long", (5, 6, 7, 0)),
        ("remainder_of", (-1_000_000, 7)),
    ],
)
def test_the_allowance_covers_assembly_and_rom_routines(image, core, symbol, words):
    assert 0 < core.call(symbol, *words).stack_bytes <= image.stack_bytes(symbol)


def test_recursion_has_no_stack_bound(image):
    with pytest.raises(MidgeError, match="recursive"):
        image.stack_bytes("ping")


@pytest.mark.parametrize(
    ("symbol", "words", "message"),
    [
        ("spin", (), "did not return within 100000 cycles.* in spin"),
        ("trap", (), "trapped.* in trap"),
        ("peek", (0x2001_0001,), "faulted.*aligned"),
        ("peek", (0x3000_0000,), "faulted.*invalid memory"),
        ("overflow", (1,), "faulted"),
        ("absent", (), "no symbol 'absent'"),
    ],
)
def test_a_call_gone_wrong_says_how_and_the_core_goes_on(core, symbol, words, message):
    with pytest.raises(MidgeError, match=message):
        core.call(symbol, *words)
    assert core.call("count").result == 41
