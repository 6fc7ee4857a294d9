"""A board on a serial port: finding it, talking to it, and installing MicroPython and programs on it."""
