"""Run by the Unix port: modules that stand in for a board's own, and ask the bench for all that they do."""
