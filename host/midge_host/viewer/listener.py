"""The viewer's socket."""

import errno
import os
import socket

from midge_tools.errors import MidgeError

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8350


def listen(port: int | None) -> socket.socket:
    """With None, on the usual port if it is free, so that a page left open finds a viewer that was started again."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        if error.errno == errno.EADDRINUSE:
            raise MidgeError(f"port {port} is in use; stop the program that has it, or choose another --port") from None
        raise MidgeError(f"cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another") from None
