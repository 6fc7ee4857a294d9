"""Replays a flight's readings and estimates to an explorer alone, and finds its longest calls on the Pico's core."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from midge.signals import Readings, State
from midge_host.bench.worst_ticks import peaks
from midge_host.flight.flight import Flight
from midge_host.runtimes import backends
from midge_host.runtimes.modules import HostModules
from midge_host.runtimes.workload import Subject, Workload
from midge_tools.compiler.sources import Sources
from midge_tools.packaging.program import check

RIG = Path(__file__).with_name("explorer_rig.py")
SENSE, WORK, START = range(3)


def recorded_calls(sortie, seconds):
    """The rig's inputs for that long a flight, with two slices of work in every four steps, as the autopilot has."""
    with Flight(sortie.world(), sortie.autopilot(), record_rate=1000, keep=sortie.seconds) as flight:
        sortie.arm(flight)
        first = len(flight.record)
        flight.advance(seconds, lambda now: not now.armed)
        record = flight.record[first:]
    start = np.argmax(record.height > 0.9)
    calls = [(step, SENSE) for step in range(len(record))] + [(start, START)]
    calls += [(step, WORK) for step in range(len(record)) if step % 4 > 1 and step % 20 != 2]
    steps, which = np.array(sorted(calls)).T
    record = record[steps]
    inputs = {f"readings.{name}": record.readings.rows[name] for name in dir(record.readings) if name != "gps"}
    inputs |= {f"state.{name}": record.estimate.rows[name] for name in dir(record.estimate)}
    inputs |= {f"state.{name}": record.rows[name] for name in ("known", "height", "position_jumps", "heading_jumps")}
    return {"which": which} | {
        path: structured_to_unstructured(rows) if rows.dtype.names else rows.copy() for path, rows in inputs.items()
    }


def longest_calls(sortie, seconds):
    """The µs of the longest `work` and of the longest `sense`, by the emulated core's cycles."""
    modules = HostModules(Sources([RIG]))
    program, rig = check(modules.sources), modules.get("explorer_rig").Rig
    core, inputs = backends.emulated_core(program, modules), recorded_calls(sortie, seconds)

    def subject():
        return Subject(rig(sortie.autopilot().explorer).call, (0, Readings(), State()))

    def longest(workload):
        return max(core.run(replace(workload.job(workload.make()), outputs=[])).measures["microseconds"])

    flown = Workload("flight", subject, inputs, [])
    senses = np.flatnonzero(inputs["which"] == SENSE)[-200:]
    sensing = replace(flown, inputs={path: rows[senses] for path, rows in inputs.items()})
    return max(longest(peak.workload) for peak in peaks(program, modules, [flown])), longest(sensing)
