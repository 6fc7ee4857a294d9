"""Simulated rooms, and vehicles to fly the firmware in them."""
