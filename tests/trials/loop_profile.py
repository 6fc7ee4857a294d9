"""Where a vehicle's ticks spend their time on the emulated Pico, in the flight that `midge bench` makes.

PYTHONPATH=tests python -m trials.loop_profile --help
"""

from itertools import pairwise

import click
import numpy as np

from midge_host.bench.loop import SECONDS, TimedFlight, bench_for
from midge_host.terminal import print_table
from midge_host.vehicle.program import check_vehicle
from midge_tools.emulator.memory_map import RAM_ADDRESS, RAM_SIZE
from midge_tools.emulator.timing import FIRST_OWNER, FLASH_CODE
from midge_tools.targets.boards import load_board

CYCLE = 0.02  # s, of the scheduler
SUPPORT = ("__", "mg_thunk", "mg_least", "mg_most")
OUTSIDE = ["(waiting for a bus, short sleeps)", "(interpreter)", "(cache stalls)", "(interrupts)"]


class Profile:
    """A row for each tick, with the µs of each symbol of the native image, and of what is outside it."""

    def __init__(self, bench, image, with_support):
        self._chip, meter = bench.probe
        address = image_address(image, bytes(self._chip.sram))
        starts = sorted({offset & ~1: name for name, offset in image.symbols.items()}.items())
        functions = [(name, start, end) for (start, name), (end, _) in pairwise([*starts, (len(image.code), "")])]
        functions = [one for one in functions if with_support or not one[0].startswith(SUPPORT)]
        self.names = [*OUTSIDE, *(name for name, _, _ in functions)]
        spans = [(FLASH_CODE, RAM_ADDRESS, address - RAM_ADDRESS)]  # some of MicroPython runs from RAM
        spans += [(i, address + start, end - start) for i, (_, start, end) in enumerate(functions, FIRST_OWNER)]
        end = address + len(image.code)
        spans.append((FLASH_CODE, end, RAM_ADDRESS + RAM_SIZE - end))
        self._cycles = np.ctypeslib.as_array(self._chip.timing.open_accounts(spans, len(functions)))
        self.rows, self._keep, meter.on_tick = {}, meter.on_tick, self._on_tick

    def _on_tick(self, tick):
        self._keep(tick)
        self.rows[tick] = row = (self._cycles * self._chip.timing.cycle_ns / 1000).astype(np.float32)
        row[0] += tick.microseconds - row.sum()
        self._cycles[:] = 0

    def largest(self, row, count=6):
        return ", ".join(f"{self.names[i]} {row[i]:.0f}" for i in np.argsort(-row)[:count] if row[i] >= 0.5)


def image_address(image, ram):
    """By its longest stretch of code with no address in it, where that is at a place in which an image can be."""
    end = max(offset for name, offset in image.symbols.items() if offset & 1)
    start, stop = max(pairwise([0, *(at for at in image.pointers if at < end), end]), key=lambda two: two[1] - two[0])
    at = -1
    while (at := ram.index(image.code[start + 4 : stop], at + 1)) >= 0:
        address = RAM_ADDRESS + at - start - 4
        pointer = image.pointers[0]
        if address % 16 == 0 and ram[address - RAM_ADDRESS + pointer :][:4] == image.placed_at(address)[pointer:][:4]:
            return address
    raise AssertionError("the image is not in RAM")


@click.command()
@click.argument("board")
@click.option("--seconds", default=SECONDS, help="Between the climb and the landing.")
@click.option("--land/--no-land", default=True, help="Go on to land and save, and print what `midge bench` would.")
@click.option("--support", is_flag=True, help="List the float and division routines apart from their callers.")
@click.option("--top", default=40, help="Symbols to list.")
def main(board, seconds, land, support, top):
    """Print the µs by symbol, by place in the scheduler's cycle, and of the worst ticks."""
    board = load_board(board)
    with bench_for(board) as bench:
        flight = TimedFlight(bench)
        flight.start()
        profile = Profile(bench, check_vehicle(board).image(board.chip), support)
        if land:
            print(flight.fly(seconds))
        else:
            flight.lift_off()
            flight.cruise(seconds)
        ticks, first = flight.ticks, bench.ticks.index(flight.ticks[0])
    rows = np.array([profile.rows[tick] for tick in ticks])
    lengths, means, latencies = rows.sum(1), rows.mean(0), np.array([tick.latency for tick in ticks])
    print(f"{len(ticks)} ticks: mean {lengths.mean():.0f} µs, worst {lengths.max():.0f};", end=" ")
    print(f"latency {latencies.mean():.0f}, worst {latencies.max():.0f}; native {means[FIRST_OWNER:].sum():.0f}")
    print_table(
        ["symbol", "mean µs", "worst µs"],
        [[profile.names[i], f"{means[i]:.1f}", f"{rows[:, i].max():.0f}"] for i in np.argsort(-means)[:top]],
    )
    count = round(CYCLE * board.rate)
    places = (first + np.arange(len(ticks))) % count
    print("\nBy place in the cycle, counted from the first tick that drove the motors: mean, worst, worst latency")
    for place in range(count):
        own = places == place
        print(f"{place:3} {lengths[own].mean():5.0f} {lengths[own].max():5.0f} {latencies[own].max():5.0f}", end="  ")
        print(profile.largest(rows[own].mean(0), 4))
    print("\nThe worst ticks: time, place, length, interval")
    for i in np.argsort(-lengths)[:12]:
        print(f"{ticks[i].start:7.3f} {places[i]:3} {lengths[i]:5.0f} {ticks[i].interval:5.0f}", end="  ")
        print(profile.largest(rows[i]))


if __name__ == "__main__":
    main()
