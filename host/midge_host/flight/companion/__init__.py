"""Companion mode in the simulator: the world, a separate flight controller, and the companion on any runtime.

The harness is built for MicroPython with this file, so it imports nothing.
"""
