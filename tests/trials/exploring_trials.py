"""Flights through rooms, each scored by the data set's own script, and summarised against the targets.

PYTHONPATH=tests python -m trials.exploring_trials                     the six shared rooms, from five headings each
PYTHONPATH=tests python -m trials.exploring_trials --generated 200     that many generated rooms

The script knows neither furniture nor another radius than 0.25 m, so with those the flight's own score is taken.
"""

import argparse
import runpy
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from midge_host.flight.debrief import debrief
from midge_host.flight.sortie import STRATEGIES, Sortie
from midge_host.formats.maps.furniture import FURNITURE
from midge_host.formats.maps.room import read_room
from midge_host.simulator.conditions_file import Conditions
from midge_host.simulator.vehicle import Vehicle
from rooms import write_room
from shared_data import DATA

SHARED_ROOMS = ("corridor", "l_shape", "pillar", "randie", "two_rooms", "windows")
HEADINGS = (2.0, -2.0, 10.0, -10.0, 30.0)

# Each figure: the score that it is made of, how, and its bounds for `explore` and for `wall`.
AT_LEAST, AT_MOST = ">=", "<="
FIGURES = {
    "contacts, in all": ("contacts", np.sum, AT_MOST, 0, 0),
    "with a contact, share": ("has_touched", np.mean, AT_MOST, None, None),
    "'explored' under 90%": ("is_untrue", np.sum, AT_MOST, 0, 0),
    "walls mapped, mean": ("walls_mapped", np.mean, AT_LEAST, 0.97, 0.9),
    "walls mapped, least": ("walls_mapped", np.min, AT_LEAST, 0.9, None),
    "floor mapped, least": ("floor_mapped", np.min, AT_LEAST, 0.9, None),
    "false walls, most": ("false_walls", np.max, AT_MOST, 0.02, 0.05),
    "false free cells, most": ("false_free", np.max, AT_MOST, 0.01, 0.02),
    "windows mapped, of all": ("window_share", np.mean, AT_LEAST, 0.95, 0.8),
    "false window cells, mean": ("false_window_cells", np.mean, AT_MOST, 0.999, None),
    "final drift, most (m)": ("final_drift_m", np.max, AT_MOST, 0.25, 0.5),
    "worst drift, most (m)": ("worst_drift_m", np.max, AT_MOST, 0.4, 0.75),
    "flew and landed, share": ("flew_and_landed", np.mean, AT_LEAST, 1, None),
    "from the start, most (m)": ("distance_from_start_m", np.max, AT_MOST, 0.5, None),
    "clearance, least (m)": ("clearance", np.min, AT_LEAST, None, None),
    "time, mean (s)": ("seconds", np.mean, AT_MOST, None, None),
    "time, most (s)": ("seconds", np.max, AT_MOST, None, None),
}
ROUGH = "rough"  # the targets in any conditions but calm ones, and among furniture
ROUGH_BOUNDS = {"with a contact, share": 0.02, "'explored' under 90%": 0, "walls mapped, mean": 0.95}


def least_clearance(room, truth, radius=0.25):
    """The m from the craft's centre to the nearest block, up to 0.35 beyond its radius, where walls stop it."""
    return min(room.clearance(x, y, radius + 0.35) for x, y in truth[::4, 1:3])


def trial(path, scratch, **settings):
    """The flight's score, with its outcome, its time and its least clearance."""
    room = read_room(path)
    sortie = Sortie(room=room, **settings)
    with sortie.flight() as flight:
        flown = debrief(flight, sortie.fly(flight), sortie.settings(), room)
    for name, content in flown.files.items():
        (scratch / name).write_bytes(content)
    extras = {"outcome": flown.summary["outcome"], "seconds": flown.truth[-1, 0]}
    radius, own = flown.summary["radius_m"], flown.summary["score"]
    if set(FURNITURE) & set(room.text()):
        extras |= own
    elif radius != 0.25:
        extras["contacts"] = own["contacts"]
    return _scorer()(path, scratch) | extras | {"clearance": least_clearance(room, flown.truth, radius)}


def judged(scores, targets):
    """Each figure's name, value and bound, and whether it is met. `targets` is a strategy's name, or ROUGH."""
    windows = sum(score["windows"] for score in scores)
    share = sum(score["windows_mapped"] for score in scores) / windows if windows else 1.0
    for name, (key, combine, sense, *bounds) in FIGURES.items():
        figure = combine([(score | _flags(score) | {"window_share": share})[key] for score in scores])
        bound = ROUGH_BOUNDS.get(name) if targets == ROUGH else bounds[targets == "wall"]
        is_met = bound is None or (figure >= bound if sense == AT_LEAST else figure <= bound)
        yield name, figure, "" if bound is None else f"{sense} {bound:g}", is_met


def _flags(score):
    is_untrue = score.get("outcome") == "explored" and score["walls_mapped"] < 0.9
    return {"has_touched": score["contacts"] > 0, "is_untrue": is_untrue}


@cache
def _scorer():
    return runpy.run_path(DATA.parent / "score.py")["score_room"]


def _flights(options, scratch):
    """The room, seed and heading of each."""
    if options.generated:
        for seed in range(options.first, options.first + options.generated):
            yield write_room(scratch, seed, None, options.furnished), seed, round(Random(seed).uniform(-180.0, 180.0))
    else:
        pairs = ((name, heading) for name in SHARED_ROOMS for heading in HEADINGS)
        for seed, (name, heading) in enumerate(pairs, options.first):
            yield DATA / "rooms" / f"{name}.txt", seed, heading


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--generated", type=int, default=0, metavar="N", help="fly N generated rooms")
    parser.add_argument("--first", type=int, default=0, metavar="SEED", help="the first seed")
    parser.add_argument("--strategy", choices=STRATEGIES, default="explore")
    parser.add_argument("--vehicle", default="default")
    parser.add_argument("--conditions", default="calm", metavar="NAME or FILE")
    parser.add_argument("--furnished", action="store_true", help="add poles, tables and a person to generated rooms")
    parser.add_argument("--no-drift-correction", action="store_true")
    options = parser.parse_args()
    settings = {"strategy": options.strategy, "drift_correction": not options.no_drift_correction}
    settings |= {"vehicle": Vehicle.load(options.vehicle), "conditions": Conditions.load(options.conditions)}
    targets = options.strategy if options.conditions == "calm" and not options.furnished else ROUGH
    scores, flawless = [], 0
    with tempfile.TemporaryDirectory() as folder:
        for path, seed, heading in _flights(options, Path(folder)):
            score = trial(path, Path(folder), seed=seed, heading=float(heading), **settings)
            scores.append(score)
            missed = [f"{name} {figure:.3g}" for name, figure, _, met in judged([score], targets) if not met]
            flawless += not missed
            line = f"{path.stem:12} seed {seed:<4}{heading:5.0f}° {score['seconds']:4.0f} s {score['clearance']:.2f} m"
            print(line, score["outcome"], *missed, sep="; ", flush=True)
    print(f"\n{len(scores)} flights, of which {flawless} meet every bound alone")
    for outcome, count in Counter(score["outcome"] for score in scores).most_common():
        print(f"{count:5} {outcome}")
    results = list(judged(scores, targets))
    for name, figure, bound, is_met in results:
        print(f"{name:26}{figure:9.4g}  {bound:9}{'' if is_met else 'MISSED'}")
    return not all(is_met for *_, is_met in results)


if __name__ == "__main__":
    raise SystemExit(main())
