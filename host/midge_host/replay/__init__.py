"""Runs an estimator over a recording, scores it and reports on it."""
