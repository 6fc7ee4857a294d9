"""Runs the simulator's compiled code, and records what it does."""

from functools import cache
from pathlib import Path

import numpy as np

from midge.subset import floats
from midge_host.simulator import scenes
from midge_host.simulator.library import WORLD, SimulatorRuntime
from midge_host.simulator.vehicle import Vehicle

CHECKOUT = Path(__file__).parents[1]
EXAMPLE_VEHICLES = CHECKOUT / "examples" / "vehicles"
NO_DRAG = "\n[drag]\nrotors = 0\narea = 0\n"


@cache
def simulator():
    return SimulatorRuntime(WORLD, Path(scenes.__file__))


def load_text(folder, text):
    (folder / "craft.toml").write_text(text, "utf-8")
    return Vehicle.load(folder / "craft.toml")


def reference_text():
    return (CHECKOUT / "vehicles" / "reference.toml").read_text("utf-8")


def pulses_of(world, pulses):
    return floats(np.broadcast_to(pulses, len(world.rotors)).tolist())


def run(world, seconds, pulses=0.0):
    simulator().call(world.run, pulses_of(world, pulses), round(seconds * 1000))
    return world


def record(world, paths, count, every=1, pulses=0.0):
    """The world's fields that `paths` names, after each of `count` runs of `every` steps."""
    return _record(world.run, (pulses_of(world, pulses), 0), paths, count, every)


def record_scene(scene, paths, count, every=1):
    return _record(scene.run, (0,), paths, count, every)


def _record(tick, arguments, paths, count, every):
    outputs = [f"self.{path}" for path in paths.split()]
    traces = simulator().run(tick, *arguments, inputs={"steps": np.full(count, every)}, outputs=outputs)
    return [traces[path] for path in outputs] if len(outputs) > 1 else traces[outputs[0]]


def numbers(value):
    return np.array(value.components())
