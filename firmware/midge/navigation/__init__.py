"""Where to fly next."""
