"""The calls that bench, crosscheck and profile make up, or record from a script."""

from collections import Counter

import pytest

from compiled import write
from midge_host import MidgeError
from midge_host.bench.user_ticks.inputs import gather

AWKWARD = """
    from array import array
    from math import sqrt

    from midge.subset import Floats, Shorts, floats, tick


    class Queue:
        items: Floats
        count: int

        def __init__(self, capacity):
            self.items = floats(capacity)
            self.count = 0

        @tick
        def push(self, x: float) -> None:
            self.items[self.count] = x
            self.count += 1

        @tick
        def pop(self) -> float:
            if not self.count:
                raise IndexError("empty")
            self.count -= 1
            return self.items[self.count]


    class Fir:
        taps: Shorts

        def __init__(self, weights, low, high):
            if not low < high:
                raise ValueError("low must be below high")
            self.taps = array("h", weights)

        @tick
        def first(self) -> int:
            return self.taps[0]


    class Stubborn:
        gain: float

        def __init__(self, key):
            while key != "open sesame":
                pass

        @tick
        def scale(self, x: float) -> float:
            return self.gain * x


    @tick
    def correlate(pattern: Shorts, signal: Shorts, out: Shorts) -> None:
        for lag in range(len(out)):
            out[lag] = (pattern[-1] * signal[lag + len(pattern)]) >> 16


    @tick
    def root(x: float) -> float:
        return sqrt(x)


    @tick
    def parse(packet: bytes) -> int:
        if len(packet) != 23:
            return -1
        return packet[21] * 256 + packet[22]


    @tick
    def refuse(x: int) -> int:
        raise ValueError("never")


    @tick
    def spin(x: int) -> None:
        while True:
            x ^= 1
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    file = write(tmp_path_factory.mktemp("awkward"), awkward=AWKWARD)
    return file, {series.name: series for series in gather([file], None).series}


def on_cpython(call):
    job = call.restarted()
    return job.function(*job.arguments.values())


@pytest.mark.parametrize(
    "name", ["Queue.push", "Queue.pop", "Fir.first", "Stubborn.scale", "correlate", "root", "parse"]
)
def test_made_up_calls_return_though_the_first_guess_may_not(awkward, name):
    calls = awkward[1][name].calls
    assert len(calls) == 16
    for call in calls:
        on_cpython(call)


def test_made_up_inputs_get_past_an_early_return(awkward):
    assert all(on_cpython(call) >= 0 for call in awkward[1]["parse"].calls)
    assert "parse(packet=[0 to 255] * 23)" in awkward[1]["parse"].account()


def test_buffers_are_not_shrunk_to_nothing_to_make_a_call_return(awkward):
    assert min(map(len, awkward[1]["correlate"].calls[0].job.arguments.values())) >= 16


def test_state_carries_over_from_call_to_call(awkward):
    assert [call.restarted().arguments["self"].count for call in awkward[1]["Queue.push"].calls] == list(range(16))


def test_the_account_says_what_could_not_be_done(awkward):
    accounts = {name: series.account() for name, series in awkward[1].items()}
    assert "could only be made to raise ValueError: never" in accounts["refuse"]
    assert "never returned" in accounts["spin"]
    assert "fields of a Stubborn were made up" in accounts["Stubborn.scale"]
    assert "did not return" in accounts["Stubborn.scale"]
    assert "each after push(" in accounts["Queue.pop"]
    assert "raised ValueError: math domain error" in accounts["root"]


SUMS = """
    from midge.subset import ints, tick

    TOTAL = ints(1)


    @tick
    def add(data: bytearray, times: int = 1) -> int:
        for _ in range(times):
            TOTAL[0] += data[0]
        return TOTAL[0]


    @tick
    def twice(data: bytearray) -> int:
        return add(data, 2)


    if __name__ == "__main__":
        twice(bytearray([21]))
"""


def test_made_up_inputs_are_the_same_each_time(tmp_path):
    files = [write(tmp_path / folder, sums=SUMS) for folder in "ab"]
    first, second = ([on_cpython(call) for call in gather([file], None).series[0].calls] for file in files)
    assert first == second and len(set(first)) > 8


def test_a_scripts_calls_are_recorded_with_the_state_that_each_met(tmp_path):
    script = """
        from sums import add

        data = bytearray(1)
        for data[0] in (1, 10, 100):
            add(data, times=2)
    """
    file = write(tmp_path, sums=SUMS, use=script)
    add, twice = gather([file], tmp_path / "use.py").series
    assert [on_cpython(call) for call in reversed(add.calls)] == [222, 22, 2]
    assert add.account() == f"add: 3 calls from {tmp_path / 'use.py'}"
    assert twice.is_made_up


def test_a_module_may_be_its_own_script_and_a_tick_that_another_calls_is_not_recorded(tmp_path):
    file = write(tmp_path, sums=SUMS)
    add, twice = gather([file], file).series
    assert add.is_made_up
    assert [on_cpython(call) for call in twice.calls] == [42]


def test_a_boards_endless_main_loop_is_stopped(tmp_path):
    script = """
        from machine import Pin
        from sums import add

        while True:
            add(bytearray([Pin(2, Pin.OUT).value()]))
    """
    add, _ = gather([write(tmp_path, sums=SUMS, main=script)], tmp_path / "main.py").series
    assert len(add.calls) == 1000
    assert "then stopped" in add.account()


def test_a_sample_keeps_the_mean_of_calls_that_are_seldom_long(tmp_path):
    script = "from sums import add\nfor i in range(100): add(bytearray(1), 500 if i % 20 == 7 else 1)"
    add, _ = gather([write(tmp_path, sums=SUMS, use=script)], tmp_path / "use.py").series
    times = Counter()
    for call, count in add.sample(3):
        times[call.job.arguments["times"]] += count
    assert len(add.sample(3)) == 3 and times == {1: 95, 500: 5}


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("import sums", "use.py calls no tick"),
        ("import sums\n1 / 0", r"use.py:2: .* raised ZeroDivisionError"),
        ("import sums\nsums.add(bytearray())", r"sums.py:9: .* raised IndexError"),
        ("import sums\nraise KeyboardInterrupt", "use.py:2: .* raised KeyboardInterrupt"),
        ("def (", "use.py:1:"),
        (None, "use.py: no such file"),
    ],
)
def test_a_bad_script_gets_one_message(tmp_path, script, message):
    file = write(tmp_path, sums=SUMS, **({"use": script} if script else {}))
    with pytest.raises(MidgeError, match=message):
        gather([file], tmp_path / "use.py")


def test_a_module_whose_import_never_ends_is_refused(tmp_path):
    with pytest.raises(MidgeError, match=r"sums.py:\d+: importing the module does not end"):
        gather([write(tmp_path, sums=SUMS + "    while True:\n        pass\n")], None)


def test_a_script_that_waits_for_an_interrupt_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr("midge_host.bench.user_ticks.recorded._MOST_IDLE", 100_000)
    waits = "while True:\n    pass\n"
    file = write(tmp_path, sums=SUMS, idle=waits, busy="import sums\nsums.add(bytearray(4))\n" + waits)
    assert len(gather([file], tmp_path / "busy.py").series[0].calls) == 1
    with pytest.raises(MidgeError, match=r"idle.py was stopped before it called a tick"):
        gather([file], tmp_path / "idle.py")


def test_each_subclass_gets_calls_and_an_enumeration_gets_its_members(tmp_path):
    source = """
        from midge.subset import Enum, tick


        class Gain(Enum):
            LOW = 10
            HIGH = 40


        class Stage:
            def shape(self, x):
                raise NotImplementedError

            @tick
            def run(self, gain: Gain) -> int:
                return self.shape(gain)


        class Half(Stage):
            def shape(self, x):
                return x // 2


        class Minus(Stage):
            def shape(self, x):
                return -x
    """
    (series,) = gather([write(tmp_path, stages=source)], None).series
    assert set(map(on_cpython, series.calls)) == {5, 20, -10, -40}
