"""Puts a staged program in the old one's place. Stopped at any point, it can be run again from the top."""

import os

_SIGN_OF_LIFE = "midge: switching"  # a host that connects meanwhile hears this, and waits


def switch(
    staging: str,
    moves: "list[tuple[str, str]]",
    stale: "list[str]",
    guards: "list[str]",
    guard: bytes,
    folders: "list[str]",
) -> None:
    waiting = os.listdir(staging)
    moves = [move for move in moves if move[0] in waiting]
    if moves:
        for path in guards:
            if not _exists(path):
                with open(staging + "/guard", "wb") as file:
                    file.write(guard)
                _move(staging + "/guard", path)
        # Every old module that differs is gone before the first new one arrives.
        for path in stale + [move[1] for move in moves]:
            if (path.endswith(".mpy") or path in stale) and _exists(path):
                print(_SIGN_OF_LIFE, path)
                os.remove(path)
        for name, path in moves:
            print(_SIGN_OF_LIFE, path)
            _move(staging + "/" + name, path)
    for path in guards:
        if _holds(path, guard):
            os.remove(path)
    for path in folders:
        if _exists(path) and not os.listdir(path):
            os.rmdir(path)
    os.remove(staging + "/switch.py")


def _move(source: str, target: str) -> None:
    try:
        os.rename(source, target)
    except OSError:
        parts = target.split("/")
        for count in range(2, len(parts)):
            if not _exists("/".join(parts[:count])):
                os.mkdir("/".join(parts[:count]))
        os.rename(source, target)


def _exists(path: str) -> bool:
    try:
        os.stat(path)
    except OSError:
        return False
    return True


def _holds(path: str, content: bytes) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(content) + 1) == content
    except OSError:
        return False
