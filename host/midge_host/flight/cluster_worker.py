"""A campaign as a Dask worker sees it.

The runtimes keep state in their process, and the user's code is imported into it. So each of the worker's threads hands
its flights to a process that serves one campaign alone, and that can be killed in mid-flight.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import midge
import midge_host
import midge_tools
from midge_tools.cache import content_hash

_SOURCES = (".py", ".c", ".h", ".S", ".html", ".css", ".js")
_GLANCE = 0.2  # s between two looks at whether a flight is still wanted
_LONGEST_IDLE = 10.0  # s. A process takes seconds to start, so it waits for the campaign's next flight

_idle: dict["_Process", threading.Timer] = {}
_lock = threading.Lock()


class Answer(NamedTuple):
    summary: Mapping[str, Any] = {}
    files: Mapping[str, bytes] = {}
    warnings: Sequence[str] = ()
    error: str = ""


@lru_cache(8)
def edition(campaign: str) -> str:
    """The version, and a hash of the code as it was when that campaign first asked. Checkouts share their version."""
    inputs: list[str | bytes] = []
    for folder in (Path(package.__path__[0]) for package in (midge, midge_tools, midge_host)):
        names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.suffix in _SOURCES)
        inputs += (part for name in names for part in (name, (folder / name).read_bytes().replace(b"\r\n", b"\n")))
    return f"midge {version('midge')} ({content_hash(inputs)[:8]})"


def fly(campaign: str, job: bytes, seed: int) -> bytes:
    """A task. `job` is a pickled parcel and runtime, and the result a pickled `Answer`."""
    from distributed import Status, get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    process = _take(campaign) or _Process(campaign, job)
    try:
        answer = process.fly(seed, lambda: task.state == "cancelled" or worker.status == Status.closing)
    except (EOFError, OSError, pickle.UnpicklingError):
        process.close()
        return pickle.dumps(Answer(error="a flight's process ended, perhaps for lack of memory; see the worker's log"))
    _keep(process)
    return answer


class _Process:
    def __init__(self, campaign: str, job: bytes) -> None:
        self.campaign, self._unsent = campaign, [job]
        self._folder = TemporaryDirectory(prefix="midge-", ignore_cleanup_errors=True)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "midge_host.flight.cluster_process", self._folder.name],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={
                "OPENBLAS_NUM_THREADS": "1",
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            },
        )

    def fly(self, seed: int, is_unwanted: Callable[[], bool]) -> bytes:
        process, is_over = self._process, threading.Event()
        assert process.stdin and process.stdout

        def watch() -> None:
            while not is_over.wait(_GLANCE):
                if is_unwanted():
                    process.kill()

        threading.Thread(target=watch, daemon=True).start()
        try:
            for request in (*self._unsent, seed):
                pickle.dump(request, process.stdin)
            self._unsent.clear()
            process.stdin.flush()
            answer: bytes = pickle.load(process.stdout)
            return answer
        finally:
            is_over.set()

    def close(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()
        self._folder.cleanup()


def _take(campaign: str) -> _Process | None:
    with _lock:
        if process := next((one for one in _idle if one.campaign == campaign), None):
            _idle.pop(process).cancel()
        return process


def _keep(process: _Process) -> None:
    def retire() -> None:
        with _lock:
            if _idle.get(process) is not timer:
                return
            del _idle[process]
        process.close()

    timer = threading.Timer(_LONGEST_IDLE, retire)
    timer.daemon = True
    with _lock:
        _idle[process] = timer
    timer.start()
