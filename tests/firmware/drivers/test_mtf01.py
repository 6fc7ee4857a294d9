"""The MTF-01's optical flow and range."""

import math

import pytest

from firmware.drivers.serial_rig import Bench, noise, split
from midge.drivers.mtf01 import Mtf01
from midge.signals import FLOW, Flow, Readings
from midge_host.simulator.models.mtf01 import Mtf01Model, frame

# By MicoAir's structure: 1234 mm, valid; x = 50 and y = −120 cm/s at 1 m, of quality 100, valid.
PAYLOAD = bytes.fromhex("10270000 d2040000 c8 02 01 00 3200 88ff 64 01 0000")
NAN = math.nan


def numbers(flows):
    return [number for flow in flows for number in (flow.forward, flow.left, flow.range)]


@pytest.mark.parametrize(
    ("axes", "expected"),
    [((1, 2, 3), [1.2, -0.5]), ((2, -1, 3), [-0.5, -1.2]), ((-1, -2, 3), [-1.2, 0.5]), ((-2, 1, 3), [0.5, 1.2])],
)
def test_a_frame_gives_si_units_in_body_axes(axes, expected):
    assert numbers(Bench(Mtf01(axes, 0.02)).play([frame(PAYLOAD)])) == pytest.approx([*expected, 1.254])


@pytest.mark.parametrize(
    ("offset", "change", "expected"),
    [
        (4, bytes(4), [1.2, -0.5, NAN]),
        (4, b"\xff" * 4, [1.2, -0.5, NAN]),
        (10, b"\x00", [1.2, -0.5, NAN]),
        (16, bytes([29 * 255 // 100]), [NAN, NAN, 1.234]),  # Betaflight wants 30 in 100
        (16, bytes([31 * 255 // 100]), [1.2, -0.5, 1.234]),
        (17, b"\x00", [NAN, NAN, 1.234]),
    ],
)
def test_what_the_part_does_not_trust_is_nan(offset, change, expected):
    payload = PAYLOAD[:offset] + change + PAYLOAD[offset + len(change) :]
    assert numbers(Bench(Mtf01()).play([frame(payload)])) == pytest.approx(expected, nan_ok=True)


def test_garbage_truncated_frames_and_other_messages_cost_no_good_frame():
    data = b"".join(noise(40, i) + frame(PAYLOAD, i, 0x52) + frame(PAYLOAD)[:i] + frame(PAYLOAD, i) for i in range(26))
    assert numbers(Bench(Mtf01()).play(split(data))) == pytest.approx([1.2, -0.5, 1.234] * 26)


def test_a_turned_model_is_read_back_at_its_full_rate():
    bench, readings = Bench(Mtf01((-2, 1, 3), 0.03), Mtf01Model((-2, 1, 3), 0.03)), Readings()
    bench.listen(2)
    readings.fresh = FLOW
    for i in range(50):
        readings.flow = Flow(0.01 * i, -0.3, 2.0)
        bench.wiring.feed(readings)
        assert numbers(bench.listen(2)) == pytest.approx([0.01 * i, -0.3, 2.0])


@pytest.mark.parametrize("axes", [(1, -2, -3), (3, 2, -1), (2, 1, 3)])
def test_a_part_that_does_not_look_down_is_refused(axes):
    with pytest.raises(ValueError, match="must look down"):
        Mtf01(axes)
