"""The Pico's budgets, and the sizes for other boards. Emulated cycles and allocation are exact on any computer."""

import json
import os
import re
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from compiled import needs_chip_tools, needs_firmware, needs_unix_port, write
from midge.control.mixer import SATURATED
from midge_host.bench.flight_workloads import flight_workloads, other_workloads
from midge_host.bench.measure import _heap_of_autopilot
from midge_host.bench.worst_ticks import peaks, times
from midge_host.cli import main
from midge_host.runtimes import backends
from midge_host.runtimes.interpreter import Interpreter
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.compiler.emit import entry_symbol
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check
from midge_tools.targets.chips import CHIPS


def bench(**environment):
    command = [sys.executable, "-m", "midge_host", "bench", "--board", "pico", "--json"]
    figures = json.loads(subprocess.check_output(command, env={**os.environ, **environment}))
    return figures, {kernel["name"]: kernel for kernel in figures["kernels"]}


@needs_unix_port
@pytest.mark.long
def test_the_kernels_keep_their_budgets_with_no_firmware_file():
    figures, kernels = bench(MIDGE_PICO_FIRMWARE="")
    assert list(figures) == ["kernels", "code_bytes", "heap_bytes", "stack_bytes"]
    assert list(kernels["mixer"]) == ["name", "mean_us", "worst_us", "bytecode_us", "allocated_bytes"]
    assert 0 < kernels["attitude"]["mean_us"] <= 400
    assert min(kernels[name]["mean_us"] for name in ("cholesky_solve_6x6", "se3_exp_compose_log")) > 0
    assert 0 < kernels["mixer"]["worst_us"] <= 80
    assert 0 < kernels["autopilot"]["worst_us"] <= 750
    assert 0 < kernels["companion"]["worst_us"] <= 750
    assert {(kernel["allocated_bytes"], kernel["bytecode_us"]) for kernel in kernels.values()} == {(0, None)}
    assert figures["heap_bytes"] is None


@needs_firmware
def test_every_kernel_is_twenty_times_faster_than_its_bytecode():
    figures, kernels = bench()
    for name in ("autopilot", "companion"):  # as bytecode they do not fit
        assert kernels.pop(name)["allocated_bytes"] == 0
    assert {name for name, kernel in kernels.items() if kernel["bytecode_us"] < 20 * kernel["mean_us"]} == set()
    assert {kernel["allocated_bytes"] for kernel in kernels.values()} == {0}
    assert figures["heap_bytes"] > figures["code_bytes"]


@pytest.fixture(scope="module")
def stack():
    modules, workloads = flight_workloads()
    return modules, check(modules.sources), [*workloads, *other_workloads()]


@needs_unix_port
def test_making_an_autopilot_interns_too_few_names_to_need_another_pool(stack):
    """MicroPython's pools of 20, 40 ... 640 hold 1,260. The next takes 9 kB in one piece, which a Pico then lacks."""
    with closing(backends.console(stack[1], backends.UNIX)) as console:
        _heap_of_autopilot(console)
        report = console.execute("import micropython\nmicropython.qstr_info()")
    assert 1000 < int(re.search(r"n_qstr=(\d+)", report)[1]) <= 1260


@needs_unix_port
def test_importing_the_library_leaves_the_free_heap_in_one_piece(stack):
    with closing(backends.console(stack[1], backends.UNIX)) as console:
        report = console.execute(
            "import gc, micropython, midge.autopilot.autopilot\ngc.collect()\nmicropython.mem_info()"
        )
    free, largest = (int(re.search(rf"{label}: (\d+)", report)[1]) for label in ("free", "max free sz"))
    assert free - 32 * largest < 40_000  # blocks of 32 bytes


STAGES = {"Estimator.sense", "Estimator.advance", "Estimator.work"}  # timed together, as `estimator`


def test_every_tick_of_the_flight_stack_has_a_workload(stack):
    _, program, workloads = stack
    ticks = [entry.function.source.name for entry in program.code.entries]
    assert sorted(workload.make().tick.__qualname__ for workload in workloads) == sorted(set(ticks) - STAGES)


def test_the_mixer_is_timed_both_saturated_and_not(stack):
    (mixer,) = (workload for workload in stack[2] if workload.name == "mixer")
    statuses = Interpreter().run(replace(mixer, outputs=["return"]).job(mixer.make())).outputs["return"]
    assert 0.4 <= (statuses == SATURATED).mean() <= 0.6


def test_the_autopilots_flights_saturate_the_rotors_reset_the_estimate_explore_and_land(stack):
    modules, program, workloads = stack
    (autopilot,) = (workload for workload in workloads if workload.name == "autopilot")
    _, outdoors, _, indoors = autopilot.searched()
    native = backends.native(program, modules)
    outputs = ["self.guidance.armed", "self.pulses", "self.estimator.state.position_jumps"]
    out, inside = (native.run(replace(leg, outputs=outputs).job(leg.make())).outputs for leg in (outdoors, indoors))
    assert out["self.pulses"].max() == pytest.approx(2000.0, abs=0.01)
    assert abs(out["self.estimator.state.position_jumps"]).max() > 20.0
    assert [(leg["self.guidance.armed"][0], leg["self.guidance.armed"][-1]) for leg in (out, inside)] == [
        (True, False)
    ] * 2
    assert indoors.count > 30_000


RARE = """
    from math import sin

    from midge.subset import tick

    class Worker:
        count: int
        total: float

        def __init__(self) -> None:
            self.count, self.total = 0, 0.5

        @tick
        def step(self, work: int) -> None:
            self.count += 1
            for _ in range(work + 3 * (self.count == 12_346)):
                self.total = sin(self.total + 1.0)
"""


def test_one_long_tick_among_thousands_is_found_with_the_state_that_makes_it_long(tmp_path):
    modules = HostModules(Sources([write(tmp_path, rare=RARE)]))
    program = check(modules.sources)

    def leg(name, count):
        return Workload(
            name, lambda: Subject(modules.get("rare").Worker().step, (0,)), {"work": np.arange(count) % 9}, []
        )

    longest, *_ = peaks(program, modules, [leg("short", 50), leg("long", 20_000)])
    assert (longest.leg, longest.tick) == ("long", 12_345)
    core = backends.emulated_core(program, modules)
    assert next(times(core, longest.workload))[0] > 1.05 * next(times(core, leg("ordinary", 9))).max()


def test_no_tick_goes_deeper_than_its_stack_bound(stack):
    modules, program, workloads = stack
    core, image = backends.emulated_core(program, modules), program.image(backends.PICO)
    names = [entry.function.source.name for entry in program.code.entries]
    for workload in workloads:
        subject = workload.make()
        deepest = core.run(workload.job(subject, slice(200))).measures["stack_bytes"].max()
        assert 0 < deepest <= image.stack_bytes(entry_symbol(names.index(subject.tick.__qualname__)))


@pytest.mark.long
def test_a_board_that_nothing_can_time_has_sizes_and_null_times(stack):
    result = CliRunner().invoke(main, ["bench", "--board", "pico2", "--json"])
    figures = json.loads(result.stdout)
    assert list(figures) == ["kernels", "code_bytes", "heap_bytes", "stack_bytes"]
    untimed = dict.fromkeys(["mean_us", "worst_us", "bytecode_us", "allocated_bytes"])
    names = [*sorted(one.name for one in stack[2]), "cholesky_solve_6x6", "se3_exp_compose_log"]
    names += ["free_flyer_filter", "pose_hold", "pose_hold_target", "companion"]
    assert figures["kernels"] == [{"name": name, **untimed} for name in names]
    image = stack[1].image(CHIPS["rp2350"])
    assert (figures["code_bytes"], figures["heap_bytes"]) == (len(image.code), None)
    assert figures["stack_bytes"] > max(image.stack_bytes(entry_symbol(index)) for index in range(len(stack[2])))
    assert "add --on PORT" in result.stderr


@needs_chip_tools
@pytest.mark.long
def test_an_esp32s_executable_bytes_are_set_against_its_limit(stack, tmp_path):
    executable = len(stack[1].image(CHIPS["esp32"]).code)

    def with_limit(limit):
        (tmp_path / "mine.toml").write_text(f'version = 1\nchip = "esp32"\n[limits]\ncode_bytes = {limit}\n')
        return CliRunner().invoke(main, ["bench", "--board", str(tmp_path / "mine.toml")])

    assert f"of which executable {executable:,} (limit {executable:,})" in with_limit(executable).stdout
    refused = with_limit(executable - 1)
    assert (refused.exit_code, refused.stdout) == (1, "")
    assert f"needs {executable:,} bytes of executable RAM" in refused.stderr
