"""The attitude loop: body rates that turn the craft to a wanted attitude, tilt first.

The error quaternion is split into a tilt and then a yaw, each with its own gain, so a wrong heading never disturbs the
direction of the thrust. This is known as tilt-prioritised control.
"""

from math import copysign, sqrt

from midge.control.limits import level_within
from midge.control.tuning import Tuning
from midge.numerics._scalar import within
from midge.numerics.spatial import Quaternion, Vector3

_INVERTED = 1e-6  # the squared cosine of half the tilt error, below which any axis rights the craft as well as another


def wanted_attitude(thrust_direction: Vector3, heading: float) -> Quaternion:
    """Turn to the heading, then tilt the shortest way until the body's up axis lies along the direction."""
    return Quaternion.levelling(thrust_direction).conjugate() * Quaternion.from_rotation_vector(
        Vector3(0.0, 0.0, heading)
    )


def wanted_rates(attitude: Quaternion, wanted: Quaternion, yaw_rate: float, tuning: Tuning) -> Vector3:
    """In rad/s and body axes. `yaw_rate` is how fast the wanted attitude turns about the world's vertical."""
    w, x, y, z = (attitude.conjugate() * wanted).components()
    upright = w * w + z * z
    if upright < _INVERTED:
        return Vector3(tuning.max_rate, 0.0, 0.0)
    scale = 2.0 / sqrt(upright)  # each error is twice the sine of half its angle
    tilt_scale = scale * tuning.tilt_gain
    yaw_error = copysign(scale, w) * z
    correction = Vector3((w * x - y * z) * tilt_scale, (w * y + x * z) * tilt_scale, yaw_error * tuning.heading_gain)
    rates = level_within(correction + vertical_in_body(attitude) * yaw_rate, tuning.max_rate)
    return Vector3(rates.x, rates.y, within(rates.z, 1.2 * tuning.max_yaw_rate))


def vertical_in_body(attitude: Quaternion) -> Vector3:
    """The world's up in body axes. Its z is the cosine of the tilt."""
    w, x, y, z = attitude.components()
    return Vector3(2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y))
