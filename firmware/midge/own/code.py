"""Makes an autopilot that has the user's classes in it."""

from midge.autopilot.autopilot import Autopilot
from midge.control.airframe import Airframe
from midge.control.tuning import Tuning
from midge.estimation.estimator import Estimator
from midge.events import Events
from midge.navigation.explorer import Explorer
from midge.own.attitude import FilteredEstimator
from midge.own.controller import GuardedController
from midge.own.estimator import GuardedEstimator
from midge.own.guard import Guard
from midge.own.mode import GuardedMode
from midge.safety.status import Status

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from midge.own.attitude import OwnFilter
    from midge.own.controller import OwnController
    from midge.own.estimator import OwnEstimator
    from midge.own.mode import OwnMode


class OwnCode:
    """The classes of a board file's `[code]`, for `make_stack`. Give an estimator or an attitude filter, not both."""

    def __init__(
        self,
        controller: "Callable[[Airframe, Tuning, float], OwnController] | None" = None,
        estimator: "Callable[[], OwnEstimator] | None" = None,
        attitude_filter: "Callable[[], OwnFilter] | None" = None,
        modes: "Sequence[Callable[[], OwnMode]]" = (),
    ) -> None:
        self._controller, self._estimator, self._filter, self._modes = controller, estimator, attitude_filter, modes

    def __call__(
        self, airframe: Airframe, explorer: "Explorer | None", rate: int, status: Status, events: Events
    ) -> Autopilot:
        def guard(own: object) -> Guard:
            return Guard(type(own).__name__, status, events)

        tuning, controller = Tuning(airframe), None
        estimator: Estimator | None = None
        if self._controller:
            own_controller = self._controller(airframe, tuning, 1.0 / rate)
            controller = GuardedController(own_controller, guard(own_controller), airframe, tuning, 1.0 / rate)
        if self._estimator:
            own_estimator = self._estimator()
            estimator = GuardedEstimator(own_estimator, guard(own_estimator))
        elif self._filter:
            own_filter = self._filter()
            estimator = FilteredEstimator(own_filter, guard(own_filter))
        autopilot = Autopilot(
            airframe, tuning=tuning, estimator=estimator, controller=controller, explorer=explorer, rate=rate
        )
        for make in self._modes:
            own_mode = make()
            autopilot.guidance.modes += (GuardedMode(own_mode, guard(own_mode), autopilot.guidance.route),)
        return autopilot
