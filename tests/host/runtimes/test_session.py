"""A tick whose objects stay on the runtime between calls."""

import struct
from contextlib import closing

import pytest

from compiled import needs_firmware, needs_unix_port, write
from midge_host import MidgeError
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.runtime import start
from midge_host.runtimes.session import Session
from midge_tools.compiler.sources import Sources

TILL = """
    from struct import pack_into, unpack_from

    from midge.subset import Floats, floats, tick

    class Till:
        total: int
        count: int
        history: Floats

        def __init__(self) -> None:
            self.total = self.count = 0
            self.history = floats(700)

        @tick
        def step(self, inbox: bytearray, outbox: bytearray) -> None:
            self.total += 600 // unpack_from("<i", inbox)[0]
            self.history[self.count * 100] = self.total
            self.count += 1
            pack_into("<i", outbox, 0, self.total)
"""
NAMES = [
    "cpython",
    "native",
    pytest.param("micropython", marks=needs_unix_port),
    pytest.param("pico-emulator", marks=needs_firmware),
]


@pytest.mark.parametrize("name", NAMES)
def test_state_is_kept_between_steps_and_can_be_changed_in_a_pause(name, tmp_path):
    modules = HostModules(Sources([write(tmp_path, till=TILL)]))
    till, inbox, outbox = modules.get("till").Till(), bytearray(4), bytearray(4)

    with closing(Session(start(name, modules), till.step, inbox, outbox)) as session:

        def add(divisor):
            inbox[:] = struct.pack("<i", divisor)
            with session.stepping() as step:
                step()
            return struct.unpack("<i", outbox)[0]

        assert [add(1), add(10), add(-2)] == [600, 660, 360]  # 10 is a line feed
        inbox[0] = 7
        session.pause()
        assert (till.total, till.count, inbox[0]) == (360, 3, 7)
        till.total = 1000
        assert add(4) == 1150  # 4 ends a console's answer
        with pytest.raises(ZeroDivisionError):
            add(0)
        assert add(600) == 1151
    with pytest.raises(MidgeError, match="closed"):
        add(1)
    assert {index: total for index, total in enumerate(till.history) if total} == {
        0: 600,
        100: 660,
        200: 360,
        300: 1150,
        400: 1151,
    }


SCALES = """
    from midge.subset import Floats, floats, tick

    class Scales:
        weights: Floats
        tare: int = 0

        def __init__(self) -> None:
            self.weights = floats(1)

        @tick
        def step(self, inbox: bytearray, outbox: bytearray) -> None:
            outbox[0] = int(self.weights[0]) + self.tare
"""


@pytest.fixture
def weighing(tmp_path):
    modules = HostModules(Sources([write(tmp_path, scales=SCALES)]))
    scales, outbox = modules.get("scales").Scales(), bytearray(1)
    with closing(Session(start("native", modules), scales.step, bytearray(1), outbox)) as session:
        yield session, scales, outbox


def test_a_buffer_that_ticks_only_read_and_a_default_may_be_changed_without_a_pause(weighing):
    session, scales, outbox = weighing
    weights, cls = scales.weights, type(scales)

    def weigh():
        session.refresh()
        with session.stepping() as step:
            step()
        return outbox[0]

    assert weigh() == 0
    weights[0] = 5.0
    assert weigh() == 5
    cls.tare = 2
    assert weigh() == 7


def test_an_object_cannot_be_used_in_the_middle_of_stepping(weighing):
    session, scales, _ = weighing
    with session.stepping(), pytest.raises(MidgeError, match="middle of a step"):
        scales.tare = 1
