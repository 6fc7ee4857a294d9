"""Closed-loop flight: a simulated world, and the flight stack on any runtime.

The harnesses are built for MicroPython with this file, so it imports nothing.
"""
