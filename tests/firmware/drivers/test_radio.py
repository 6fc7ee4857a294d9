"""CRSF and SBUS."""

import csv
import random

import pytest

from firmware.drivers.serial_rig import Bench, noise, split
from midge.drivers.crsf import Crsf
from midge.drivers.sbus import Sbus
from midge_host.simulator.models import crsf, sbus
from midge_host.simulator.models.serial import packed_channels
from shared_data import DATA, needs_data

CAPTURES = DATA / "streams" / "rc"


def sticks(number):
    return [1000 + 5 * ((number + 37 * i) % 200) for i in range(16)]  # a multiple of 5 µs is a whole number of steps


def crsf_frame(number, address=0xC8):
    return crsf.frame(0x16, packed_channels(sticks(number)), address)


@needs_data
@pytest.mark.parametrize("longest", [0, 3, 26])
def test_crsf_reproduces_a_crossfire_capture(longest):
    rows = {"INPUT": [], "DECODED": []}
    for line in (CAPTURES / "crsf_rc_channels.txt").read_text().splitlines()[4:]:
        kind, *numbers = line.replace(",", "").split()
        rows[kind].append([int(number, 16) for number in numbers])
    pieces = [bytes(row) for row in rows["INPUT"]]
    found = Bench(Crsf()).play(split(b"".join(pieces), longest) if longest else pieces)
    assert len(found) == len(rows["DECODED"]) == 2408
    assert max(abs(a - b) for pair in zip(found, rows["DECODED"], strict=True) for a, b in zip(*pair, strict=True)) <= 1


@pytest.mark.parametrize("cut", range(1, 26))
def test_crsf_loses_only_a_truncated_frame(cut):
    data = crsf_frame(0) + crsf_frame(1)[:cut] + b"".join(map(crsf_frame, range(2, 7)))
    found = Bench(Crsf()).play(split(data, 1))
    assert found[0] == sticks(0)
    assert found[-4:] == [sticks(i) for i in range(3, 7)]
    assert all(one in map(sticks, (0, 2, 3, 4, 5, 6)) for one in found)


def test_crsf_finds_the_first_frame_after_garbage():
    data = b"".join(noise(200, i) + crsf_frame(i) for i in range(50)) + noise(64)
    assert Bench(Crsf()).play(split(data)) == [sticks(i) for i in range(50)]


def test_crsf_refuses_a_frame_with_any_bit_changed():
    frame = int.from_bytes(crsf_frame(1))
    assert Bench(Crsf()).play([(frame ^ 1 << bit).to_bytes(26) for bit in range(25 * 8)]) == []


@pytest.mark.parametrize("address", [0xC8, 0x00, 0xEA, 0xEC, 0xEE])
def test_crsf_takes_other_addresses_and_longer_frames_and_steps_over_other_types(address):
    longer = crsf.frame(0x16, packed_channels(sticks(2)) + b"\x01", address)
    envelope = crsf.frame(0x7A, b"\xc8\xea" + crsf_frame(9))
    data = crsf_frame(1, address) + envelope + crsf.frame(0x28, b"\x00\xea") + crsf.link_statistics(70) + longer
    assert Bench(Crsf()).play(split(data)) == [sticks(1), sticks(2)]


@pytest.mark.parametrize(
    ("parser", "make_model"),
    [
        (Crsf, crsf.CrsfModel),
        (Crsf, lambda: crsf.CrsfModel(holds=True)),
        (Sbus, sbus.SbusModel),
        (Sbus, lambda: sbus.SbusModel(7000, telemetry=True)),
    ],
)
def test_no_channels_are_given_while_the_transmitter_is_off(parser, make_model):
    model = make_model()
    bench = Bench(parser(), model)
    assert bench.listen(10)[-1] == [1500, 1500, 1000, 1500] + [1000] * 12
    model.transmitting = False
    bench.listen(27)  # link statistics come every 100 ms
    assert bench.listen(100) == []
    model.transmitting, model.channels = True, sticks(3)
    assert bench.listen(30)[-1] == sticks(3)


@pytest.mark.parametrize("rate", [500, 1000])
def test_crsf_sticks_are_at_most_a_poll_old_at_the_fastest_rates_and_after_a_stall(rate):
    model = crsf.CrsfModel(rate)
    bench = Bench(Crsf(), model)
    bench.wiring.advance(500e6)
    bench.listen(50)
    for i in range(200):
        model.channels = sticks(i)
        assert bench.poll() == sticks(i)


@needs_data
@pytest.mark.parametrize("longest", [0, 1, 25])
def test_sbus_reproduces_an_sbus2_capture_that_has_lost_bytes(longest):
    with (CAPTURES / "sbus2_r7008SB.txt").open() as file:
        timed = [(float(row[0]), int(row[1], 16)) for row in list(csv.reader(file))[1:]]
    polls, periods = [bytearray() for _ in range(330)], [bytearray() for _ in range(90)]
    for time, byte in timed:
        polls[int(time / 0.004)].append(byte)
        if (time + 0.001) % 0.015 < 0.005:
            periods[int((time + 0.001) / 0.015)].append(byte)
    frames = [int.from_bytes(period[1:23], "little") for period in periods if len(period) == 25]
    expected = [[1520 + ((frame >> 11 * i & 2047) - 1024) * 0.625 for i in range(16)] for frame in frames]  # Futaba's
    found = Bench(Sbus()).play(split(b"".join(polls), longest) if longest else polls)
    losses = sum(0 < len(period) < 25 for period in periods)  # with no silence, one more frame goes to finding the step
    assert len(expected) - (losses if longest else 0) <= len(found) <= len(expected) > 70
    assert all(one == pytest.approx(expected[0], abs=0.5) for one in found + expected)


@pytest.mark.parametrize("flags", [sbus.FAILSAFE, sbus.LOST_FRAME])
def test_sbus_gives_nothing_for_a_flagged_frame(flags):
    frames = [sbus.frame(sticks(1), 0x03), b"", sbus.frame(sticks(2), flags), b"", sbus.frame(sticks(3))]
    assert Bench(Sbus()).play(frames) == [sticks(1), sticks(3)]


def test_sbus_gives_no_false_frame_from_garbage_or_truncated_frames():
    generator, data = random.Random(1), noise(30_000)
    for i in range(200):
        data += noise(i % 3 * 20, i) + sbus.frame(sticks(i))[: generator.randrange(25)] + sbus.frame(sticks(i)) * 4
    found = Bench(Sbus()).play(split(data))
    assert {tuple(one) for one in found} == {tuple(sticks(i)) for i in range(200)}


@pytest.mark.parametrize("start", range(1, 25))
def test_sbus_is_not_misled_by_still_sticks_that_look_like_the_start_of_a_frame(start):
    frame = bytearray(sbus.frame(sticks(5)))
    frame[10:13] = b"\x00\x00\x0f"
    true = Bench(Sbus()).play([frame])
    endless = (frame * 20)[start:]
    assert all(one == true[0] for one in Bench(Sbus()).play(split(endless)))
    assert Bench(Sbus()).play([frame[start:], b"", frame, b"", frame, frame])[-3:] == true * 3


@pytest.mark.parametrize("period_us", [7000, 14_000])
def test_sbus_gives_every_frame_within_three_polls(period_us):
    model = sbus.SbusModel(period_us)
    bench = Bench(Sbus(), model)
    assert len(bench.listen(350)) >= 1_400_000 // period_us - 2
    model.channels = sticks(4)
    assert bench.listen(period_us // 4000 + 3)[-1] == sticks(4)
