"""Ticks and set-up code share the numbers that they assign through `global`."""

import pytest

from compiled import build_for_unix, micropython, needs_firmware, needs_unix_port, open_runtime, write
from midge_host import MidgeError

SOURCE = """
    from time import ticks_diff, ticks_ms

    from midge.subset import tick

    count = 0
    _seen = -1
    is_on = True
    gain = 1.0
    last = 0
    log = bytearray(2)

    def configure(on, new_gain):
        global is_on, gain
        is_on, gain = on, new_gain

    @tick
    def edge(pin) -> None:
        global count, _seen, log, last
        if is_on:
            count += 1
        _seen += 1
        log[0] = _seen
        last = ticks_ms()

    @tick
    def scaled() -> float:
        return count * gain

    @tick
    def is_fresh() -> bool:
        return ticks_diff(ticks_ms(), last) >= 0

    @tick
    def twice(x: int) -> int:
        return 2 * x
"""


@pytest.mark.parametrize("target", ["cpython", "native", pytest.param("micropython", marks=needs_unix_port)])
def test_each_side_sees_the_others_assignments(tmp_path, target):
    with open_runtime(target, write(tmp_path, counter=SOURCE)) as runtime:
        counter = runtime.module("counter")
        counter.count = 10
        runtime.call(counter.edge, None)
        counter.configure(False, 0.5)
        runtime.call(counter.edge, None)
        assert (counter.count, counter.log[0], runtime.call(counter.scaled)) == (11, 1, 5.5)
        assert runtime.call(counter.is_fresh)


@needs_unix_port
def test_a_build_counts_with_the_heap_locked(tmp_path):
    script = """
        import micropython, counter
        counter.count = 10
        micropython.heap_lock()
        counter.edge(None)
        counter.edge(None)
        micropython.heap_unlock()
        counter.configure(False, 0.5)
        counter.edge(None)
        print(counter.count, counter.log[0], counter.scaled(), counter.is_fresh())
        counter.count = "many"
        try:
            counter.scaled()
        except TypeError:
            print("refused")
    """
    root = build_for_unix(write(tmp_path, counter=SOURCE), tmp_path / "out")
    assert micropython(root, script) == "12 2 6.0 True\nrefused\n"


@needs_firmware
def test_a_boards_runtime_refuses_only_the_ticks_that_use_one(tmp_path):
    with open_runtime("pico-emulator", write(tmp_path, counter=SOURCE)) as runtime:
        counter = runtime.module("counter")
        assert runtime.call(counter.twice, 2) == 4
        with pytest.raises(MidgeError, match="a board has its own"):
            runtime.call(counter.scaled)
