"""Run by MicroPython's Unix port before its REPL: swaps this computer's files for a small disk, as a board has."""

# ruff: noqa: PTH123, SIM115

import json
import os
import sys

import vfs

SETTINGS = json.loads(os.getenv("BOARD"))


class Disk:
    def __init__(self):
        self.file = open(SETTINGS["disk"], "r+b")
        self.size = self.file.seek(0, 2)
        self.block = 512 if SETTINGS["kind"] == "VfsFat" else 1024

    def readblocks(self, number, buffer, offset=0):
        self.file.seek(number * self.block + offset)
        self.file.readinto(buffer)

    def writeblocks(self, number, buffer, offset=0):
        self.file.seek(number * self.block + offset)
        self.file.write(buffer)

    def ioctl(self, operation, _):
        return {4: self.size // self.block, 5: self.block}.get(operation, 0)


class Filmed:
    """A file system that copies its disk before each change: the states in which a loss of power can leave it."""

    def __init__(self, files, disk):
        self._files, self._disk = files, disk
        self._film = open(SETTINGS["film"], "ab")

    def __getattr__(self, name):
        if name in ("open", "remove", "mkdir", "rmdir"):
            self._shoot()
        return getattr(self._files, name)

    def rename(self, source, target):
        self._shoot()
        if SETTINGS["kind"] == "VfsFat":  # which does this itself, unseen
            try:
                self._files.remove(target)
                self._shoot()
            except OSError:
                pass
        self._files.rename(source, target)

    def _shoot(self):
        self._disk.file.seek(0)
        self._film.write(self._disk.file.read(self._disk.size))


def mount():
    disk, kind = Disk(), getattr(vfs, SETTINGS["kind"])
    if SETTINGS.get("format"):
        kind.mkfs(disk)
    files = Filmed(kind(disk), disk) if SETTINGS.get("film") else kind(disk)
    vfs.umount("/")
    vfs.mount(files, "/")
    os.chdir("/")
    sys.path[:] = ["", "/lib"]


class Pretence:
    """Has these attributes, and otherwise those of `real`."""

    def __init__(self, real, **attributes):
        self._real = real
        for name, value in attributes.items():
            setattr(self, name, value)

    def __getattr__(self, name):
        return getattr(self._real, name)


mount()
if pretence := SETTINGS.get("identity"):
    platform = pretence.pop("platform")
    sys.modules["sys"] = Pretence(sys, platform=platform, implementation=Pretence(sys.implementation, **pretence))
if script := SETTINGS.get("script"):
    exec(script, {})
