"""A simulated flight that a ground station commands through MAVLink."""
