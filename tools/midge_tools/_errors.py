"""The base of every error that is the user's to mend."""


class MidgeError(Exception):
    """Bad input or a missing tool. The message names the place and the cause, and is shown without a traceback."""
