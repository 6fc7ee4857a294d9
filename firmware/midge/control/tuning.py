"""The controllers' gains and limits. The defaults follow from the airframe."""

from math import cos, pi, radians, sin

from midge.control.airframe import Airframe
from midge.signals import GRAVITY
from midge.subset import Floats

_LOOP_DELAY = 0.005  # s that the sensor, its filter and the outputs add to the motors' lag
_USUAL_DAMPING = 0.5


class Tuning:
    """Give a keyword for each field that is not to have its default. The controllers read the fields as they run.

    Gains ask for an acceleration or a rate, not a torque or a force, so they do not depend on the craft's size.
    `_rows` describes each field.
    """

    gyroscope_cutoff: float
    rate_gain: float
    rate_damping: float
    rate_integral: float
    yaw_rate_gain: float
    tilt_gain: float
    heading_gain: float
    velocity_gain: float
    velocity_integral: float
    position_gain: float
    climb_gain: float
    climb_integral: float
    altitude_gain: float
    max_rate: float
    max_yaw_rate: float
    max_yaw_acceleration: float
    max_tilt: float
    max_speed: float
    max_acceleration: float
    max_climb: float
    max_descent: float
    landing_speed: float
    return_height: float
    min_height: float

    def __init__(self, airframe: Airframe, **chosen: float) -> None:
        for field, _, _, lowest, highest, default, _ in _rows(airframe):
            number = chosen.pop(field, default)
            if not lowest <= number <= highest:
                raise ValueError(f"{field} must be from {lowest} to {highest}, not {number}")
            setattr(self, field, float(number))
        if chosen:
            raise TypeError(f"there is no tuning called {min(chosen)}")

    @property
    def max_lean(self) -> float:
        """m/s² of level acceleration at `max_tilt`. Nothing else in a vehicle needs the code of `tan`."""
        return GRAVITY * sin(self.max_tilt) / cos(self.max_tilt)

    def configure(self, values: Floats) -> None:
        """From the parameters, which begin with `_rows`."""
        for index, field in enumerate(_FIELDS):
            setattr(self, field, values[index])

    def lower(self, rate: float, damping: float, outer: float) -> None:
        """By those factors: of the rate loop's gain, of its damping, and of the gains of the loops around it."""
        self.rate_gain *= rate
        self.rate_damping *= damping
        self.rate_integral *= outer
        self.tilt_gain *= outer
        self.velocity_gain *= outer
        self.velocity_integral *= outer
        self.position_gain *= outer


def _bandwidths(airframe: Airframe) -> tuple[float, float, float, float]:
    """In 1/s, of a loop around the motors' lag and of the damped rate loop; then that damping, and the cutoff in Hz.

    Each outer loop is a few times slower than its inner one.
    """
    lag, (per_pulse, speed) = max(motor.lag for motor in airframe.motors), airframe.motors[0].speed
    # Damping drives slow motors harder, and so shortens their lag. Without that they could not catch a lopsided craft.
    damping = max(_USUAL_DAMPING, min(_USUAL_DAMPING + 25.0 * (lag - 0.03), 2.0))
    shortened = lag * (1.0 + _USUAL_DAMPING) / (1.0 + damping)
    hertz = (per_pulse * airframe.hover_pulse() + speed) / (2.0 * pi)
    cutoff = max(35.0, min(round(0.62 * hertz), 90.0)) if hertz > 0.0 else 90.0
    return min(0.8 / (lag + _LOOP_DELAY), 30.0), min(0.8 / (shortened + _LOOP_DELAY), 30.0), damping, cutoff


def _accelerations(airframe: Airframe) -> tuple[float, float]:
    """Of a yaw and of a move."""
    rotors = [motor.rotor() for motor in airframe.motors]
    weight = airframe.mass * GRAVITY
    spare = min(sum(rotor.max_thrust for rotor in rotors) / weight - 1.0, 1.0)  # of the weight, either way
    if not spare > 0.0:
        raise ValueError("the rotors cannot lift the vehicle")
    # Moving half of the spare thrust between the two spins leaves the rest for roll and pitch.
    yaw_torque = 0.5 * spare * weight * min(rotor.torque_per_thrust for rotor in rotors)
    return min(yaw_torque / airframe.inertia.z, 15.0), min(0.5 * spare * GRAVITY, 2.5)


def _rows(airframe: "Airframe | None") -> "list[tuple[str, bytes, bytes, float, float, float, str]]":
    """Each field, with its name as a parameter, its unit, lowest, highest, default and meaning."""
    plain, rate, damping, cutoff = _bandwidths(airframe) if airframe else (0.0, 0.0, 0.0, 0.0)
    yaw_acceleration, acceleration = _accelerations(airframe) if airframe else (0.0, 0.0)
    return [
        ("gyroscope_cutoff", b"GYRO_CUTOFF", b"Hz", 10.0, 250.0, cutoff,
         "The gyroscope's low-pass. Lower it if the motors run hot; raise it if the rate loop rings"),
        ("rate_gain", b"RATE_GAIN", b"1/s", 0.001, 200.0, rate * ((1.0 + damping) / (1.0 + _USUAL_DAMPING)),
         "Roll and pitch. Lower it if the craft shakes fast; raise it if it feels loose"),
        ("rate_damping", b"RATE_DAMPING", b"", 0.001, 3.0, damping,
         "Of the angular acceleration. Raise it against overshoot; lower it against noise"),
        ("rate_integral", b"RATE_INTEGRAL", b"1/s", 0.001, 30.0, rate / 7.0,
         "Raise it to trim an imbalance sooner; lower it if the craft wobbles slowly"),
        ("yaw_rate_gain", b"YAW_RATE_GAIN", b"1/s", 0.001, 100.0, plain / 2.0,
         "Raise it if yaw feels loose"),
        ("tilt_gain", b"TILT_GAIN", b"1/s", 0.001, 40.0, rate / 3.2,
         "Keep it under a third of RATE_GAIN"),
        ("heading_gain", b"HEADING_GAIN", b"1/s", 0.001, 20.0, plain / 8.0,
         "Keep it under a third of YAW_RATE_GAIN"),
        ("velocity_gain", b"VEL_GAIN", b"1/s", 0.001, 15.0, rate / 8.0,
         "Horizontal. Keep it under half of TILT_GAIN"),
        ("velocity_integral", b"VEL_INTEGRAL", b"1/s", 0.001, 5.0, rate / 40.0,
         "Raise it to lean into wind sooner"),
        ("position_gain", b"POSITION_GAIN", b"1/s", 0.001, 5.0, rate / 22.0,
         "Keep it under half of VEL_GAIN"),
        ("climb_gain", b"CLIMB_GAIN", b"1/s", 0.001, 20.0, min(plain / 3.5, 5.0),
         "Lower it if the motors surge in a hover"),
        ("climb_integral", b"CLIMB_INTEGRAL", b"1/s", 0.001, 10.0, min(plain / 12.0, 1.5),
         "Raise it to find the hover thrust sooner"),
        ("altitude_gain", b"ALTITUDE_GAIN", b"1/s", 0.001, 5.0, min(plain / 15.0, 1.2),
         "Keep it under a third of CLIMB_GAIN"),
        ("max_rate", b"MAX_RATE", b"rad/s", 0.5, 30.0, 6.0,
         "The fastest roll and pitch"),
        ("max_yaw_rate", b"MAX_YAW_RATE", b"rad/s", 0.1, 15.0, 3.0,
         "The fastest yaw"),
        ("max_yaw_acceleration", b"MAX_YAW_ACCEL", b"rad/s^2", 0.001, 100.0, yaw_acceleration,
         "How briskly a yaw starts and stops"),
        ("max_tilt", b"MAX_TILT", b"rad", 0.05, radians(70.0), radians(35.0),
         "The steepest lean, in every mode but ACRO"),
        ("max_speed", b"MAX_SPEED", b"m/s", 0.1, 30.0, 4.0,
         "The fastest level flight"),
        ("max_acceleration", b"MAX_ACCEL", b"m/s^2", 0.001, 15.0, acceleration,
         "Of a planned move, horizontal or vertical"),
        ("max_climb", b"MAX_CLIMB", b"m/s", 0.1, 15.0, 2.0,
         "The fastest climb"),
        ("max_descent", b"MAX_DESCENT", b"m/s", 0.1, 10.0, 1.2,
         "The fastest descent"),
        ("landing_speed", b"LANDING_SPEED", b"m/s", 0.1, 2.0, 0.4,
         "The descent near the ground"),
        ("return_height", b"RETURN_HEIGHT", b"m", 0.5, 500.0, 10.0,
         "The least height above home at which the craft flies back"),
        ("min_height", b"MIN_HEIGHT", b"m", -1000.0, 100.0, 0.5,
         "The least height above home of a waypoint or a target. Make it negative to fly down from a hill"),
    ]  # fmt: skip


_FIELDS = tuple(row[0] for row in _rows(None))
