"""What the rotors' shaking adds to the IMU's readings."""

from math import cos, pi, sin, sqrt

from midge.numerics.spatial import ZERO, Vector3
from midge.subset import value
from midge_host.simulator.propulsion import SpinningRotor
from midge_host.simulator.randomness import Generator


@value
class _Tone:
    """The parts in the cosine and the sine of its angle."""

    cosine: Vector3
    sine: Vector3


class Vibration:
    """For each rotor and axis, a tone at the rotor's speed and one at twice that, each with a random phase.

    size: the RMS on each axis in a hover, from all the rotors together.
    """

    _tones: tuple[_Tone, ...]

    def __init__(self, random: Generator, size: float, rotors: int) -> None:
        amplitude = size / sqrt(rotors)  # two tones a rotor, each with a mean square of half its amplitude²
        self._tones = tuple(_tone(random, amplitude) for _ in range(2 * rotors))
        self._size = size

    def of(self, rotors: tuple[SpinningRotor, ...]) -> Vector3:
        total = ZERO
        if self._size > 0.0:
            for index, rotor in enumerate(rotors):
                (c, s), once, twice = rotor.phase, self._tones[2 * index], self._tones[2 * index + 1]
                tones = once.cosine * c + once.sine * s + twice.cosine * (c * c - s * s) + twice.sine * (2.0 * s * c)
                total = total + tones * rotor.effort
        return total


def _tone(random: Generator, amplitude: float) -> _Tone:
    x, y, z = (2.0 * pi * random.uniform() for _ in range(3))
    return _Tone(Vector3(cos(x), cos(y), cos(z)) * amplitude, Vector3(sin(x), sin(y), sin(z)) * amplitude)
