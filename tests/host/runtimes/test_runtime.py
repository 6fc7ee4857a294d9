"""`midge_host.Runtime`, as a user's own tests use it."""

import math
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from availability import needs_posix
from compiled import needs_firmware, needs_unix_port, write
from midge.control.mixer import Mixer
from midge.control.rotors import quad_x
from midge.numerics.spatial import Vector3
from midge.subset import floats, ints
from midge_host import MidgeError, Runtime

SMOOTHER = Path(__file__).parents[3] / "examples" / "smoother.py"
NAMES = [
    "cpython",
    "native",
    pytest.param("micropython", marks=needs_unix_port),
    pytest.param("pico-emulator", marks=needs_firmware),
]
EXTRAS = """
    from midge.subset import Floats, tick

    class Tally:
        total: int
        note: float  # no tick uses it

        def __init__(self) -> None:
            self.total = 0
            self.note = 2.5

        @tick
        def add(self, amount: int, pair: tuple[float, bool] = (1.0, False)) -> float:
            self.total += 60 // amount
            return -pair[0] if pair[1] else pair[0]

        def untouched(self) -> None:
            pass

    class Owner:
        tally: Tally

        def __init__(self) -> None:
            self.tally = self.alias = Tally()

        @tick
        def add(self, amount: int) -> None:
            self.tally.add(amount)

    @tick
    def copy_up(source: Floats, target: Floats) -> None:
        for i in range(1, len(source)):
            target[i] = source[i - 1]

    @tick
    def large() -> int:
        return 2_000_000_000
"""


@pytest.fixture(scope="module", params=NAMES)
def runtime(request, tmp_path_factory):
    with Runtime(request.param, SMOOTHER, write(tmp_path_factory.mktemp("user"), extras=EXTRAS)) as runtime:
        yield runtime


def test_a_step_response_follows_the_exponential(runtime):
    smoother = runtime.module("smoother").Smoother(2, time_constant=0.1, period=0.01)
    traces = runtime.run(smoother.step, floats(2), inputs={"sample": [[1.0, -2.0]] * 20}, outputs=["self.output"])
    closed = 1 - np.exp(-0.1 * np.arange(1, 21))
    assert traces["self.output"] == pytest.approx(np.outer(closed, [1.0, -2.0]), rel=1e-5)
    runtime.call(smoother.step, floats([1.0, -2.0]))
    assert smoother.output[0] == pytest.approx(1 - math.exp(-2.1), rel=1e-5)


def test_inputs_and_outputs_keep_their_kinds(runtime):
    traces = runtime.run(
        runtime.module("extras").Tally().add,
        0,
        inputs={"amount": [1, 7], "pair": [[0.5, 0], [0.25, 1]]},
        outputs=["self.total", "return", "self.note"],
    )
    assert {path: rows.tolist() for path, rows in traces.items()} == {
        "self.total": [60, 68],
        "return": [0.5, -0.25],
        "self.note": [2.5, 2.5],
    }
    assert traces["self.total"].dtype.kind == "i"


def test_an_output_may_be_reached_through_a_field_that_no_tick_uses(runtime):
    traces = runtime.run(
        runtime.module("extras").Owner().add, 0, inputs={"amount": [1, 7]}, outputs=["self.alias.total"]
    )
    assert traces["self.alias.total"].tolist() == [60, 68]


def test_an_error_names_its_row_and_keeps_the_work_before_it(runtime):
    tally = runtime.module("extras").Tally()
    with pytest.raises(ZeroDivisionError) as caught:
        runtime.run(tally.add, 0, inputs={"amount": [1, 2, 0, 3]})
    assert caught.value.__notes__ == ["in row 2 of the inputs"]
    assert tally.total == 90


def test_one_buffer_passed_twice_is_one_buffer(runtime):
    buffer = floats([1.0, 2.0, 3.0])
    runtime.call(runtime.module("extras").copy_up, buffer, target=buffer)
    assert list(buffer) == [1.0, 1.0, 1.0]


def test_what_a_tick_only_reads_keeps_its_precision(runtime):
    source = floats([0.1, 0.2])
    runtime.call(runtime.module("extras").copy_up, source, floats(2))
    assert list(source) == [0.1, 0.2]


def test_an_int_that_a_board_must_allocate_is_still_returned(runtime):
    assert runtime.call(runtime.module("extras").large) == 2_000_000_000


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"other": [1]}, "must start with"),
        ({"amount": [[1, 2]]}, "holds 1 numbers"),
        ({"amount": [1], "pair": [[1.0, 0]] * 2}, "same number of rows"),
        ({"amount": ["1"]}, "must be numbers"),
    ],
)
def test_inputs_that_do_not_fit_are_explained(runtime, inputs, words):
    with pytest.raises(ValueError, match=words):
        runtime.run(runtime.module("extras").Tally().add, 1, inputs=inputs)


@pytest.mark.parametrize("name", NAMES[1:3])
def test_a_compiled_runtime_refuses_what_the_board_would(name, tmp_path):
    with Runtime(name, write(tmp_path, extras=EXTRAS)) as runtime:
        extras = runtime.module("extras")
        for wrong in (None, [1.0], ints(2), extras.Tally()):
            with pytest.raises(TypeError):
                runtime.call(extras.copy_up, wrong, floats(2))
        with pytest.raises(AttributeError):
            runtime.call(object.__new__(extras.Tally).add, 1)
        with pytest.raises(ValueError, match="does not fit int"):
            runtime.run(extras.Tally().add, 1, inputs={"amount": [1.5]})
        with pytest.raises(MidgeError, match="untouched is not a @tick"):
            runtime.call(extras.Tally().untouched)


def test_without_files_it_runs_the_flight_stack():
    mixer = Mixer(quad_x(0.15, 0.016, 0.0, 5.0))
    with Runtime("native") as runtime:
        runtime.call(mixer.allocate, 0.8 * 9.81, Vector3(0.0, 0.0, 0.0))
    assert list(mixer.thrusts) == [np.float32(0.8 * 9.81) / 4] * 4


def test_a_module_imported_as_usual_is_the_runtimes_own(tmp_path, monkeypatch):
    write(tmp_path, imported_as_usual=EXTRAS)
    monkeypatch.syspath_prepend(tmp_path)
    import imported_as_usual

    with Runtime("native", imported_as_usual) as runtime:
        assert runtime.call(imported_as_usual.Tally().add, 1, (3.0, True)) == -3.0


def test_two_files_of_one_name_stay_apart(tmp_path):
    source = "from midge.subset import tick\n@tick\ndef f() -> int:\n    return {}"
    runtimes = [Runtime("native", write(tmp_path / str(n), same=source.format(n))) for n in (1, 2)]
    assert [runtime.call(runtime.module("same").f) for runtime in runtimes * 2] == [1, 2, 1, 2]


def test_cpython_runs_code_that_is_outside_the_subset(tmp_path, capsys):
    file = write(tmp_path, chatty="from midge.subset import tick\n@tick\ndef f(x: int) -> None:\n    print([x])")
    with Runtime("cpython", file) as runtime:
        runtime.call(runtime.module("chatty").f, 3)
    assert capsys.readouterr().out == "[3]\n"
    with pytest.raises(MidgeError, match=r"chatty.py:4:5: print\(\) allocates"):
        Runtime("native", file)


def test_an_unknown_runtime_is_named():
    with pytest.raises(MidgeError, match="unknown runtime 'pico'; choose cpython, native"):
        Runtime("pico")


@needs_posix
def test_ctrl_c_ends_an_endless_native_tick(tmp_path):
    write(tmp_path, endless="from midge.subset import tick\n@tick\ndef f() -> None:\n    while True:\n        pass")
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from midge_host import Runtime\n"
        "runtime = Runtime('native', 'endless.py'); f = runtime.module('endless').f\n"
        "print(flush=True); runtime.call(f)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            os.kill(process.pid, signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
