"""`midge fly --cluster`, on a Dask scheduler and workers that listen on loopback alone."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from availability import needs_posix
from command_line import midge
from midge_host.flight.parcel import Parcel
from midge_host.formats.maps.room import DEMO_ROOM
from midge_tools.errors import UnavailableError

pytestmark = [pytest.mark.long, needs_posix]

EXAMPLES = Path(__file__).parents[3] / "examples"
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
ENDLESS = ["--mode", "hold", "--seconds", "7200", "--on", "cpython", "--seeds", "1..50"]  # each takes hours
WITHOUT_MIDGE = """
class Finder:
    def find_spec(self, name, *_):
        if name == "midge_host":
            raise ModuleNotFoundError(name=name)

sys.meta_path.insert(0, Finder())
"""
LAMED = """
import os

from midge.numerics.spatial import Quaternion

ROLL = 0.0 if os.path.exists(__file__[:-2] + "txt") else 0.1


class Lamed:
    def __init__(self):
        self.attitude = Quaternion.from_euler(ROLL, 0.0, 0.0)

    def update(self, sample):
        pass
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


@contextmanager
def running(*arguments, **settings):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], start_new_session=True, **settings) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)


class Scheduler:
    def __init__(self, folder, stack):
        try:
            import distributed
        except ImportError:
            raise UnavailableError("Dask is not installed") from None
        self.folder, file = folder, folder / "scheduler.json"
        command = "distributed.cli.dask_scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file
        self.process = stack.enter_context(running(*command, env=os.environ | {"TMPDIR": str(folder)}))
        wait_for(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False, timeout=5))

    @contextmanager
    def worker(self, first=""):
        """It has two threads, and a folder of its own. It runs the Python that is given `first`."""
        before = set(self.client.nthreads())
        command = "distributed.cli.dask_worker", self.address, *LOOPBACK, "--no-nanny", "--nthreads", 2
        preload = ["--preload", f"import sys\n{first}\n"] if first else []
        with running(*command, *preload, cwd=self.folder, env=os.environ | {"TMPDIR": str(self.folder)}) as process:
            wait_for(lambda: set(self.client.nthreads()) - before)
            yield process
        wait_for(lambda: self.process.poll() is not None or set(self.client.nthreads()) <= before)

    def tasks(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with ExitStack() as stack:
        yield Scheduler(tmp_path_factory.mktemp("cluster"), stack)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def children(process):
    import psutil

    return psutil.Process(process.pid).children()


def refusal(address, out, *flags):
    result = midge("fly", "--seeds", "1..2", "--cluster", address, "--out", out, *flags)
    assert result.exit_code != 0
    assert not out.exists()
    return result.stderr


@contextmanager
def endless_campaign(scheduler, worker, out):
    """The command's process and those of its flights, once they are flying."""
    with running(
        *("midge_host", "fly", *ENDLESS, "--cluster", scheduler.address, "--out", out),
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as command:
        wait_for(lambda: len(children(worker)) == 2)
        yield command, children(worker)


def ending(command):
    errors = command.communicate(timeout=60)[1]
    return command.returncode, errors.strip()


def have_ended(processes):
    import psutil

    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return not any(map(is_alive, processes))


class TestWithAWorker:
    @pytest.fixture(scope="class")
    @classmethod
    def worker(cls, scheduler):
        with scheduler.worker() as process:
            yield process

    def test_ctrl_c_cancels_the_flights(self, scheduler, worker, tmp_path):
        with endless_campaign(scheduler, worker, tmp_path) as (command, flights):
            assert scheduler.tasks() <= 12  # of the 50: memory does not grow with the seeds
            command.send_signal(signal.SIGINT)
            assert ending(command) == (1, "Aborted!")
        wait_for(lambda: have_ended(flights) and not scheduler.tasks() and not list(scheduler.folder.glob("midge-*")))

    def test_it_says_so_when_a_flights_process_is_killed(self, scheduler, worker, tmp_path):
        with endless_campaign(scheduler, worker, tmp_path) as (command, flights):
            for flight in flights:
                flight.kill()
            status, errors = ending(command)
        assert status == 1
        assert errors.startswith("on a worker, with seed 1: a flight's process ended")

    def test_the_files_are_those_of_a_campaign_on_this_computer(self, scheduler, worker, tmp_path):
        flags = "fly", DEMO_ROOM, "--conditions", "rough", "--seconds", 7, "--seeds", "3..6"
        there = midge(*flags, "--out", tmp_path / "there", "--cluster", scheduler.address)
        here = midge(*flags, "--out", tmp_path / "here")
        assert (there.exit_code, there.stderr) == (0, "")
        assert there.stdout == here.stdout.replace(str(tmp_path / "here"), str(tmp_path / "there"))
        assert len(contents(tmp_path / "here")) == 1 + 4 * 9
        assert contents(tmp_path / "there") == contents(tmp_path / "here")

    def test_the_users_files_need_not_be_on_the_worker(self, scheduler, worker, tmp_path, monkeypatch):
        """They are gone before the worker reads them, as if it were another computer."""
        project = tmp_path / "my project"
        shutil.copytree(EXAMPLES / "own_driver", project / "board")
        shutil.copy(EXAMPLES.parent / "vehicles" / "default.toml", project / "quad.toml")
        board = (project / "board" / "board.toml").read_text("utf-8")
        assert 'vehicle = "default"' in board
        board = board.replace('"default"', '"../quad.toml"') + '\n[code]\ncontroller = "../code/mine.py:Indi"\n'
        (project / "board" / "board.toml").write_text(board, "utf-8")
        (project / "code" / "parts").mkdir(parents=True)
        shutil.copy(EXAMPLES / "indi.py", project / "code" / "parts")
        (project / "code" / "mine.py").write_text('from parts.indi import Indi\n\nprint("this is no answer")\n')
        (project / "heavy.toml").write_text('version = 1\nvehicle = "quad.toml"\n[body]\nmass_scale = 1.1\n')
        monkeypatch.chdir(tmp_path)
        flags = "fly", "--board", "my project/board/board.toml", "--conditions", project / "heavy.toml"
        flags += "--seconds", 0.5, "--on", "cpython"
        assert midge(*flags, "--seed", 1, "--out", "here").exit_code == 0

        pack = Parcel.of
        monkeypatch.setattr(Parcel, "of", lambda one: (pack(one), shutil.rmtree(project))[0])
        there = midge(*flags, "--seeds", "1..1", "--out", "there", "--cluster", scheduler.address)
        assert (there.exit_code, there.stderr, project.exists()) == (0, "", False)
        assert contents(tmp_path / "there" / "seed-1") == contents(tmp_path / "here")

    def test_code_that_reads_a_file_which_is_not_sent_is_refused(self, scheduler, worker, tmp_path):
        source = (EXAMPLES / "indi.py").read_text("utf-8")
        (tmp_path / "reader.py").write_text(f"{source}\nGAINS = open(__file__[:-2] + 'txt').read()\n", "utf-8")
        (tmp_path / "reader.txt").write_text("1.0")
        flags = "--controller", f"{tmp_path / 'reader.py'}:Indi", "--seconds", 0.1, "--on", "cpython", "--seeds", "1..1"
        errors = refusal(scheduler.address, tmp_path / "out", *flags)
        assert errors.startswith(f"on a worker, with seed 1: {(tmp_path / 'reader.py').resolve()}:")
        assert "FileNotFoundError" in errors
        assert "no data file" in errors

    def test_code_that_flies_differently_without_that_file_is_refused(self, scheduler, worker, tmp_path):
        (tmp_path / "lamed.py").write_text(LAMED)
        (tmp_path / "lamed.txt").touch()
        flags = "--estimator", f"{tmp_path / 'lamed.py'}:Lamed", "--seconds", 0.5, "--on", "cpython", "--seeds", "1..1"
        assert "seed 1 flies differently on a worker" in refusal(scheduler.address, tmp_path / "out", *flags)

    def test_a_workers_address_is_refused(self, scheduler, worker, tmp_path):
        (address,) = scheduler.client.nthreads()
        assert "that is a worker's address" in refusal(address, tmp_path / "out")


def test_it_says_so_when_a_worker_dies_and_its_flights_end(scheduler, tmp_path):
    with scheduler.worker() as worker, endless_campaign(scheduler, worker, tmp_path) as (command, flights):
        worker.kill()
        status, errors = ending(command)
        assert status == 1
        assert errors.endswith("died or left the cluster, so the campaign was stopped")
        wait_for(lambda: have_ended(flights))


def test_a_worker_without_midge_is_refused(scheduler, tmp_path):
    with scheduler.worker(WITHOUT_MIDGE):
        assert "has no midge, but this computer has midge" in refusal(scheduler.address, tmp_path / "out")


def test_a_worker_with_other_code_is_refused(scheduler, tmp_path):
    copy = shutil.copytree(Path(sys.modules["midge"].__path__[0]), tmp_path / "other" / "midge")
    with (copy / "stack.py").open("a") as file:
        file.write("# edited\n")
    with scheduler.worker(f"sys.path.insert(0, {str(copy.parent)!r})"):
        errors = refusal(scheduler.address, tmp_path / "out")
    assert errors.count("has midge ") == 2
    assert "install the same on both" in errors


def test_a_scheduler_with_no_workers_is_refused(scheduler, tmp_path, monkeypatch):
    monkeypatch.setattr("midge_host.flight.cluster._CONNECTING", 2.0)
    assert "the scheduler has no workers" in refusal(scheduler.address, tmp_path / "out")


@pytest.mark.parametrize("listens", [False, True])
def test_an_address_with_no_scheduler_is_refused(scheduler, listens, tmp_path, monkeypatch):
    monkeypatch.setattr("midge_host.flight.cluster._CONNECTING", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        errors = refusal(f"127.0.0.1:{ours.getsockname()[1]}", tmp_path / "out")
    assert "no Dask scheduler answers there" in errors
    assert errors.count("\n") == 1


def test_without_dask_it_names_the_extra(scheduler, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'.[cluster]'" in refusal(scheduler.address, tmp_path / "out")


def test_a_port_of_this_computer_is_refused(scheduler, tmp_path):
    assert "a port of this computer" in refusal(scheduler.address, tmp_path / "out", "--on", tmp_path / "port")


def test_it_says_so_when_the_scheduler_dies_and_the_flights_end(tmp_path):
    with ExitStack() as stack:
        scheduler = Scheduler(tmp_path, stack)
        worker = stack.enter_context(scheduler.worker())
        with endless_campaign(scheduler, worker, tmp_path / "out") as (command, flights):
            scheduler.client.close()
            scheduler.process.kill()
            assert ending(command) == (1, f"{scheduler.address}: the scheduler no longer answers")
            wait_for(lambda: have_ended(flights))
