"""Loads the classes of a board file's [code], and writes the module that lists them for the compiler."""

from pathlib import Path
from typing import Any

from midge.autopilot.modes import MOST_OWN
from midge.control.airframe import Airframe
from midge.control.tuning import Tuning
from midge_host.runtimes.modules import HostModules
from midge_host.vehicle import contracts
from midge_tools.cache import cached_source, content_hash
from midge_tools.compiler.sources import Sources
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import ClassName, Code

OWN_MODULE = "midge_own_"  # and a hash

# The compiler finds the types of a class's fields from how it is made, and from what its methods are called with.
_CALLS = """
def calls_{number}(
    airframe: Airframe, tuning: Tuning, period: float, mixer: Mixer, readings: Readings,
    state: State, sticks: Sticks, setpoint: Setpoint, dt: float,
):
    own = {cls}({arguments})
{calls}"""
_CONTROLLER = """
def controller(airframe: Airframe, tuning: Tuning, period: float):
    return {cls}(airframe, tuning, period)
"""
# A filter's attitude may be any four numbers. This class has its name, for the event if it fails.
_FILTER = """
class {name}:
    def __init__(self):
        self.own = {cls}()

    def attitude_after(self, sample: ImuSample) -> Quaternion:
        self.own.update(sample)
        attitude = self.own.attitude
        return Quaternion({parts})
"""
_HEAD = '''"""Made by midge from a board file."""

from midge.control.airframe import Airframe
from midge.control.mixer import Mixer
from midge.control.setpoint import Setpoint
from midge.control.tuning import Tuning
from midge.estimation.imu import ImuSample
from midge.numerics.spatial import Quaternion
from midge.own.code import OwnCode
from midge.signals import Readings, State, Sticks
'''


def own_code_files(code: Code, airframe: Airframe, rate: int) -> list[Path]:
    """The user's files and then that module, whose `CODE` is for `make_stack`; or none, if all the code is stock."""
    if not code.classes:
        return []
    if len(code.modes) > MOST_OWN:
        raise MidgeError(f"[code] names {len(code.modes)} modes, and a vehicle has room for {MOST_OWN}")
    files = list(dict.fromkeys(one.file for one in code.classes))
    modules = HostModules(Sources(files))
    modules.renew()
    aliases = {module.file: f"own_{number}" for number, module in enumerate(modules.sources.given)}
    pieces = [_HEAD, *(f"import {module.name} as {aliases[module.file]}\n" for module in modules.sources.given)]
    listed = []

    def path(one: ClassName) -> str:
        return f"{aliases[one.file]}.{one.name}"

    def check(one: ClassName, contract: contracts.Contract, *arguments: object) -> None:
        contracts.check(one, modules, contract, *arguments)
        calls = "".join(f"    own.{name}({parameters})\n" for name, parameters in contract.methods.items())
        pieces.append(_CALLS.format(number=len(pieces), cls=path(one), arguments=contract.arguments, calls=calls))

    def guarded(module: str, guard: str, cls: str) -> str:
        pieces.insert(1, f"from midge.own.{module} import {guard}\n")
        return f"({guard}, {cls})"

    if one := code.controller:
        check(one, contracts.CONTROLLER, airframe, Tuning(airframe), 1.0 / rate)
        pieces.append(_CONTROLLER.format(cls=path(one)))
        listed.append("controller=" + guarded("controller", "GuardedController", "controller"))
    if one := code.estimator:
        if contracts.is_attitude_filter(example := contracts.make(one, modules, contracts.ESTIMATOR)):
            contracts.check(one, modules, contracts.ATTITUDE_FILTER)
            pieces.append(_FILTER.format(name=one.name, cls=path(one), parts=_parts(example.attitude)))
            listed.append("estimator=" + guarded("attitude", "FilteredEstimator", one.name))
        else:
            check(one, contracts.ESTIMATOR)
            listed.append("estimator=" + guarded("estimator", "GuardedEstimator", path(one)))
    for one in code.modes:
        check(one, contracts.MODE)
    listed.append(f"modes=[{', '.join(guarded('mode', 'GuardedMode', path(one)) for one in code.modes)}]")
    source = "".join(pieces) + f"\nCODE = OwnCode({', '.join(listed)})\n"
    return [*files, cached_source(f"{OWN_MODULE}{content_hash([source])[:8]}", source)]


def _parts(attitude: Any) -> str:
    names = contracts.field_names(attitude)
    return ", ".join([f"attitude.{name}" for name in names] or [f"attitude[{i}]" for i in range(4)])
