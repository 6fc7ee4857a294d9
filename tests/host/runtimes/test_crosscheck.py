"""A cross-check finds where two compiled runtimes part, and the ARM image never parts from the host's library."""

from dataclasses import replace

import numpy as np
import pytest

from compiled import needs_firmware
from midge_host.bench.flight_workloads import flight_workloads
from midge_host.runtimes import backends
from midge_host.runtimes.crosscheck import Crosscheck
from midge_tools.packaging.program import check


@pytest.fixture(scope="module")
def stack():
    modules, workloads = flight_workloads()
    return modules, check(modules.sources), workloads


class Nudged:
    """A runtime that reads one input a little high whenever it has a given value."""

    def __init__(self, backend, path, value):
        self.backend, self.path, self.value = backend, path, value

    def run(self, job):
        rows = job.inputs[self.path]
        rows = np.where(rows == self.value, rows + 0.01, rows)
        return self.backend.run(replace(job, inputs={**job.inputs, self.path: rows}))


def test_a_difference_is_traced_to_the_tick_and_the_private_field_where_it_began(stack):
    modules, program, (attitude, *_) = stack
    native = backends.native(program, modules)
    nudged = Nudged(native, "sample.accelerometer", attitude.inputs["sample.accelerometer"][1500, 0])
    result = Crosscheck({"native": native, "nudged": nudged}, modules.sources, attitude)
    for rows in (slice(1000), slice(1000, None)):
        result.feed({path: values[rows] for path, values in attitude.inputs.items()})
    assert result.difference.tick == 1501
    assert "first differs at tick 1501, in _" in result.summary()


def assert_same_bits(stack, backend, ticks):
    modules, program, workloads = stack
    runtimes = {"native": backends.native(program, modules), "arm": backend}
    for workload in workloads:
        result = Crosscheck(runtimes, modules.sources, workload)
        result.feed({path: values[:ticks] for path, values in workload.inputs.items()})
        assert result.summary().endswith("native and arm agree bit for bit")


def test_the_arm_image_gives_the_hosts_bits_on_the_emulated_core(stack):
    assert_same_bits(stack, backends.emulated_core(stack[1], stack[0]), ticks=1500)


@needs_firmware
def test_the_pico_build_gives_the_hosts_bits_in_stock_firmware(stack):
    backend = backends.micropython(stack[1], stack[0], backends.PICO)
    try:
        assert_same_bits(stack, backend, ticks=100)
    finally:
        backend.close()
