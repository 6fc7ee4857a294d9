"""Notices what makes a whole log's estimate doubtful, though every row of it is sound."""

import numpy as np

from midge_host.formats.recordings.pace import Pace
from midge_host.formats.recordings.quantities import STANDARD_GRAVITY
from midge_host.formats.recordings.quaternions import Floats
from midge_host.formats.recordings.recording import Recording


class Notices:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._pace = Pace()
        self._samples = self._inverted = 0
        self._upward = 0.0

    def watch(self, times: Floats, accelerometer: Floats) -> None:
        """In forward, left, up."""
        self._pace.watch(times)
        self._samples += len(times)
        self._inverted += int((accelerometer[:, 2] < 0).sum())
        self._upward += float(np.clip(accelerometer[:, 2], -1e3, 1e3).sum())

    def found(self) -> list[str]:
        recording, notes = self._recording, []
        for sensor, pace in (*recording.paces.items(), ("the IMU", self._pace)):
            if rate := pace.slow_rate():
                notes.append(
                    f"Warning: {sensor} was logged at {rate:.3g} Hz, which is too slow to trust: "
                    f"turns and vibration between its samples are lost. Log at 50 Hz or more{recording.rate_advice}"
                )
                break  # one file's gaps leave gaps in the joined rows too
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
