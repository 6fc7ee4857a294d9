"""A campaign's flights on the workers of a Dask scheduler."""

import asyncio
import logging
import pickle
import platform
import re
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from midge_host.flight.cluster_worker import Answer, edition
from midge_host.flight.parcel import Parcel
from midge_host.flight.sortie import Sortie
from midge_host.runtimes.modules import describe
from midge_tools.errors import MidgeError, UnavailableError

_ADDRESS = re.compile(r"([a-z]+://)?([\w.-]+|\[[0-9a-fA-F:.]+\]):(?P<port>[0-9]{1,5})/?")
_AHEAD = 6  # flights for each thread that are under way or waiting to be fetched, which bounds the memory

# In s.
_GLANCE = 1.0  # between two roll calls
_CONNECTING = 5.0  # for the scheduler to answer at first, and then for its first worker
_SILENCE = 30.0  # of a scheduler that has answered before

_log = logging.getLogger(__name__)


class WorkerError(MidgeError):
    """A flight could not be made there."""


def require_address(text: str) -> str:
    """Dask would take some other texts for a wish to start a cluster here."""
    if not ((found := _ADDRESS.fullmatch(text)) and 0 < int(found["port"]) < 65536):
        raise ValueError(f"{text!r} is not a Dask scheduler's address, such as tcp://127.0.0.1:8786")
    return text


@contextmanager
def connected(address: str) -> Iterator["Cluster"]:
    """Leaving it cancels whatever is still being flown, since a scheduler drops the work of a client that has gone."""
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise UnavailableError("--cluster needs Dask; in midge's checkout, run: pip install '.[cluster]'") from None
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.comm.timeouts.connect": _CONNECTING}))
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado", "asyncio")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)  # they would print a traceback before each of the errors below
        try:
            if asyncio.run(_kind_of_server(address)) != "Scheduler":
                raise ValueError("that is a worker's address")
            client = Client(address, timeout=_CONNECTING, set_as_default=False, direct_to_workers=False)
        except Exception as error:  # which depends on what, if anything, listens there
            raise MidgeError(f"{address}: no Dask scheduler answers there ({str(error) or 'it is silent'})") from None
        stack.callback(_close, client)
        yield Cluster(address, client)


async def _kind_of_server(address: str) -> str:
    """A client would wait for ever for the greeting of a server that is not Dask's."""
    from distributed import Security, rpc

    arguments = Security().get_connection_args("client")
    async with rpc(address, connection_args=arguments) as server, asyncio.timeout(1.2 * _CONNECTING):
        return str((await server.identity())["type"])


def _close(client: Any) -> None:
    with suppress(OSError):
        client.close(timeout=_CONNECTING)


class Cluster:
    """Its workers have been found to have this very midge."""

    def __init__(self, address: str, client: Any) -> None:
        self._address, self._client, self._campaign = address, client, uuid.uuid4().hex
        self._threads: dict[str, int] = {}  # of each worker that has been checked
        self._called_at = 0.0
        deadline = time.monotonic() + _CONNECTING
        with self._explaining():
            while not self._present():
                if time.monotonic() > deadline:
                    raise MidgeError(f"{address}: the scheduler has no workers; start some with: dask worker {address}")
                time.sleep(0.1)
            self._admit_workers()

    def fly(self, sortie: Sortie, on: str, seeds: range) -> Iterator[tuple[dict[str, Any], dict[str, bytes]]]:
        """Each flight's summary and files, in the order of the seeds."""
        job, task, waiting, futures = pickle.dumps((Parcel.of(sortie), on)), _flying_task(), deque(seeds), deque[Any]()
        for seed in seeds:
            with self._explaining():
                self._admit_workers()
                while waiting and len(futures) < _AHEAD * sum(self._threads.values()):
                    futures.append(self._submit(list(self._threads), task, self._campaign, job, waiting.popleft()))
                answer: Answer = pickle.loads(self._result(futures.popleft()))
            if answer.error:
                raise WorkerError(f"on a worker, with seed {seed}: {answer.error}")
            for warning in answer.warnings:
                _log.warning("%s", warning)
            yield dict(answer.summary), dict(answer.files)

    def _admit_workers(self) -> None:
        """One that joins later is checked too, before it is given a flight."""
        if self._threads and time.monotonic() < self._called_at + _GLANCE:
            return
        new = {worker: threads for worker, threads in self._present().items() if worker not in self._threads}
        self._threads |= new
        # Python's version comes first, since the other task is sent as bytecode.
        for worker, theirs in self._ask(new, platform.python_version_tuple):
            _require_same(worker, *(f"Python {one[0]}.{one[1]}" for one in (theirs, platform.python_version_tuple())))
        for worker, theirs in self._ask(new, _edition_task(), self._campaign):
            _require_same(worker, theirs, edition(self._campaign))

    def _ask(self, workers: Iterable[str], task: Callable[..., object], *arguments: object) -> list[tuple[str, Any]]:
        futures = {worker: self._submit([worker], task, *arguments) for worker in workers}
        return [(worker, self._result(future)) for worker, future in futures.items()]

    def _present(self) -> dict[str, int]:
        """The roll call."""
        if self._client.status != "running":  # it is trying to connect again, but the work has been lost
            raise ConnectionError
        present: dict[str, int] = self._client.nthreads(callback_timeout=_SILENCE)
        if gone := sorted(set(self._threads) - set(present)):
            raise MidgeError(f"the worker {gone[0]} died or left the cluster, so the campaign was stopped")
        self._called_at = time.monotonic()
        return present

    def _submit(self, workers: list[str], task: Callable[..., object], *arguments: object) -> Any:
        return self._client.submit(task, *arguments, key=f"midge-{uuid.uuid4().hex}", workers=workers)

    def _result(self, future: Any) -> Any:
        """Dask would wait for ever for the result of a worker that has gone, even one that was ready."""
        patience = _GLANCE
        while True:
            was_ready = future.done()
            with suppress(TimeoutError):
                return future.result(patience)
            self._present()
            patience *= 2.0 if was_ready else 1.0  # it may be large, and the network slow

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except MidgeError:
            raise
        except Exception as error:  # Dask has many, for a scheduler that has gone
            if self._client.status != "running" or isinstance(error, OSError):
                raise MidgeError(f"{self._address}: the scheduler no longer answers") from None
            raise MidgeError(f"{self._address}: the cluster failed with {describe(error)}") from None


def _require_same(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise MidgeError(f"the worker {worker} has {theirs}, but this computer has {ours}; install the same on both")


# A local function is sent whole and not by its name, so it can be read where midge is missing, as on the scheduler.


def _edition_task() -> Callable[[str], str]:
    def task(campaign: str) -> str:
        try:
            from midge_host.flight import cluster_worker
        except ImportError as error:
            return "no midge" if error.name == "midge_host" else f"an older or a broken midge ({error})"
        return cluster_worker.edition(campaign)

    return task


def _flying_task() -> Callable[[str, bytes, int], bytes]:
    def task(campaign: str, job: bytes, seed: int) -> bytes:
        from midge_host.flight import cluster_worker

        return cluster_worker.fly(campaign, job, seed)

    return task
