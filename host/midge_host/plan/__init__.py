"""Plans a way across a map, with the firmware's planner."""
