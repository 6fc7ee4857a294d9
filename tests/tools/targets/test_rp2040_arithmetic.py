"""The RP2040's run-time routines on the emulated core, against this computer's IEEE 754 and Python's integers."""

import itertools
import operator
import struct

import numpy as np
import pytest

from midge_tools.emulator.core import PicoCore
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.toolchain import link_image
from tools.targets.operands import SMALLEST_NORMAL, float_pairs, integer_pairs, integers

ARITHMETIC = {
    "__aeabi_fadd": operator.add,
    "__aeabi_fsub": operator.sub,
    "__aeabi_frsub": lambda a, b: b - a,
    "__aeabi_fmul": operator.mul,
    "__aeabi_fdiv": operator.truediv,
    "mg_sqrt": lambda a, _: np.sqrt(a),
}
COMPARISONS = {f"__aeabi_fcmp{name}": getattr(operator, name) for name in ("eq", "lt", "le", "gt", "ge")}
COMPARISONS["__aeabi_fcmpun"] = lambda a, b: np.isnan(a) | np.isnan(b)
INTEGER_ROUTINES = ["i2f", "ui2f", "l2f", "ul2f", "f2iz", "f2uiz", "idiv", "idivmod", "uidiv", "uidivmod"]
INTEGER_ROUTINES += ["lmul", "llsl", "llsr", "lasr", "ldivmod", "uldivmod"]
EXTREMES = {"mg_least": min, "mg_most": max}
NUMERIC = [*ARITHMETIC, *EXTREMES, *COMPARISONS, *(f"__aeabi_{name}" for name in INTEGER_ROUTINES)]
ALIGNMENTS = {"": 1, "4": 4, "8": 8}
MEMORY = ["memcpy", "memmove", "memset"]
MEMORY += [f"__aeabi_mem{name}{suffix}" for name in ("cpy", "move", "set", "clr") for suffix in ALIGNMENTS]

SOURCE = f"""
#include <stdint.h>

void *mg_fun_table, *mg_qstr_table, *mg_roots;
{"".join(f'void routine_{name}(void) __asm__("{name}");' for name in NUMERIC + MEMORY)}

// Replace each row of four words with r0 to r3 as the routine leaves them.
__attribute__((naked)) void map(void *routine, uint32_t *rows, uint32_t *end) {{
    __asm__("push {{r4-r6, lr}}; movs r4, r0; movs r5, r1; movs r6, r2;"
            "1: ldm r5!, {{r0-r3}}; blx r4; subs r5, #16; stm r5!, {{r0-r3}}; cmp r5, r6; bne 1b; pop {{r4-r6, pc}}");
}}

// Call a routine as an interrupt would, after `step` steps of another division of words[2] by words[3].
void interrupt_division(uint32_t (*routine)(uint32_t, uint32_t), uint32_t *words, int is_signed, int step) {{
    volatile uint32_t *divider = (volatile uint32_t *)0xD0000060;
    divider[2 * is_signed] = words[2];
    if (step == 1) words[0] = routine(words[0], words[1]);
    divider[2 * is_signed + 1] = words[3];
    if (step == 2) words[0] = routine(words[0], words[1]);
    words[3] = divider[5];
    if (step == 3) words[0] = routine(words[0], words[1]);
    words[2] = divider[4];
}}

static void *const kept[] = {{map, interrupt_division, {", ".join(f"routine_{name}" for name in NUMERIC + MEMORY)}}};
const void *mg_import(void) {{ return kept; }}
"""

ROWS_AT_ONCE = 10_000

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")


@pytest.fixture(scope="module")
def image():
    return link_image(CHIPS["rp2040"], SOURCE)


@pytest.fixture(scope="module")
def pico(image):
    return PicoCore(image)


def run(pico, name, *operands, result):
    """Apply a routine to arrays of operands. Each row returned is r0 to r3, read as the type `result`."""
    words = np.hstack([np.ascontiguousarray(each).view(np.uint32).reshape(len(each), -1) for each in operands])
    rows = np.pad(words, [(0, 0), (0, 4 - words.shape[1])])
    output = b""
    for start in range(0, len(rows), ROWS_AT_ONCE):
        data = rows[start : start + ROWS_AT_ONCE].tobytes()
        pico.write(pico.data_address, data)
        pico.call("map", pico.address_of(name), pico.data_address, pico.data_address + len(data))
        output += pico.read(pico.data_address, len(data))
    return np.frombuffer(output, result).reshape(len(rows), -1)


def flushed(values):
    return np.where(abs(values) < SMALLEST_NORMAL, np.copysign(np.float32(0), values), values)


def divide_toward_zero(a, b):
    quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    return [quotient, a - quotient * b]


def wrong_results(pico, name, a, b):
    """Rows of operands, result and expected result."""
    result = run(pico, name, a, b, result=np.float32)[:, 0]
    expected = flushed(ARITHMETIC[name](flushed(a), flushed(b)))
    if name == "__aeabi_fdiv":  # a subnormal quotient is flushed even where it would have rounded up to a normal
        expected = np.where(abs(a.astype(float) / b) < SMALLEST_NORMAL, np.copysign(0 * expected, expected), expected)
    same = (result.view(np.uint32) == expected.view(np.uint32)) | (np.isnan(result) & np.isnan(expected))
    return np.transpose([a, b, result, expected])[~same]


@pytest.mark.parametrize("name", ARITHMETIC)
def test_arithmetic_is_ieee_with_subnormals_flushed(pico, name):
    assert wrong_results(pico, name, *float_pairs(1000)).tolist() == []


@pytest.mark.parametrize("name", ["__aeabi_fadd", "__aeabi_fmul", "__aeabi_fdiv", "mg_sqrt"])
@pytest.mark.long
def test_arithmetic_is_right_on_a_million_pairs(pico, name):
    assert wrong_results(pico, name, *float_pairs(91_000, seed=1)).tolist() == []


@pytest.mark.parametrize("name", ["__aeabi_fadd", "__aeabi_fmul"])
def test_sums_and_products_are_right_for_every_pair_of_exponents(pico, name):
    random = np.random.default_rng(0)
    exponents = np.indices((256, 256)).reshape(2, -1)
    signs, one_bit = random.integers(2, size=exponents.shape), 1 << random.integers(24, size=exponents.shape)
    patterns = [random.integers(2**23, size=exponents.shape), one_bit >> 1, one_bit - 1, 2**23 - one_bit]
    mantissas = np.choose(random.integers(len(patterns), size=exponents.shape), patterns)
    a, b = (signs << 31 | exponents << 23 | mantissas).astype(np.uint32).view(np.float32)
    assert wrong_results(pico, name, a, b).tolist() == []


@pytest.mark.parametrize(("name", "budget"), [("fadd", 55), ("fsub", 58), ("fmul", 46), ("fdiv", 110), ("fcmplt", 22)])
def test_ordinary_operations_keep_to_their_cycle_budgets(pico, name, budget):
    pairs = np.random.default_rng(0).uniform(-10, 10, (200, 2)).astype(np.float32).view(np.uint32)
    assert np.mean([pico.call(f"__aeabi_{name}", *pair).cycles for pair in pairs.tolist()]) <= budget


@pytest.mark.parametrize("name", COMPARISONS)
def test_comparisons_are_ieee(pico, name):
    a, b = float_pairs(300)
    np.testing.assert_array_equal(run(pico, name, a, b, result=np.uint32)[:, 0], COMPARISONS[name](a, b))


@pytest.mark.parametrize("name", EXTREMES)
def test_the_least_and_the_most_are_pythons(pico, name):
    a, b = float_pairs(300)
    expected = np.array(list(map(EXTREMES[name], a, b)), np.float32)
    np.testing.assert_array_equal(run(pico, name, a, b, result=np.uint32)[:, 0], expected.view(np.uint32))


@pytest.mark.parametrize(("name", "kind"), [("i2f", "i4"), ("ui2f", "u4"), ("l2f", "i8"), ("ul2f", "u8")])
def test_integers_round_to_the_nearest_even_float(pico, name, kind):
    values = integers(kind, 500)
    result = run(pico, f"__aeabi_{name}", values, result=np.uint32)[:, 0]
    np.testing.assert_array_equal(result, values.astype(np.float32).view(np.uint32))


@pytest.mark.parametrize(("name", "kind"), [("f2iz", "i4"), ("f2uiz", "u4")])
def test_floats_truncate_to_integers_and_saturate(pico, name, kind):
    values = np.concatenate([float_pairs(200)[0], integers("i8", 200).astype(np.float32)])
    expected = np.clip(np.nan_to_num(values.astype(float)), np.iinfo(kind).min, np.iinfo(kind).max).astype(kind)
    np.testing.assert_array_equal(run(pico, f"__aeabi_{name}", values, result=kind)[:, 0], expected)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("idiv", "i4"), ("idivmod", "i4"), ("uidiv", "u4"), ("uidivmod", "u4"), ("ldivmod", "i8"), ("uldivmod", "u8")],
)
def test_integer_division_truncates(pico, name, kind):
    a, b = integer_pairs(kind, 100)
    defined = (b != 0) & ~((a == np.iinfo(kind).min) & (b == -1))
    a, b = a[defined], b[defined]
    results = 2 if name.endswith("mod") else 1
    expected = [divide_toward_zero(*pair)[:results] for pair in zip(a.tolist(), b.tolist(), strict=True)]
    assert run(pico, f"__aeabi_{name}", a, b, result=kind)[:, :results].tolist() == expected


def test_long_multiplication_wraps(pico):
    a, b = integer_pairs("i8", 500)
    np.testing.assert_array_equal(run(pico, "__aeabi_lmul", a, b, result="i8")[:, 0], a * b)


@pytest.mark.parametrize(
    ("name", "kind", "shift"),
    [("llsl", "u8", operator.lshift), ("llsr", "u8", operator.rshift), ("lasr", "i8", operator.rshift)],
)
def test_long_shifts_move_bits_between_words(pico, name, kind, shift):
    values = integers(kind, 300)
    places = np.arange(len(values), dtype=np.uint32) % 64
    result = run(pico, f"__aeabi_{name}", values, places, result=kind)[:, 0]
    np.testing.assert_array_equal(result, shift(values, places.astype(kind)))


@pytest.mark.parametrize("step", [1, 2, 3])
@pytest.mark.parametrize(("is_signed", "dividend"), [(0, 4_000_000_003), (1, -1_000_003)])
@pytest.mark.parametrize(
    ("name", "code", "a", "b", "quotient"),
    [("fdiv", "f", 7.5, -2.5, -3.0), ("idiv", "i", -100, 7, -14), ("uidiv", "I", 2**32 - 1, 5, 858_993_459)],
)
def test_a_division_in_an_interrupt_spoils_neither_itself_nor_the_one_interrupted(
    pico, name, code, a, b, quotient, is_signed, dividend, step
):
    layout = struct.Struct(f"<2{code}2{'i' if is_signed else 'I'}")
    pico.write(pico.data_address, layout.pack(a, b, dividend, 10))
    call = pico.call("interrupt_division", pico.address_of(f"__aeabi_{name}"), pico.data_address, is_signed, step)
    assert layout.unpack(pico.read(pico.data_address, 16)) == (quotient, b, *divide_toward_zero(dividend, 10))
    assert call.stack_bytes <= CHIPS["rp2040"].stack_allowance


@pytest.mark.parametrize("name", NUMERIC)
def test_the_stack_stays_within_the_images_bound(image, pico, name):
    operands = [0, 0x3FC0_0000, 0xC040_0000, 0x7F80_0000]
    deepest = max(pico.call(name, a, b, 3, 1).stack_bytes for a, b in itertools.product(operands, repeat=2))
    assert deepest <= image.stack_bytes(name)


@pytest.mark.parametrize("name", MEMORY)
def test_memory_routines_change_exactly_the_bytes_asked(pico, name):
    alignment = ALIGNMENTS.get(name[-1], 1)
    before, base = bytes(range(1, 129)), pico.data_address
    targets = [offset for offset in (8, 9, 10, 11, 12, 16) if offset % alignment == 0]
    sources = [offset for offset in ((0, 7, 8, 12, 13, 16) if "move" in name else (64, 65)) if offset % alignment == 0]
    for target, source, size in itertools.product(targets, sources, (0, 1, 3, 4, 7, 16, 23, 40)):
        if "cpy" in name or "move" in name:
            words, content = (base + source, size), before[source : source + size]
        elif "clr" in name:
            words, content = (size,), bytes(size)
        else:
            words, content = (0x1AB, size) if name == "memset" else (size, 0x1AB), b"\xab" * size
        pico.write(base, before)
        call = pico.call(name, base + target, *words)
        assert pico.read(base, len(before)) == before[:target] + content + before[target + size :]
        assert name.startswith("__aeabi") or call.result == base + target
