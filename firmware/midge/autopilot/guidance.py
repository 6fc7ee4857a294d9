"""Runs the flight mode, which turns the state and the sticks into a setpoint."""

from midge.autopilot.automatic import Explore, GoTo, Land, PlannedReturn, Return, TakeOff
from midge.autopilot.battery import BatteryGauge
from midge.autopilot.ground import GroundDetector
from midge.autopilot.hover import HoverEstimator
from midge.autopilot.manual import Acro, AltitudeHold, PositionHold, Stabilize
from midge.autopilot.mission import Mission
from midge.autopilot.mode import Mode
from midge.autopilot.modes import ACRO, EXPLORE, GO_TO, LAND, RETURN, STABILIZE
from midge.autopilot.piloting import Piloting
from midge.autopilot.route import Route
from midge.autopilot.trajectory import Trajectory
from midge.autopilot.waypoints import Waypoints
from midge.control.airframe import Airframe
from midge.control.setpoint import POSITION_PERIOD, Setpoint
from midge.control.supply import Supply
from midge.control.tuning import Tuning
from midge.navigation.explorer import Explorer
from midge.signals import POSITION, STICKS, Readings, State, Sticks

_CALM = 0.5  # rad/s

# The s for which a craft is carried off before it leans beyond its limit, and before it gives up its task.
_BLOWN = 3.01
_CARRIED_OFF = 10.01


class Guidance:
    armed: bool  # until a landing ends
    was_carried_off: bool  # in this flight, so an automatic mode gave up
    modes: tuple[Mode, ...]  # by their numbers in `modes`, and then the user's
    number: int  # of the mode that is flown
    mode: Mode
    setpoint: Setpoint
    ground: GroundDetector
    piloting: Piloting
    route: Route
    mission: Mission
    supply: Supply
    explorer: "Explorer | None"

    def __init__(self, airframe: Airframe, hover: HoverEstimator, tuning: Tuning, explorer: "Explorer | None") -> None:
        self._trajectory = trajectory = Trajectory(airframe, hover, tuning)
        self.setpoint, self.ground = trajectory.setpoint, trajectory.ground
        self.piloting = piloting = Piloting(airframe, trajectory, tuning)
        self.route = route = Route(trajectory, tuning)
        self.mission, self.explorer, self._gauge = Mission(), explorer, BatteryGauge(airframe.battery)
        self.supply = Supply(airframe)
        self.modes = (
            Acro(piloting), Stabilize(piloting), AltitudeHold(piloting), PositionHold(piloting),
            TakeOff(route), GoTo(route), Waypoints(route, self.mission), Explore(route, explorer),
            Return(route) if explorer is None else PlannedReturn(route), Land(route),
        )  # fmt: skip
        self.was_carried_off = False
        self.armed, self.number, self.mode = False, STABILIZE, self.modes[STABILIZE]

    @property
    def is_taking_off(self) -> bool:
        return self.route.is_launching and (self.route.vertical.time > 0.0 or self.mission.waited > 0.0)

    def sense(self, readings: Readings, state: State) -> None:
        """At every step."""
        if self.armed and self.explorer is not None:
            self.explorer.sense(readings, state)
        if readings.fresh & STICKS:
            self.take(readings.sticks)
        self._gauge.sense(readings, self.armed)
        self.supply.sense(readings)

    def take(self, sticks: Sticks) -> None:
        """Acro's rates are passed on at once, since a pilot feels any delay in them."""
        self.piloting.take(sticks)
        if self.number == ACRO:
            self.piloting.pass_rates()

    def enter(self, number: int, state: State) -> None:
        """With an explorer, RETURN is a planned way home, flown in EXPLORE."""
        is_planned = number == RETURN and self.explorer is not None and not self.ground.landed
        self.number = EXPLORE if is_planned else number
        self.mode = self.modes[self.number]
        self.mission.waited = 0.0
        self.route.begin(self.mode.takes_off)
        self.mode.enter(state, self.setpoint)
        if is_planned and self.explorer is not None:
            self.explorer.go_home()

    def update(self, state: State, thrust: float, shortfall: float) -> None:
        """At 50 Hz. `thrust` is what the controller last asked for, and `shortfall` is the mixer's, in N."""
        if not self.armed:
            self._rest(state)
            return
        # What the mixer adds for a torque that turns nothing is left out, since the ground may be the cause.
        is_turning = state.angular_velocity.squared_norm() > _CALM**2
        thrust -= (shortfall if is_turning else max(shortfall, 0.0)) / self.supply.boost
        self._trajectory.begin(state, thrust)
        self.route.home = self.mission.home = self.route.home + self._trajectory.false_jump
        self._fly(state)
        self._trajectory.probe(state, thrust)
        is_blown = self.setpoint.is_desperate or self._trajectory.dragged > _BLOWN
        self.setpoint.is_desperate = self.mode.ends_flight and is_blown
        self.armed = not (self.number == LAND and self.ground.landed)
        if self.armed and self.explorer is not None:
            self.explorer.time_left = min(self.explorer.time_left, self._gauge.time_left)

    def _fly(self, state: State) -> None:
        route, is_manual = self.route, self.mode.is_manual
        if not is_manual:
            self.piloting.centre_throttle()
            is_grounded = self.ground.landed and not route.is_launching
            if self.number != LAND and (is_grounded or self.mode.needs & ~state.known):
                self.enter(LAND, state)
            elif self._trajectory.dragged > _CARRIED_OFF and not self.mode.ends_flight:
                self.was_carried_off = True
                self.enter(RETURN if self.explorer is None and state.known & POSITION else LAND, state)
        if not (route.is_launching or self.number == LAND):
            route.vertical.pause()
        if route.waits and not is_manual:
            route.fly_to_goal(state)
        elif not self.mode.update(state, self.piloting.sticks, self.setpoint, POSITION_PERIOD):
            self.enter(self.mode.then, state)

    def _rest(self, state: State) -> None:
        route = self.route
        self._trajectory.rest(state)
        route.vertical.pause()
        route.is_launching = self.mode.takes_off
        route.waits = route.waits and self.number == GO_TO
        route.is_stranded = route.vertical.is_blown_away = self.setpoint.is_desperate = False
        self.was_carried_off = False
        route.home = self.mission.home = state.position
