"""Run by the Unix port: modules that stand in for a board's own, and ask the stand for all that they do."""
