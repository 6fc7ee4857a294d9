"""The base of every error that is the user's to mend."""


class MidgeError(Exception):
    """Bad input or a missing tool. The message names the place and the cause, and is shown without a traceback."""


class UnavailableError(MidgeError):
    """This computer lacks what a job needs. A caller with another way to do the job may take it."""
