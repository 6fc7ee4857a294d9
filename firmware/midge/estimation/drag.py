"""The rotors' drag as a speedometer, for when nothing else measures the velocity.

Thrust has no part in the rotors' plane, so there the accelerometer reads only drag, which grows with the airspeed.
While the filter has an aid, a second, small one learns

    force = −drag · velocity + wind + offset

along the forward and left axes. The worse that fits a craft, the less it counts.
"""

from midge.estimation.error_state import AXES, ErrorState
from midge.estimation.health import ROTOR_DRAG, VELOCITY_ERROR
from midge.estimation.source import Level, Source
from midge.numerics._kalman import Kalman
from midge.numerics.spatial import ZERO, Vector3
from midge.signals import GRAVITY
from midge.subset import const

# The model's parts: the drag in 1/s; then in m/s² the wind's push east and north, and the offset forward and left.
_OFFSET = const(3)
_PARTS = const(5)
_USUAL_DRAG = 0.25
_DOUBTS = (0.07**2, 0.5**2, 0.5**2, 0.3**2, 0.3**2)  # variances, at the start
_WANDER = (1e-6, 1e-3, 1e-3, 1e-4, 1e-4)  # that each interval adds

_INTERVAL = 0.1937  # s
_LEAST_NOISE = 0.45**2  # (m/s²)²
_CORRELATION = 3.0  # readings for which a gust lasts, and which so count as one
_SCATTER_MEMORY = const(100)  # readings
_LEARNT = const(20)  # readings
_COASTING = 0.4  # s without an aid
_GATE = 5.0


class RotorDrag:
    source: Source
    _force: Vector3  # m/s², body axes, being fused

    def __init__(self) -> None:
        self.source = Source(1)
        self._model = Kalman(list(_DOUBTS))  # it is linear, so its `error` is the model itself
        self._model.error[0] = _USUAL_DRAG
        self._scatter = Level()  # (m/s²)², of the readings about the model
        self._force = ZERO
        self._step = 0

    def watch(self, errors: ErrorState) -> None:
        """Once in each cycle."""
        acceleration = errors.acceleration
        force = Vector3(acceleration.x, acceleration.y, acceleration.z + GRAVITY)
        self.source.add(errors.attitude.conjugate().rotate(force), 0.5 * errors.dt)

    def fuse(self, errors: ErrorState) -> bool:
        step, source, model = self._step, self.source, self._model
        if step == 0:
            if not source.ready(_INTERVAL):
                return False
            self._force = source.take()
            for i, wander in enumerate(_WANDER):
                model.grow(i, wander)
        self._step = 1 - step
        axis = errors.earlier(AXES[step], source.age)
        model.terms(0, Vector3(-errors.speed_along(axis, source.age), axis.x, axis.y))
        model.term(_OFFSET + step, 1.0)
        fits = model.assess(self._force.components()[step], _LEAST_NOISE + _CORRELATION * self._scatter.value, _GATE)
        if errors.unaided < _COASTING:
            self._scatter.follow(model.innovation * model.innovation - self._scatter.value, _SCATTER_MEMORY)
            if fits:
                model.update_covariance(0, _PARTS)
        elif self._scatter.count > _LEARNT:
            errors.kalman.terms(VELOCITY_ERROR, axis * -model.error[0])
            errors.measure(ROTOR_DRAG, model.innovation, model.innovation_variance, _GATE)
        return True
