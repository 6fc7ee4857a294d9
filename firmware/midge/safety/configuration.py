"""Hands the parameters to the parts that use them."""

from midge.autopilot.autopilot import Autopilot
from midge.declare import Parameter
from midge.parameters.parameters import Parameters
from midge.parameters.table import index_of
from midge.safety.calibration import Calibration
from midge.safety.monitors import Monitors
from midge.safety.motors import Motors

_DECLINATION = index_of("DECLINATION")
_EXP_HEIGHT = index_of("EXP_HEIGHT")


class Configuration:
    parameters: Parameters

    def __init__(
        self,
        parameters: Parameters,
        own: "tuple[Parameter, ...]",
        autopilot: Autopilot,
        monitors: Monitors,
        motors: Motors,
    ) -> None:
        self.parameters, self._own = parameters, own
        self._autopilot, self._monitors, self._motors = autopilot, monitors, motors

    def start(self, calibration: Calibration) -> None:
        """All of them, with those that are read only once."""
        values, autopilot = self.parameters.values, self._autopilot
        calibration.configure(values)
        autopilot.estimator.filter.compass.set_declination(values[_DECLINATION])
        if autopilot.explorer is not None:
            autopilot.explorer.height = values[_EXP_HEIGHT]
        self.parameters.needs_restart = False
        self.apply()

    def apply(self) -> None:
        values, tuning = self.parameters.values, self._autopilot.tuning
        self.parameters.changed = False
        self._monitors.configure(values)
        self._motors.configure(values)
        tuning.configure(values)
        self._autopilot.ringing.restore(self._autopilot.armed)
        tuning.return_height = min(tuning.return_height, 0.9 * self._monitors.fence.height)
        for parameter in self._own:
            parameter.value = values[parameter.index]
