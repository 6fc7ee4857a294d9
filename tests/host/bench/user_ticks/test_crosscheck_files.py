"""`midge crosscheck FILE.py`."""

import pytest

from command_line import midge
from compiled import write
from midge_host.bench.user_ticks.comparison import Comparison
from midge_host.bench.user_ticks.inputs import gather
from midge_host.runtimes import backends

BOTH = ("--on", "cpython", "--on", "native")
CLOCK = """
    from midge.subset import Floats, floats, tick


    class Clock:
        laps: Floats

        def __init__(self):
            self.laps = floats(3)

        @tick
        def lap(self, start: float, dt: float) -> None:
            self.laps[1] = (start * 1000.0 + dt) - start * 1000.0


    @tick
    def square(x: int) -> int:
        return x * x


    @tick
    def tenths(x: float) -> int:
        return int(x / 0.1)
"""


def check(tmp_path, script, *options):
    file = write(tmp_path, clock=CLOCK, use="from clock import *\nclock = Clock()\n" + script)
    result = midge("crosscheck", file, "--inputs", tmp_path / "use.py", *BOTH, *options)
    return result.exit_code, result.output


def test_the_examples_agree_on_every_runtime():
    result = midge("crosscheck", "examples/smoother.py", "examples/complementary.py")
    assert result.exit_code == 0
    assert "Smoother.step: over 16 calls" in result.output and "Complementary.update: over 16 calls" in result.output


def test_it_names_the_call_and_the_field_at_which_32_bits_are_not_enough(tmp_path):
    script = "for start in 0.0, 0.0, 1.0, 100.0: clock.lap(start, 0.1)"
    code, output = check(tmp_path, script.replace("1.0, ", "0.001, "))
    assert code == 1
    assert "Clock.lap: first differs at call 4, in self.laps[1]: native has 0.1015625, cpython has 0.1 " in output
    assert check(tmp_path, script, "--tolerance", 0.01)[0] == 0


def test_an_exception_on_one_runtime_is_a_difference(tmp_path):
    code, output = check(tmp_path, "clock.lap(0.0, 1.0), square(3), square(100_000)")
    assert code == 1
    assert "square: first differs at call 2, where native raised OverflowError" in output
    assert "but cpython returned" in output


def test_an_int_may_be_rounded_the_other_way(tmp_path):
    code, output = check(tmp_path, "clock.lap(0.0, 1.0), tenths(0.3)")  # 2 with 64 bits, and 3 with 32
    assert code == 0
    assert "rounded the other way" in output


def test_compiled_runtimes_may_not_differ_in_one_bit(tmp_path):
    inputs = gather([write(tmp_path, clock=CLOCK)], None)
    native, series = backends.native(inputs.program, inputs.modules), inputs.series[0]

    class Faulty:
        def run(self, job):
            outcome = native.run(job)
            if job.arguments["dt"] == series.calls[4].job.arguments["dt"]:
                job.arguments["self"].laps[1] *= 1 + 2**-23
            return outcome

    verdict = Comparison(inputs.linkage, {"native": native, "faulty": Faulty()}, series, 1.0).verdict()
    assert verdict.differs and verdict.text.startswith("Clock.lap: first differs at call 5, in self.laps[1]: ")


def test_it_fails_if_nothing_could_be_compared(tmp_path):
    file = write(tmp_path, spin="from midge.subset import tick\n@tick\ndef spin() -> None:\n while True: pass")
    result = midge("crosscheck", file, *BOTH)
    assert result.exit_code == 1
    assert "spin: not compared" in result.output and "never returned" in result.output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("crosscheck examples/smoother.py log.csv", "Python files, or one log"),
        ("crosscheck examples/smoother.py --seconds 1", "--seconds is not for"),
        ("crosscheck --inputs use.py", "--inputs is only for"),
        ("crosscheck absent.py", "no such file"),
        ("crosscheck firmware/midge/_repr.py", "nothing is marked @tick"),
        ("bench --board pico --inputs use.py", "name them"),
        ("profile examples/smoother.py --board esp32", "no emulator that counts the esp32's cycles"),
    ],
)
def test_options_that_do_not_go_together_are_refused(words, message):
    result = midge(*words.split())
    assert result.exit_code == 1 and message in result.output
