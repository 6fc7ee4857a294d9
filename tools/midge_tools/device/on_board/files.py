"""The board's side of `board_files.py`."""

import binascii
import hashlib
import os

import micropython


def _is_folder(path: str) -> "bool | None":
    try:
        return bool(os.stat(path)[0] & 0x4000)
    except OSError:
        return None


def _look(folder: str, names: "list[str]") -> "list[str | None]":
    """One listing rules out most absent names, at the cost of a single stat."""
    listed = [name.lower() for name in os.listdir(folder)] if _is_folder(folder) else []  # FAT ignores case
    return [_digest(folder.rstrip("/") + "/" + name) if name.lower() in listed else None for name in names]


def _digest(path: str) -> "str | None":
    digest, block = hashlib.sha256(), bytearray(512)
    try:
        with open(path, "rb") as file:
            while size := file.readinto(block):
                digest.update(memoryview(block)[:size])
    except OSError:
        return {True: "folder", False: "unreadable", None: None}[_is_folder(path)]
    return binascii.hexlify(digest.digest()).decode()


def _walk(path: str) -> "list[str]":
    if _is_folder(path):
        return [found for name in os.listdir(path) for found in _walk(path + "/" + name)]
    return [] if _is_folder(path) is None else [path]


def _run_whole(staged: str, path: str) -> None:
    with open(staged) as file:
        code = compile(file.read(), path, "exec")
    micropython.kbd_intr(-1)
    try:
        if staged != path:
            os.rename(staged, path)
        exec(code, {})
    finally:
        micropython.kbd_intr(3)
