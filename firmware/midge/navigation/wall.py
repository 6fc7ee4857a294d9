"""The wall being followed: a Kalman filter on its distance and direction, from one range at a time."""

from midge.numerics.spatial import Vector2, wrap_angle

_RANGE_VARIANCE = 0.02**2  # m²
_ROUGHNESS = 0.01**2  # m² of distance for each m flown
_BENDING = 0.02**2  # rad² of direction for each m flown
_MOST_COURSE_VARIANCE = 0.3**2  # rad²
_DOUBTFUL_VARIANCE = 0.15**2  # rad²
_STEP = 0.08  # m: a surprise this far past the filter's own doubt is another stretch of wall


class Wall:
    """A straight wall on one side of the craft."""

    side: float  # 1 on the left, -1 on the right
    course: float  # rad, the heading that runs along it
    distance: float  # m
    located: bool  # whether `distance` is known

    _distance_variance: float
    _covariance: float

    def __init__(self, side: float) -> None:
        self.side = side
        self._course_variance = 0.0
        self.expect(0.0, 0.0)

    def expect(self, course: float, doubt: float) -> None:
        """Start on a wall not yet seen, which runs along `course`, with `doubt` more than the last, in rad."""
        self.course = wrap_angle(course)
        self.distance = 0.0
        self.located = False
        self._distance_variance = self._covariance = 0.0
        self._course_variance = min(self._course_variance + doubt * doubt, _MOST_COURSE_VARIANCE)

    def course_is_doubtful(self) -> bool:
        return self._course_variance > _DOUBTFUL_VARIANCE

    def move(self, heading: float, forward: float, left: float) -> None:
        """The craft has moved so far, in m in body axes."""
        along, aside = Vector2(forward, left).rotated(heading - self.course).components()
        self.distance -= self.side * aside
        lever = self.side * along  # d(distance)/d(course)
        self._distance_variance += lever * (2.0 * self._covariance + lever * self._course_variance)
        self._distance_variance += _ROUGHNESS * abs(along)
        self._covariance += lever * self._course_variance
        self._course_variance += _BENDING * abs(along)

    def measure(self, distance: float) -> None:
        innovation = distance - self.distance
        if not self.located or innovation * innovation > _STEP * _STEP + 4.0 * self._distance_variance:
            self.distance = distance
            self.located = True
            self._distance_variance = _RANGE_VARIANCE
            self._covariance = 0.0
            return
        innovation_variance = self._distance_variance + _RANGE_VARIANCE
        distance_gain = self._distance_variance / innovation_variance
        course_gain = self._covariance / innovation_variance
        self.distance += distance_gain * innovation
        self.course = wrap_angle(self.course + course_gain * innovation)
        self._course_variance -= course_gain * self._covariance
        self._covariance *= 1.0 - distance_gain
        self._distance_variance *= 1.0 - distance_gain
