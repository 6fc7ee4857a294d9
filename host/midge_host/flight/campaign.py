"""One sortie flown with many seeds, on all cores or on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from midge_host.flight.campaign_summary import Summary
from midge_host.flight.cluster import WorkerError, connected
from midge_host.flight.debrief import file_names, fly_and_debrief
from midge_host.flight.parcel import own_sources
from midge_host.flight.sortie import Sortie
from midge_host.flight.tick_timer import TickTimer
from midge_host.flight.workers import cores, in_workers
from midge_host.formats.flight_folder import SUMMARY, TRACKS, require_room_for, withdraw_summary, write_folder
from midge_host.runtimes.ports import is_port
from midge_tools.errors import MidgeError

_Result = tuple[Summary, dict[str, bytes]]

_ONLY_IMPORTS = (
    "Workers are sent your Python files and those that they import from their folders, but no data file or package. "
    "Put such data in a module, or leave --cluster out"
)


def other_flights(out: Path, seeds: range) -> int:
    """How many folders of earlier campaigns have seeds that are not among these."""
    return len({path.parent for path in out.glob(f"seed-*/{SUMMARY}")} - {_seed_folder(out, seed) for seed in seeds})


@contextmanager
def flying(sortie: Sortie, seeds: range, on: str, out: Path, cluster: str | None = None) -> Iterator[Iterator[Summary]]:
    """Gives each flight's summary, in the order of the seeds, once its folder has been written.

    cluster: the address of a Dask scheduler, whose workers then fly in the place of this computer's cores.
    """
    require_room_for([], out)
    for seed in seeds:
        require_room_for(file_names(sortie), _seed_folder(out, seed))
    with _on_cluster(sortie, seeds, on, cluster) if cluster else _on_cores(sortie, seeds, on) as results:
        yield (_keep(out, seed, *result) for seed, result in zip(seeds, results, strict=True))


@contextmanager
def _on_cores(sortie: Sortie, seeds: range, on: str) -> Iterator[Iterator[_Result]]:
    sortie.flight(TickTimer() if sortie.can_be_timed(on) else "native").close()  # compiled once, for all to inherit
    workers = 1 if is_port(on) else min(cores(), len(seeds))
    with in_workers(partial(_fly, sortie, on), seeds, workers) as results:
        yield results


@contextmanager
def _on_cluster(sortie: Sortie, seeds: range, on: str, address: str) -> Iterator[Iterator[_Result]]:
    """The user's code may read more than the files that are sent, so its first flight is also made here, to compare."""
    if is_port(on):
        raise MidgeError(f"--cluster cannot fly on {on}, which is a port of this computer")
    with connected(address) as cluster:
        here = _fly(sortie, on, seeds[0]) if any(own_sources(sortie)) else None
        results = cluster.fly(sortie, on, seeds)
        if here:
            try:
                first = next(results)
            except WorkerError as error:
                raise MidgeError(f"{error}\nThat seed flies on this computer. {_ONLY_IMPORTS}") from None
            if any(first[1][name] != here[1][name] for name in TRACKS):
                raise MidgeError(
                    f"seed {seeds[0]} flies differently on a worker than on this computer. {_ONLY_IMPORTS}"
                )
            results = chain([first], results)
        yield results


def _fly(sortie: Sortie, on: str, seed: int) -> _Result:
    result = fly_and_debrief(replace(sortie, seed=seed), on)
    return result.summary, result.files


def _keep(out: Path, seed: int, summary: Summary, files: dict[str, bytes]) -> Summary:
    withdraw_summary(out)
    write_folder(_seed_folder(out, seed), summary, files)
    return summary


def _seed_folder(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"
