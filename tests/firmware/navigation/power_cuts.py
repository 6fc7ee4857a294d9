"""For MicroPython's Unix port: saves a file on a flash chip in RAM, and cuts the power after each write in turn."""

import os

import vfs

from midge import storage

BLOCK = 512
PATH = "/flash/notes"


class Flash:
    def __init__(self):
        self.data = bytearray(b"\xff" * (BLOCK * 96))
        self.writes = []
        self.tears = False

    def readblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        buffer[:] = self.data[start : start + len(buffer)]

    def writeblocks(self, block, buffer, offset=0):
        start = block * BLOCK + offset
        for length in (len(buffer) // 2, len(buffer)) if self.tears else (len(buffer),):
            self.data[start : start + length] = buffer[:length]
            self.writes.append((start, bytes(buffer[:length])))

    def ioctl(self, operation, argument):
        if operation == 6:
            self.writeblocks(argument, b"\xff" * BLOCK)
        return {4: len(self.data) // BLOCK, 5: BLOCK}.get(operation, 0)


def contents(generation):
    return [bytes([65 + generation]) * 100] * (9 - 2 * generation)


def boot(system, image):
    flash = Flash()
    flash.data[:] = image
    flash.tears = system is vfs.VfsLfs2  # FAT cannot survive a torn sector of its own tables
    vfs.mount(system(flash), "/flash")
    return flash


def save(system, image, generation):
    """The chip as a cut at each moment would leave it."""
    flash = boot(system, image)
    storage.save(PATH, "notes", 1, contents(generation))
    vfs.umount("/flash")
    image = bytearray(image)
    yield image
    for start, written in flash.writes:
        image[start : start + len(written)] = written
        yield image


def generation_in(system, image):
    boot(system, image)
    with storage.open_checked(PATH, "notes", 1) as file:
        found = file.read()[: -storage.SEAL_SIZE]
    vfs.umount("/flash")
    return [b"".join(contents(generation)) for generation in range(3)].index(found)


def formatted(system):
    flash = Flash()
    system.mkfs(flash)
    return list(save(system, flash.data, 0))[-1]


def cut_twice(system):
    """For each cut in one save, print what is then read, and what is read after each cut in the next save."""
    for image in save(system, formatted(system), 1):
        print(generation_in(system, image), *[generation_in(system, later) for later in save(system, image, 2)])


def overfill(system):
    flash = boot(system, formatted(system))
    try:
        storage.save(PATH, "notes", 1, [b"x" * 1000] * 100)
    except OSError as error:
        print(error.errno, os.listdir("/flash"))  # noqa: PTH208
    vfs.umount("/flash")
    print(generation_in(system, flash.data))
