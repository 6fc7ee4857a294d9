"""Where to fly next."""

__all__ = ["explorer", "grid", "localiser", "map_file", "planner", "readings", "wall_follower"]
