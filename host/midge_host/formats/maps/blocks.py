"""The size of a room's blocks. The simulator's subset code imports it."""

BLOCK = 0.25  # m
