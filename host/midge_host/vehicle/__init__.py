"""A whole vehicle's program, made from its board file."""
