"""A loop over a CRC's bits becomes a table. Whether it does or not, it must give CPython's answer."""

from itertools import product
from random import Random

import pytest

from compiled import open_runtime, write
from midge_host.runtimes.job import make_job

STEPS = {
    "left": "c = (c << 1) ^ {poly} if c & {top} else c << 1",
    "left_masked": "c = ((c << 1) ^ ({poly} if c & {top} != 0 else 0)) & {mask}",
    "right": "c = c >> 1 ^ {poly} if c & 1 else c >> 1",
    "right_if_clear": "c = c >> 1 ^ {poly} if not c & 1 else c >> 1",
    "two_taps": "c = (c >> 1 ^ {poly} if c & 3 else c >> 1)",  # which is not linear
    "or": "c = c >> 1 | {poly} if c & 1 else c >> 1",  # nor is this
    "spreading": "c = (c ^ c << 3 ^ {poly}) & {mask}",  # linear, but in more than eight bits
}
CASES = list(product(STEPS, (5, 8, 16, 24, 32), (4, 8)))


def source(step, bits, turns):
    mask, poly = 2**bits - 1, Random(bits).getrandbits(bits) | 1
    return f"""
@tick
def {step}_{bits}_{turns}(data: bytes) -> int:
    c = {mask}
    for byte in data:
        c ^= byte << {max(bits - 8, 0) * step.startswith("left")}
        for _ in range({turns}):
            {STEPS[step].format(poly=poly, top=2 ** (bits - 1), mask=mask)}
    return c & {mask}
"""


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    text = "from midge.subset import tick\n" + "".join(source(*case) for case in CASES)
    with open_runtime("pico-core", write(tmp_path_factory.mktemp("checksums"), checksums=text)) as runtime:
        yield runtime


@pytest.mark.parametrize(("step", "bits", "turns"), CASES)
def test_it_gives_cpythons_answer(runtime, step, bits, turns):
    tick, data = getattr(runtime.module("checksums"), f"{step}_{bits}_{turns}"), Random(1).randbytes(40)
    for length in (0, 1, 2, 40):
        assert runtime.call(tick, data[:length]) == tick(data[:length])


@pytest.mark.parametrize("name", ["left_16_8", "left_masked_8_8", "right_16_8", "right_32_8"])
def test_a_byte_takes_fewer_cycles_than_two_for_each_bit(runtime, name):
    job = make_job(getattr(runtime.module("checksums"), name), (bytes(range(256)),), {}, {}, [])
    assert runtime._backend.run(job).measures["microseconds"][0] * 125 / 256 < 16
