"""Runs cases on this computer: on the metered library to try them, and on the `native` one for the right answer."""

import struct
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from midge_host.runtimes.arena import Arena
from midge_host.runtimes.linkage import Linkage
from midge_host.runtimes.machines import HostLibrary
from midge_host.runtimes.meter import metered
from midge_host.runtimes.modules import HostModules
from midge_host.vehicle.self_test.cases import Case, Inventory
from midge_host.vehicle.self_test.rig import Rig
from midge_tools.compiler import ir
from midge_tools.compiler.definitions import Class
from midge_tools.compiler.layout import Layout
from midge_tools.compiler.places import parse_error
from midge_tools.packaging.program import CheckedProgram


@dataclass(frozen=True)
class Trial:
    case: Case
    branches: frozenset[int]
    work: int
    returned: bool  # rather than raised


class _StandIns(Linkage):
    """Takes the place of the program's modules, which are never imported."""

    def __init__(self, program: CheckedProgram, inventory: Inventory, layout: Layout) -> None:
        super().__init__(program, HostModules(program.sources), layout)
        self.rig = Rig(inventory.floats_as_text())
        self.shared = SimpleNamespace()
        for number, name, is_value, fields in inventory.definitions(for_image=False):
            self.rig.define(number, name, is_value, list(fields))
        self._classes = {cls: self.rig.classes[number] for cls, number in inventory.class_numbers.items()}

    def host_class(self, cls: Class) -> type:
        found: type = self._classes[cls]
        return found

    def global_place(self, slot: ir.Slot) -> tuple[object, str]:
        return self.shared, slot.name


class Reference:
    def __init__(self, program: CheckedProgram, inventory: Inventory) -> None:
        layout = Layout(struct.calcsize("P"))
        self.meter = metered(program.code, layout)
        self._inventory = inventory
        self._linkage = _StandIns(program, inventory, layout)
        self._metered, self._native = HostLibrary(self.meter.library), HostLibrary(program.library(layout))

    def attempt(self, case: Case, most_work: int) -> Trial | None:
        """None if the tick needs more work than that, or meets a float on which chips may differ."""
        self.meter.start(self._metered, most_work)
        with self._metered.working():
            error = self._call(self._metered, case)[2]
        reading = self.meter.reading(self._metered, most_work)
        return reading and Trial(case, *reading, error is None)

    def outcome(self, trial: Trial) -> list[Any]:
        """What `Rig.run` must print for the case. That it has been tried shows that it ends."""
        type_ = self._linkage.code.entries[trial.case.tick].function.result
        with self._native.working():
            arena, result, error = self._call(self._native, trial.case)
            arena.copy_back()
            value = None if error else arena.decode(type_, result)
        return self._linkage.rig.outcome(value, error, trial.case.watched)

    def _call(self, machine: HostLibrary, case: Case) -> tuple[Arena, bytes, str | None]:
        linkage, rig = self._linkage, self._linkage.rig
        entry, arena = linkage.code.entries[case.tick], Arena(linkage, machine)
        shape = linkage.shape(entry.frame)
        frame, rig.made = machine.allocate(shape.size), []
        for (name, plan), type_, offset in zip(case.arguments, entry.frame.items, shape.offsets, strict=False):
            machine.write(frame + offset, arena.encode(type_, rig.make(plan), name))
        linkage.shared = SimpleNamespace(**{self._inventory.shared[n].name: rig.make(plan) for n, plan in case.shared})
        call = machine.caller(case.tick, frame, arena.place_globals(self._inventory.shared))
        arena.fill_records()
        error = parse_error(text) if (text := call()) else None
        result = machine.read(frame + shape.offsets[-1], linkage.shape(entry.function.result).size)
        return arena, result, f"{error.exception}: {error.message}" if error else None
