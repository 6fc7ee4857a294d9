"""A flying craft is sent every message of MAVLink's common set, with seeded values from all of each field's range."""

import math
import struct

import numpy as np
import pytest

from firmware.link.station import ARM, LAND, WAYPOINT, Station, item, mav, on_earth
from midge.autopilot import modes
from midge.link.messages import _RECEIVED
from midge_host.formats.maps.room import DEMO_ROOM, read_room

FLOATS = [0.0, -0.0, 1.0, -1.0, -2.0, 0.5, 3.0, 4.0, 6.0, 1e-42, 1e9, 3e38, -3e38, math.nan, math.inf, -math.inf]
OBEYED = [16, 19, 20, 21, 22, 93, 176, 178, 185, 192, 224, 300, 400, 511, 512, 520, 2000]
READ = [row[0] for row in _RECEIVED]


def any_value(kind, random):
    if kind in ("float", "double"):
        choices = (random.choice(FLOATS), random.normal(0.0, 10.0), struct.unpack("f", random.bytes(4))[0])
        return float(choices[random.choice(3, p=(0.6, 0.25, 0.15))])
    limits = np.iinfo(kind.removesuffix("_t"))
    choices = (
        limits.min,
        limits.max,
        0,
        random.integers(13),
        random.integers(limits.min, limits.max, dtype=limits.dtype),
    )
    return int(choices[random.integers(5)])


def any_fields(kind, random):
    """Most are for this craft, and many have a command and a place that it knows."""
    fields, lengths = {}, dict(zip(kind.ordered_fieldnames, kind.array_lengths, strict=True))
    for name, of in zip(kind.fieldnames, kind.fieldtypes, strict=True):
        if of == "char":
            fields[name] = random.bytes(lengths[name])
        else:
            values = [any_value(of, random) for _ in range(max(lengths[name], 1))]
            fields[name] = values if lengths[name] else values[0]
    likely = {"target_system": 1, "target_component": 1, "target": 1, "command": int(random.choice(OBEYED))}
    likely |= {"mission_type": 0, "count": 2, "seq": int(random.integers(2)), "frame": 3}
    if kind.msgname.endswith("_INT"):
        likely |= dict(zip(("x", "y", "lat_int", "lon_int"), on_earth(*random.normal(0, 20, 2)) * 2, strict=True))
    if kind.msgname.startswith("SET_POSITION"):
        likely |= {"afx": 0, "afy": 0, "afz": 0, "coordinate_frame": int(random.choice([1, 6, 7, 9]))}
    if kind.id in READ:
        fields |= {name: value for name, value in likely.items() if name in fields and random.random() < 0.9}
    return fields


def means_to_stop(fields):
    command, first = fields.get("command"), fields.get("param1")
    return (command, first) == (mav.MAV_CMD_DO_FLIGHTTERMINATION, 1.0) or (command, fields.get("param2")) == (
        ARM,
        21196,
    )


def send_any(station, message, random):
    fields = any_fields(mav.mavlink_map[message], random)
    if not means_to_stop(fields):
        frame = mav.mavlink_map[message](**fields).pack(station.mav)
        station.write(frame)
        station.wait(0.012 * (1 + len(frame) // 24))


@pytest.mark.parametrize(
    ("seed", "on", "indoors"),
    [
        (0, "native", False),
        *[pytest.param(seed, "native", seed % 4 == 0, marks=pytest.mark.long) for seed in range(1, 6)],
        pytest.param(6, "micropython", False, marks=pytest.mark.long),
    ],
)
def test_no_message_raises_or_drops_the_craft(seed, on, indoors):
    random, height = np.random.default_rng(seed), 1.0 if indoors else 15.0
    messages = [*mav.mavlink_map, *READ * 15, *[39, 73, 75, 76, 84, 86] * 120]
    random.shuffle(messages)
    with Station(on=on, room=read_room(DEMO_ROOM) if indoors else None) as station:
        station.set_parameter("MIN_HEIGHT", 0.5 if indoors else 4.0)
        station.upload([item(WAYPOINT, 0.0, 0.0, height), item(LAND)])
        station.take_off(height)
        flying_from = len(station.path)
        for number, message in enumerate(messages):
            if message in (39, 73):
                station.mav.mission_count_send(1, 1, 1)
            send_any(station, message, random)
            if station.flight.now.mode in (modes.LAND, modes.RETURN) or number % 50 == 0:  # it was asked for
                station.command(mav.MAV_CMD_DO_SET_MODE, 1, 100 if indoors else 4)
        assert station.command(mav.MAV_CMD_DO_SET_SERVO) == mav.MAV_RESULT_UNSUPPORTED
        assert station.flight.record.armed[flying_from:].all()
        assert station.path[flying_from:, 2].min() > (0.3 if indoors else 3.0)
        assert not any("Failsafe" in text and "fence" not in text for text in station.texts)
