"""Source that every build carries to the board. The host only compiles it."""
