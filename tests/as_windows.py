"""Runs a module, as `python -m` does, while showing the project's code a standard library like Windows'.

    python -m as_windows midge_host demo

Other packages see the real one, since their Windows halves cannot run here.
"""

import builtins
import runpy
import sys
from functools import cache
from pathlib import Path

_PROJECT = tuple(str(Path(__file__).parents[1] / folder) for folder in ("host", "tools", "tests"))
_ABSENT_MODULES = {"fcntl", "grp", "pty", "pwd", "resource", "termios", "tty"}
_ABSENT_NAMES = {
    "os": "O_NOCTTY O_NONBLOCK fork geteuid getuid killpg mkfifo openpty sched_getaffinity ttyname uname",
    "select": "POLLIN poll",
    "signal": "SIGALRM SIGCONT SIGHUP SIGKILL SIGPIPE SIGSTOP alarm setitimer",
}
_CHANGED = {"sys": {"platform": "win32"}, "os": {"name": "nt"}, "platform": {"machine": lambda: "AMD64"}}
_real_import = builtins.__import__


@cache
def _disguised(module):
    changed, absent = _CHANGED.get(module.__name__, {}), _ABSENT_NAMES.get(module.__name__, "").split()

    class Disguise:
        def __getattr__(self, name):
            if name in absent:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r} on Windows")
            return changed[name] if name in changed else getattr(module, name)

        def __setattr__(self, name, value):
            setattr(module, name, value)

    return Disguise()


def _import(name, globals=None, locals=None, fromlist=(), level=0):
    importer = (globals or {}).get("__file__") or ""
    is_ours = importer.startswith(_PROJECT) and not importer.endswith("host_system.py")  # its library must load here
    if is_ours and name in _ABSENT_MODULES:
        raise ModuleNotFoundError(f"No module named {name!r} on Windows", name=name)
    module = _real_import(name, globals, locals, fromlist, level)
    return _disguised(module) if is_ours and name in {*_CHANGED, *_ABSENT_NAMES} else module


if __name__ == "__main__":
    builtins.__import__ = _import
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
