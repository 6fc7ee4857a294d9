"""Not flight code: hears one pitch in a signal. Try `midge flash examples/tone_detector.py --board pico`."""

from math import cos, pi, sqrt

from midge.subset import Floats, tick


class ToneDetector:
    """Measures one frequency in a block of samples, by Goertzel's algorithm."""

    amplitude: float  # of the tone in the last block, in the samples' unit
    threshold: float  # the least amplitude that counts as heard
    _coefficient: float

    def __init__(self, frequency: float, sample_rate: float, threshold: float = 0.25) -> None:
        if not 0.0 < frequency < sample_rate / 2:
            raise ValueError("frequency must be between 0 and half the sample rate")
        self.amplitude = 0.0
        self.threshold = threshold
        self._coefficient = 2.0 * cos(2.0 * pi * frequency / sample_rate)

    @tick
    def hears(self, samples: Floats) -> bool:
        """Whether the tone is in the block, which should span several of its cycles."""
        last = before = 0.0
        for sample in samples:
            last, before = sample + self._coefficient * last - before, last
        power = last * last + before * before - self._coefficient * last * before
        self.amplitude = 2.0 * sqrt(max(power, 0.0)) / len(samples)
        return self.amplitude >= self.threshold
