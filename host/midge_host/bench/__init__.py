"""Times ticks: the library's and the user's."""
