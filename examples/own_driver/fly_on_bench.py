"""Flies board.toml's flashed program on the emulated Pico, by its transmitter. It takes about two minutes."""

from pathlib import Path

from midge_host import load_board
from midge_host.sitl.bench import flashed_files
from midge_host.sitl.pico.bench import PicoBench

THROTTLE, ARM, MODE = 2, 4, 5  # channels

board = load_board(Path(__file__).with_name("board.toml"))
with PicoBench(board, flashed_files(board, "rp2040", {"CAL_DONE": 15})) as bench:
    bench.channels[MODE] = 2000  # position hold
    while not bench.craft.turning and bench.time < 20.0:  # it refuses until the ESCs and the estimate are ready
        bench.channels[ARM] = 1000
        bench.run(0.25)
        bench.channels[ARM] = 2000
        bench.run(0.15)
    heap, bench.channels[THROTTLE] = bench.heap, 1750
    bench.run(5.0, until=lambda _: bench.craft.truth.position[2] > 1.0)
    print(f"Height: {bench.craft.truth.position[2]:.1f} m")
    print(f"Longest tick: {max(tick.microseconds for tick in bench.ticks[1:]):.0f} µs")
    print(f"Allocated in flight: {'nothing' if bench.heap == heap else 'something'}")
    print(f"Free heap: {heap.free_bytes} bytes")
