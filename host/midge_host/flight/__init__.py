"""Closed-loop flight: a simulated world, and an autopilot on any runtime.

The harnesses are built for MicroPython with this file, so it imports nothing.
"""
