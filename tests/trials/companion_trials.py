"""Companion flights in the data set's rooms, scored by its own script.

PYTHONPATH=tests python -m trials.companion_trials --help
"""

import runpy
import tempfile
from pathlib import Path

import click
import numpy as np

from midge_host.flight.companion.stock_controller import STICK_MODES
from midge_host.flight.debrief import fly_and_debrief
from midge_host.flight.sortie import STRATEGIES, Sortie
from midge_host.formats.flight_folder import write_folder
from midge_host.formats.maps.room import read_room
from shared_data import DATA

FLIGHT_FIGURES = ("landed", "seconds", "distance_from_start_m", "hardest_touchdown_m_s")


@click.command()
@click.option("--sticks", type=click.Choice(list(STICK_MODES)), default="tilt")
@click.option("--strategy", type=click.Choice(list(STRATEGIES)), default="explore")
@click.option("--heading", "headings", type=float, multiple=True, default=(2.0, -10.0, 30.0))
def main(sticks, strategy, headings):
    """Each flight has a seed of its own."""
    score, rows = runpy.run_path(DATA.parent / "score.py")["score_room"], []
    for file in sorted(DATA.glob("rooms/*.txt")):
        for heading in headings:
            sortie = Sortie(
                room=read_room(file), seed=len(rows), heading=heading, strategy=strategy, companion=True, sticks=sticks
            )
            result = fly_and_debrief(sortie, "native")
            with tempfile.TemporaryDirectory() as folder:
                write_folder(Path(folder), result.summary, result.files)
                rows.append(score(file, Path(folder)) | {name: result.summary[name] for name in FLIGHT_FIGURES})
            click.echo(f"{file.stem} at {heading:g}°: {result.summary['outcome']}, {rows[-1]['contacts']} contacts")
    for name in rows[0]:
        figures = np.array([row[name] for row in rows], float)
        click.echo(f"{name:24} least {figures.min():.3f}  mean {figures.mean():.3f}  most {figures.max():.3f}")


if __name__ == "__main__":
    main()
