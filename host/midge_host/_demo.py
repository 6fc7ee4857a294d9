"""`make demo`: explores a room in real MicroPython with the heap locked, and checks every bit against the host."""

import sys

from midge_host._flight.comparison import first_difference
from midge_host._flight.debrief import debrief
from midge_host._flight.flight import Flight
from midge_host._flight.printing import describe
from midge_host._flight.sortie import Sortie
from midge_host._simulator.clock import RATE
from midge_host._simulator.room import DEMO_ROOM, read_room
from midge_host._terminal import progress_bar
from midge_tools._errors import MidgeError
from midge_tools._unix_port import loads_native_code


def main() -> int:
    sortie = Sortie(room=read_room(DEMO_ROOM), seed=1, heading=10.0)
    on = "micropython" if loads_native_code() else "native"
    if on == "micropython":
        print("Building the firmware, and flying it in MicroPython's Unix port with the heap locked.\n")
    else:
        print("MicroPython's Unix port loads native code only on x86-64, so the firmware flies as a library.\n")
    with progress_bar("Flying"), Flight(sortie.world(), sortie.autopilot(), on, record_rate=RATE) as flight:
        result = debrief(sortie, flight, sortie.fly(flight), on)
        difference = _against_native(sortie, flight) if on == "micropython" else None
        steps = len(flight.record) - 1
    print(describe(result, sortie))
    if difference:
        print(f"The flights on micropython and native differ {difference}.", file=sys.stderr)
    elif on == "micropython":
        print(f"None of the {steps:,} steps allocated, and each gave the same bits as the host's library.")
    return int(bool(difference or result.summary["score"]["contacts"] or not result.summary["landed"]))


def _against_native(sortie: Sortie, flown: Flight) -> str | None:
    with Flight(sortie.world(), sortie.autopilot(), record_rate=RATE) as flight:
        sortie.fly(flight)
        return first_difference(flown, flight)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MidgeError as error:
        sys.exit(str(error))
