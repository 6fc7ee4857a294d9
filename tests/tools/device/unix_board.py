"""A stand-in for a board: real MicroPython with littlefs or FAT on a disk file, behind a cable that can be cut."""

import ast
import contextlib
import json
import os
import select
import subprocess
import threading
from pathlib import Path

from midge_tools.emulator.pseudo_terminal import open_pseudo_terminal
from midge_tools.targets.unix_port import find_micropython

LITTLEFS, FAT = "VfsLfs2", "VfsFat"
PICO = {"platform": "rp2", "_machine": "Raspberry Pi Pico with RP2040", "_mpy": 4870}  # as a Pico reports
_BOOT = Path(__file__).with_name("unix_boot.py")
_BANNER = b"raw REPL; CTRL-B to exit\r\n>"

_CONTENTS = """
import os
def walk(folder):
    for name, kind, *_ in os.ilistdir(folder or '/'):
        path = folder + '/' + name
        if kind == 0x4000:
            yield from list(walk(path)) or [(path[1:] + '/', b'')]
        else:
            yield path[1:], open(path, 'rb').read()
print(dict(walk('')))
"""
_WRITE = """
import os
for path, content in {files!r}.items():
    parts = path.split('/')
    for count in range(1, len(parts)):
        try:
            os.mkdir('/'.join(parts[:count]))
        except OSError:
            pass
    if parts[-1]:
        with open(path, 'wb') as file:
            file.write(content)
"""


class UnixBoard:
    def __init__(self, folder, kind=LITTLEFS, kilobytes=128):
        self.disk = folder / "disk"
        self.disk.write_bytes(bytes(kilobytes << 10))
        self._settings = {"disk": str(self.disk), "kind": kind}
        self.run("", format=True)

    def run(self, script, **settings):
        """Boot, run a script, and give what it printed."""
        run = subprocess.run(
            [find_micropython(), _BOOT],
            env=self._environment(script=script, **settings),
            capture_output=True,
            text=True,
        )
        assert run.returncode == 0, run.stdout + run.stderr
        return run.stdout

    def contents(self):
        """Every file, and every empty folder as `name/`."""
        return ast.literal_eval(self.run(_CONTENTS))

    def write(self, files):
        self.run(_WRITE.format(files=files))

    @contextlib.contextmanager
    def powered(self, **settings):
        cable = Cable(self._environment(**settings))
        try:
            yield cable
        finally:
            cable.switch_off()

    def _environment(self, **settings):
        return {"BOARD": json.dumps(self._settings | settings), "HOME": str(self.disk.parent)}


def open_terminal():
    """A pseudo-terminal's master side, and the path of the other."""
    master, slave = open_pseudo_terminal()
    path = os.ttyname(slave)
    os.close(slave)
    return master, path


class Cable:
    """Joins `port` to MicroPython's REPL. The Unix port ends on a soft reset, so it is then started again."""

    def __init__(self, environment):
        self.sent = bytearray()  # by the host
        self.cut_after = None  # bytes of `sent`
        self.tamper = lambda data: data
        self._environment = environment
        self._is_on = True
        self._host = None
        self._boot()
        self.plug_in()
        self._thread = threading.Thread(target=self._carry)
        self._thread.start()

    def plug_in(self):
        self.cut_after = None
        host, self.port = open_terminal()
        self._held_open = os.open(self.port, os.O_RDWR | os.O_NOCTTY)  # or the master would fail between clients
        self._host = host

    def switch_off(self):
        self._is_on = False
        self._thread.join()
        self._unplug()
        self._stop()

    def _unplug(self):
        host, self._host = self._host, None
        if host is not None:
            os.close(self._held_open)
            os.close(host)

    def _boot(self):
        self._board, slave = open_pseudo_terminal()
        self._process = subprocess.Popen(
            [find_micropython(), "-i", _BOOT], stdin=slave, stdout=slave, stderr=slave, env=self._environment
        )
        os.close(slave)
        self._skip_to(b">>> ")

    def _stop(self):
        self._process.kill()
        self._process.wait()
        os.close(self._board)

    def _skip_to(self, ending):
        heard = b""
        while not heard.endswith(ending):
            heard += os.read(self._board, 4096)

    def _carry(self):
        while self._is_on:
            host = self._host
            ready, _, _ = select.select([self._board] + [host] * (host is not None), [], [], 0.005)
            if self._board in ready:
                answer = self._listen()
                if host is not None:
                    os.write(host, answer)
            elif host in ready:
                room = 4096 if self.cut_after is None else self.cut_after - len(self.sent)
                data = os.read(host, min(room, 4096))
                self.sent += data
                os.write(self._board, self.tamper(data))
                if len(self.sent) == self.cut_after:
                    self._unplug()

    def _listen(self):
        with contextlib.suppress(OSError):
            return os.read(self._board, 4096)
        self._stop()
        self._boot()
        os.write(self._board, b"\x01")
        self._skip_to(_BANNER)
        return b"MPY: soft reboot\r\n" + _BANNER
