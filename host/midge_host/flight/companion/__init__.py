"""Companion mode in the simulator: the companion steers a separate flight controller."""
