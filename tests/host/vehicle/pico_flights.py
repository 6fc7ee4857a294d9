"""Flies a vehicle's Pico build on stock firmware, and measures its ticks and its heap. It runs at 1/12 of real time.

PYTHONPATH=tests python -m host.vehicle.pico_flights BOARD [SECONDS]
"""

import sys

import numpy as np

from firmware.link.station import item, mav
from host.vehicle.piloting import CALIBRATED, MIDDLE, MODE, board_named, lift_off, texts, world_for
from midge.autopilot import modes
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.pico.bench import PicoBench


def pico_bench(name, start_ticks_us=0):
    """Its mode switch's middle explores, if the vehicle can."""
    board = board_named(name)
    parameters = CALIBRATED | {"RC_MODE_MIDDLE": modes.EXPLORE if "front" in board.parts else modes.POSITION_HOLD}
    return PicoBench(board, flashed_files(board, "rp2040", parameters), world_for(board), start_ticks_us)


def flood(bench, seconds):
    """Costly requests and noise, faster than the link reads them."""
    writer, random = mav.MAVLink(None, 255, 190), np.random.default_rng(0)
    requests = [
        writer.param_request_list_encode(1, 1),
        writer.param_set_encode(1, 1, b"RETURN_HEIGHT", 9.0, mav.MAV_PARAM_TYPE_REAL32),
        writer.param_request_read_encode(1, 1, b"CAL_ACC_SCALE_W", -1),
        writer.mission_count_encode(1, 1, 1),
        writer.mission_item_int_encode(1, 1, 0, *item(mav.MAV_CMD_NAV_WAYPOINT, 5.0, 5.0, 5.0)),
        writer.command_long_encode(1, 1, mav.MAV_CMD_DO_REPOSITION, 0, -1, 0, 0, 0, 47.4, 8.5, 405.0),
        writer.command_long_encode(1, 1, mav.MAV_CMD_REQUEST_MESSAGE, 0, 242, *[0] * 6),
    ]
    frames = b"".join(request.pack(writer) for request in requests)
    for _ in range(round(seconds * 5)):
        bench.type(frames + random.integers(4, 256, 20, np.uint8).tobytes() + bytes(12))
        bench.run(0.2)


def lengths(bench, since):
    """µs."""
    return np.array([tick.microseconds for tick in bench.ticks if tick.start >= since])


def main(name, seconds="30"):
    def show(stage, since):
        found = lengths(bench, since)
        print(f"{name}, {stage}: {len(found)} ticks, mean {found.mean():.0f} µs, worst {found.max():.0f} µs", end="; ")
        print(f"{bench.heap.free_bytes:,} bytes free", flush=True)

    with pico_bench(name) as bench:
        bench.run(30.0, lambda _: bench.ticks)
        print(f"{name}: the loop starts after {bench.time:.1f} s", flush=True)
        lift_off(bench)
        show("arming and lifting off", bench.ticks[1].start)
        start = bench.time
        if "barometer" in bench.board.parts:
            bench.channels[MODE] = MIDDLE
        bench.run(float(seconds), lambda _: not bench.craft.turning)
        show("flying", start)
        start = bench.time
        if "link" in bench.board.parts:
            flood(bench, 2.0)
            show("with the link flooded", start)
        print(texts(bench.console)[-3:])


if __name__ == "__main__":
    main(*sys.argv[1:])
