"""Notices what makes a whole log's estimate doubtful, though every row of it is sound."""

import numpy as np

from midge_host._logs.quantities import STANDARD_GRAVITY
from midge_host._logs.quaternions import Floats
from midge_host._logs.recording import Recording

SLOWEST_IMU = 30.0  # Hz


class Notices:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._samples = self._slow = self._inverted = 0
        self._slow_seconds = self._upward = 0.0

    def watch(self, dt: Floats, accelerometer: Floats) -> None:
        """In forward, left, up."""
        slow = dt[dt > 1.02 / SLOWEST_IMU]
        self._samples += len(dt)
        self._slow += len(slow)
        self._slow_seconds += float(np.median(slow)) * len(slow) if len(slow) else 0.0  # a pause does not count
        self._inverted += int((accelerometer[:, 2] < 0).sum())
        self._upward += float(np.clip(accelerometer[:, 2], -1e3, 1e3).sum())

    def found(self) -> list[str]:
        recording, notes = self._recording, []
        if self._slow > self._samples / 2:
            notes.append(
                f"Warning: the IMU was logged at {self._slow / self._slow_seconds:.3g} Hz, which is too slow to trust: "
                f"turns and vibration between its samples are lost. Log at 50 Hz or more{recording.rate_advice}"
            )
        # Vibration turns some samples over, and a flip some seconds.
        if self._inverted > 0.8 * self._samples and self._upward < -0.5 * STANDARD_GRAVITY * self._samples:
            notes.append(f"Warning: the sensor was upside down throughout. If it was not, {self._other_frame()}")
        return notes

    def _other_frame(self) -> str:
        if not self._recording.takes_frame:
            return "correct the board's orientation in the autopilot's settings"
        if self._recording.frame == "frd":
            return "the log's z axis points up: leave out --frame frd"
        return "the log's z axis points down: give --frame frd"
