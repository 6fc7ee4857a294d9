"""Lays a build out as files, so that it is small and shares nothing with another build on the same board."""
