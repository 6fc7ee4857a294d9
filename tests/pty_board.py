"""MicroPython's Unix port dressed as a board: its own raw REPL on a serial port, with littlefs as its only files."""

import os
import select
import subprocess
import threading
import tty
from contextlib import suppress

from midge_tools._unix_port import find_micropython

BLOCK_BYTES = 4096
BOOT = """
def boot():
    import os, sys, vfs
    class Flash:
        file = open({path!r}, 'r+b')
        def readblocks(self, block, buffer, offset=0):
            self.file.seek(block * {size} + offset)
            self.file.readinto(buffer)
        def writeblocks(self, block, buffer, offset=0):
            self.file.seek(block * {size} + offset)
            self.file.write(buffer)
        def ioctl(self, request, argument):
            return {{4: {blocks}, 5: {size}}}.get(request, 0)
    flash = Flash()
    if {is_new}:
        vfs.VfsLfs2.mkfs(flash)
    vfs.umount('/')
    vfs.mount(vfs.VfsLfs2(flash), '/')
    os.chdir('/')
    sys.path[:] = ['', '.frozen', '/lib']
    if 'boot.py' in os.listdir():
        exec(open('boot.py').read(), {{}})
boot()
"""


class PtyBoard:
    """A soft reset ends the Unix port, so this starts it again, as a board would."""

    def __init__(self, folder, blocks=400, heap="1M"):
        self.received = 0  # bytes
        self.unplug_at = None  # a count of those
        self._flash, self._blocks, self._heap = folder / "flash.bin", blocks, heap
        self._flash.write_bytes(b"\xff" * blocks * BLOCK_BYTES)
        self._cable, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        self.port = os.ttyname(self._far_end)
        self._is_on = True
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._is_on = False
        self._thread.join()
        os.close(self._far_end)

    def _serve(self):
        is_new = True
        while self._is_on:
            console, terminal = os.openpty()
            tty.setraw(terminal)
            boot = BOOT.format(path=str(self._flash), size=BLOCK_BYTES, blocks=self._blocks, is_new=is_new)
            command = [find_micropython(), "-X", f"heapsize={self._heap}", "-i", "-c", boot]
            with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env={}) as process:
                os.close(terminal)
                with suppress(OSError):  # the process has ended
                    self._relay(console, is_new)
                process.kill()
            os.close(console)
            is_new = False
        os.close(self._cable)

    def _relay(self, console, is_new):
        greeting = b""
        while not greeting.endswith(b">>> "):
            greeting += os.read(console, 1)
        if not is_new:
            os.write(self._cable, b"MPY: soft reboot\r\n")
            os.write(console, b"\x01")
        while self._is_on:
            for source in select.select([console, self._cable], [], [], 0.05)[0]:
                data = os.read(source, 1024)
                self.received += len(data) * (source == self._cable)
                if self.unplug_at is not None and self.received > self.unplug_at:
                    self._is_on = False
                    return
                os.write(console if source == self._cable else self._cable, data)
