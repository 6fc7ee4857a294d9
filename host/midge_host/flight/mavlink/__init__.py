"""`midge fly --mavlink`: the supervisor and the link on the simulator, for a ground station on this computer.

The harness is built for MicroPython with this file, so it imports nothing.
"""
