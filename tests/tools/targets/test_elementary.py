"""The elementary functions against NumPy's 64-bit ones, and the emulated RP2040 against this computer."""

import ctypes

import numpy as np
import pytest

from midge_tools.emulator.core import PicoCore
from midge_tools.targets.chips import CHIPS
from midge_tools.targets.toolchain import link_image, link_library
from tools.targets.elementary_cases import (
    A_THIRD_OF_A_MILLION,
    BINARY,
    NAMES,
    NEAR_QUARTER_TURNS,
    arguments,
    floats,
    with_neighbours,
)

ULP_LIMITS = dict.fromkeys(NAMES, 0.7) | {"pow": 1.0, "floor": 0.0, "fmod": 0.0}

SOURCE = '#include "elementary.h"\n' + "".join(
    f"void map_{name}(float *x, const float *y, int count) {{"
    f" for (int i = 0; i < count; i++) x[i] = mg_{name}({'x[i], y[i]' if name in BINARY else 'x[i]'}); }}\n"
    for name in NAMES
)
ENTRY = f"""
void *mg_fun_table, *mg_qstr_table, *mg_roots;
static void *const kept[] = {{{", ".join(f"map_{name}" for name in NAMES)}}};
const void *mg_import(void) {{ return kept; }}
"""

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")


@pytest.fixture(scope="module")
def on_host():
    library = ctypes.CDLL(str(link_library(SOURCE)))

    def evaluate(name, x, y=0):
        x, y = (np.array(each, dtype=np.float32, order="C", ndmin=1) for each in np.broadcast_arrays(x, y))
        library[f"map_{name}"](x.ctypes, y.ctypes, len(x))
        return x

    return evaluate


@pytest.fixture(scope="module")
def pico():
    return PicoCore(link_image(CHIPS["rp2040"], SOURCE + ENTRY))


def on_pico(pico, name, x, y):
    """The results, and the cycles that each took with its share of the loop."""
    pico.write(pico.data_address, x.tobytes() + y.tobytes())
    call = pico.call(f"map_{name}", pico.data_address, pico.data_address + x.nbytes, len(x))
    return np.frombuffer(pico.read(pico.data_address, x.nbytes), np.float32), call.cycles / len(x)


@pytest.mark.parametrize("name", NAMES)
def test_results_are_within_an_ulp_and_special_values_are_c99s(on_host, name):
    x, y = arguments(name, A_THIRD_OF_A_MILLION)
    result = on_host(name, x, y)
    # C99 leaves signalling NaNs undefined, so the reference gets quiet ones.
    wide = [np.where(np.isnan(each), np.nan, each.astype(float)) for each in (x, y)]
    exact = getattr(np, name)(*wide[: 1 + (name in BINARY)])
    rounded = floats(exact)

    finite, number = np.isfinite(rounded), ~np.isnan(rounded)
    np.testing.assert_array_equal(result[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(result[number]), np.signbit(rounded[number]))
    ulp = 2.0 ** (np.frexp(np.maximum(abs(exact), 2.0**-126))[1] - 24)
    error = np.where(finite, abs(result - exact) / ulp, 0)
    worst = np.argmax(error)
    assert error[worst] <= ULP_LIMITS[name], (x[worst], y[worst])


@pytest.mark.parametrize("name", NAMES)
def test_the_rp2040_gives_the_same_bits_as_the_host(on_host, pico, name):
    x, y = arguments(name, 500, seed=1)
    result, _ = on_pico(pico, name, x, y)
    np.testing.assert_array_equal(result.view(np.uint32), on_host(name, x, y).view(np.uint32))


def test_whole_powers_that_a_float_can_hold_are_exact(on_host):
    cases = [(base, n, base**n) for base in range(-300, 301) for n in range(25) if abs(base**n) <= 2**24]
    cases += [(2, n, 2.0**n) for n in range(-149, 128)]
    cases += [(root**2, 0.5, root) for root in range(4097)]
    x, y, expected = floats(cases).T
    np.testing.assert_array_equal(on_host("pow", x, y), expected)


def test_logarithms_of_powers_of_their_base_are_whole(on_host):
    np.testing.assert_array_equal(on_host("log2", 2.0 ** np.arange(-149, 128)), np.arange(-149, 128))
    np.testing.assert_array_equal(on_host("log10", 10.0 ** np.arange(11)), np.arange(11))
    assert on_host("log", 1) == 0
    assert on_host("exp", 0) == 1


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [("sin", -1, 1), ("cos", -1, 1), ("tanh", -1, 1), ("expm1", -1, 0), ("exp", 0, 1), ("cosh", 1, np.inf)],
)
def test_results_for_negative_arguments_stay_in_the_functions_range(on_host, name, low, high):
    x = np.concatenate([arguments(name, 50_000)[0], with_neighbours(NEAR_QUARTER_TURNS, reach=200)])
    result = on_host(name, -abs(x[np.isfinite(x)]))
    assert low <= result.min()
    assert result.max() <= high


@pytest.mark.parametrize(
    ("name", "budget"), [("sin", 280), ("cos", 280), ("exp", 250), ("expm1", 280), ("log", 500), ("atan2", 500)]
)
def test_common_functions_keep_to_their_cycle_budgets(pico, name, budget):
    x, y = floats(np.random.default_rng(2).uniform(0, np.pi, (2, 200)))
    _, cycles = on_pico(pico, name, x, y)
    assert cycles <= budget


def test_an_image_holds_only_the_functions_that_it_uses():
    source = '#include "elementary.h"\nfloat mg_import(float x) { return mg_exp(x); }'
    symbols = link_image(CHIPS["rp2040"], source).symbols
    assert [name for name in NAMES if f"mg_{name}" in symbols] == ["exp"]
