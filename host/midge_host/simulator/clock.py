"""The simulator's time step."""

RATE = 1000  # steps a second
DT = 1.0 / RATE  # s
