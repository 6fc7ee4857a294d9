"""Makes an autopilot that has the user's classes in it."""

from midge.autopilot.autopilot import Autopilot
from midge.control.airframe import Airframe
from midge.control.tuning import Tuning
from midge.declare import share_declarations
from midge.events import Events
from midge.navigation.explorer import Explorer
from midge.own.guard import Guard
from midge.safety.status import Status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    # The class of this package that guards a part, and the user's class. A vehicle compiles only those that it names.
    Guarded = tuple[Callable[..., Any], Callable[..., object]]


class OwnCode:
    """The classes of a board file's `[code]`, for `make_stack`."""

    def __init__(
        self, controller: "Guarded | None" = None, estimator: "Guarded | None" = None, modes: "Sequence[Guarded]" = ()
    ) -> None:
        self._controller, self._estimator, self._modes = controller, estimator, modes

    def __call__(
        self, airframe: Airframe, explorer: "Explorer | None", rate: int, status: Status, events: Events
    ) -> Autopilot:
        def make(classes: "Guarded", arguments: "tuple[object, ...]", *more: object) -> "Any":
            own = classes[1](*arguments)
            return classes[0](own, Guard(type(own).__name__, status, events), *(arguments + more))

        tuning = Tuning(airframe)
        controller = self._controller and make(self._controller, (airframe, tuning, 1.0 / rate))
        estimator = self._estimator and make(self._estimator, ())
        autopilot = Autopilot(
            airframe, tuning=tuning, estimator=estimator, controller=controller, explorer=explorer, rate=rate
        )
        modes = tuple(make(mode, (), autopilot.guidance.route, autopilot.state) for mode in self._modes)
        autopilot.guidance.modes += modes
        share_declarations([part.own for part in (controller, estimator) if part] + [mode.own for mode in modes])
        return autopilot
