"""`midge fly`."""

import json
import math
import runpy
import shlex
from contextlib import nullcontext
from dataclasses import asdict

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from midge_host.cli import main
from midge_host.flight.room_score import score_room
from midge_host.formats.maps.reader import read_map
from midge_host.formats.maps.room import DEMO_ROOM, read_room
from shared_data import DATA, needs_data

TRACKS = {"truth.csv", "estimate.csv", "flight.ulg", "summary.json", "report.html"}
MAPS = {"map.csv", "map.txt", "map.yaml", "map.pgm"}


def fly(*arguments):
    return CliRunner().invoke(main, ["fly", *map(str, arguments)], catch_exceptions=False)


def track(folder, name):
    assert (folder / f"{name}.csv").read_text().startswith("t,x,y,z,qw,qx,qy,qz,vx,vy,vz\n")
    return np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def degrees_apart(a, b):
    a, b = (Rotation.from_quat(rows[:, 4:8], scalar_first=True) for rows in (a, b))
    return np.degrees((a * b.inv()).magnitude())


def reference_score(room, folder):
    return runpy.run_path(DATA.parent / "score.py")["score_room"](room, folder)


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    out = tmp_path_factory.mktemp("explored")
    return out, fly(DEMO_ROOM, "--out", out, "--heading", -100, "--seed", 2)


def test_without_a_room_it_flies_a_square_and_lands(tmp_path):
    result = fly("--out", tmp_path / "new" / "folder", "--heading", "120deg", "--aid", "flow")
    out = tmp_path / "new" / "folder"
    truth, estimate = track(out, "truth"), track(out, "estimate")
    assert (result.exit_code, set(contents(out))) == (0, TRACKS)
    assert result.stdout.startswith("Flew the square")
    assert np.diff(truth[:, 0]) == pytest.approx(0.02)
    for corner in [(10, 0, 3), (10, 10, 3), (0, 10, 3)]:
        assert np.linalg.norm(truth[:, 1:4] - corner, axis=1).min() < 2.0
    assert np.linalg.norm(truth[-1, 1:4]) < 1.5
    assert degrees_apart(truth, estimate)[250:].max() < 10.0
    assert [summary(out)[key] for key in ("version", "landed", "crashed")] == [1, True, False]


def test_in_a_room_the_estimate_and_the_maps_are_in_the_rooms_frame(explored):
    out, result = explored
    truth, estimate = track(out, "truth"), track(out, "estimate")
    assert (result.exit_code, set(contents(out))) == (0, TRACKS | MAPS)
    assert truth[0, 1:3] == pytest.approx([0.8, 3.1])
    assert Rotation.from_quat(truth[0, 4:8], scalar_first=True).as_rotvec(degrees=True) == pytest.approx(
        [0, 0, -100], abs=1e-3
    )
    assert abs(truth - estimate)[:, [1, 2, 3, 8, 9, 10]].max() < 0.5
    assert degrees_apart(truth, estimate).max() < 10.0
    ros = read_map(out / "map.yaml")
    assert ros.kinds[ros.cell_at(3.5, 1.0)[::-1]] == 1  # free
    assert ros.kinds[ros.cell_at(0.5, 0.5)[::-1]] == 0  # unknown: outside the L
    assert all(words in result.stdout for words in ("The circuit", "S", "***", "The map", "&&", "Contacts 0"))


@needs_data
def test_the_printed_score_is_the_reference_scorers(explored):
    assert summary(explored[0])["score"] == pytest.approx(reference_score(DEMO_ROOM, explored[0]), abs=1e-9)


@needs_data
@pytest.mark.parametrize("file", sorted(DATA.glob("rooms/*.txt")), ids=lambda file: file.stem)
def test_a_bad_flight_is_scored_as_the_reference_scorer_does(file, tmp_path):
    room, random = read_room(file), np.random.default_rng(1)
    size = 0.25 * np.array([max(map(len, room.rows)), len(room.rows)])
    path = np.cumsum([(*room.start, 0.05), *random.normal(0.0, 0.15, (400, 3))], axis=0)
    believed = path + random.normal(0.0, 0.2, path.shape)
    counts = {"free": 700, "wall": 300, "window": 200}
    cells = {kind: random.uniform(-2.5, size + 2.5, (count, 2)) for kind, count in counts.items()}
    for name, rows in {"truth": path, "estimate": believed}.items():
        np.savetxt(tmp_path / f"{name}.csv", np.c_[: len(rows), rows], delimiter=",", header="t,x,y,z", comments="")
    lines = [f"{x},{y},{kind}\n" for kind, places in cells.items() for x, y in places]
    (tmp_path / "map.csv").write_text("x,y,kind\n" + "".join(lines))
    expected = reference_score(file, tmp_path)
    assert min(expected[name] for name in ("contacts", "false_walls", "false_window_cells")) > 0
    assert asdict(score_room(room, path, believed, cells)) == pytest.approx(expected, abs=1e-9)


def test_in_a_room_the_craft_is_home_and_landed_within_the_time_allowed(tmp_path):
    assert fly(DEMO_ROOM, "--out", tmp_path, "--seconds", 30).exit_code == 0
    truth = track(tmp_path, "truth")
    assert truth[-1, 0] <= 30.0
    assert truth[-1, 3] < 0.1 < 0.8 < truth[:, 3].max()
    assert math.dist(truth[0, 1:3], truth[-1, 1:3]) < 0.5


@pytest.mark.parametrize(
    ("flags", "outcome"),
    [
        ("--seconds 0.5", "never ready to fly"),
        ("--seconds 4", "armed on the ground when the time was up"),
        ("--seconds 6", "still flying when the time was up"),
        (f"{DEMO_ROOM} --seconds 0.02", "never ready to fly"),
    ],
)
def test_a_flight_that_goes_badly_says_so_and_still_has_its_files(tmp_path, flags, outcome):
    result = fly("--out", tmp_path, *flags.split())
    assert (result.exit_code, summary(tmp_path)["outcome"], summary(tmp_path)["landed"]) == (0, outcome, False)
    assert track(tmp_path, "truth")[-1, 0] == float(flags.split()[-1])
    assert "Touchdown" not in result.stdout


def test_a_campaign_holds_the_same_files_as_single_flights_and_sums_them_up(tmp_path):
    flags = ["--seconds", 8, "--gusts", 3, "--mass-scale", 1.15, "--vehicle", "reference"]
    result = fly("--out", tmp_path / "many", "--seeds", "4..6", *flags)
    assert fly("--out", tmp_path / "one", "--seed", 5, *flags).exit_code == result.exit_code == 0
    assert contents(tmp_path / "one") == contents(tmp_path / "many" / "seed-5")
    whole = summary(tmp_path / "many")
    flown = [summary(tmp_path / "many" / f"seed-{seed}")["distance_flown_m"] for seed in (4, 5, 6)]
    assert [row["distance_flown_m"] for row in whole["flights"]] == flown
    assert len(set(flown)) == 3
    assert whole["figures"]["distance_flown_m"] == pytest.approx(
        {"least": min(flown), "mean": sum(flown) / 3, "most": max(flown)}, abs=1e-4
    )
    assert "Of 3 flights, 0 landed and 0 crashed." in result.stdout


def test_a_campaign_names_the_value_behind_its_failures(tmp_path):
    (tmp_path / "heavy.toml").write_text(
        "version = 1\n[body]\nmass_scale = { from = 0.9, to = 4.5 }\n[flow]\nscale = { from = 0.99, to = 1.01 }\n"
    )
    result = fly("--conditions", tmp_path / "heavy.toml", "--seconds", 9, "--seeds", "1..16", "--out", tmp_path / "out")
    whole = summary(tmp_path / "out")
    (stuck,) = (group for group in whole["failures"] if group["cause"] == "never took off")
    heights = {seed: track(tmp_path / "out" / f"seed-{seed}", "truth")[:, 3] for seed in range(1, 17)}
    assert stuck["seeds"] == [seed for seed, z in heights.items() if z.max() - z[0] < 0.3]
    masses = [summary(tmp_path / "out" / f"seed-{seed}")["drawn"]["body.mass_scale"] for seed in stuck["seeds"]]
    assert [(one["key"], one["side"], one["ranges"]) for one in stuck["values"]] == [
        ("body.mass_scale", "high", [[min(masses), max(masses)]])
    ]
    assert whole["failed"] == sum(group["count"] for group in whole["failures"]) == 16
    assert f"body.mass_scale is high: {min(masses):.3g} to {max(masses):.3g}" in result.stdout


@pytest.mark.parametrize(
    "flags",
    [
        ["--wind", "-1.23456789", "--heading", "1rad", "--param", "MAX_SPEED=3", "--param", "RATE_GAIN=15"],
        ["--no-drift-correction", "--map-size", "12,14.5", "--", "-it's $(a) room.txt"],
    ],
)
def test_the_command_that_a_campaign_prints_replays_a_flight_bit_for_bit(tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "-it's $(a) room.txt").write_bytes(DEMO_ROOM.read_bytes())
    printed = fly("--conditions", "rough", "--seconds", 6, "--seeds", "7..8", "--out", "a; b", *flags).stdout
    (words,) = (shlex.split(line) for line in printed.splitlines() if line.startswith("  midge fly "))
    assert fly(*words[2:]).exit_code == 0
    seed = words[words.index("--seed") + 1]
    assert contents(tmp_path / "a; b" / f"replay-{seed}") == contents(tmp_path / "a; b" / f"seed-{seed}") != {}


def test_a_campaign_says_that_an_earlier_ones_other_flights_are_left(tmp_path):
    assert "leaves out" not in fly("--out", tmp_path, "--seeds", "1..3", "--seconds", 0.1).stdout
    assert "leaves out 2 of" in fly("--out", tmp_path, "--seeds", "3..4", "--seconds", 0.1).stdout
    assert [row["seed"] for row in summary(tmp_path)["flights"]] == [3, 4]


def test_an_interrupted_campaign_leaves_no_summary_of_flights_that_it_replaced(tmp_path, monkeypatch):
    def interrupt(fraction):
        raise KeyboardInterrupt

    fly("--out", tmp_path, "--seeds", "1..2", "--seconds", 0.1)
    monkeypatch.setattr("midge_host.cli.fly.progress_bar", lambda title: nullcontext(interrupt))
    assert fly("--out", tmp_path, "--seeds", "1..2", "--seconds", 0.2).exit_code == 1
    assert [summary(tmp_path / f"seed-{seed}")["seconds"] for seed in (1, 2)] == [0.2, 0.1]
    assert not (tmp_path / "summary.json").exists()


def test_a_flight_replaces_an_earlier_ones_files_and_no_others(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert fly(DEMO_ROOM, "--out", tmp_path, "--seconds", 1).exit_code == 0
    (tmp_path / "map.txt").write_text("edited")
    before = contents(tmp_path)
    refused = fly(DEMO_ROOM, "--out", tmp_path, "--seconds", 1)
    assert (refused.exit_code, contents(tmp_path)) == (1, before)
    assert "map.txt: this is not as a flight left it" in refused.stderr
    assert fly("--out", tmp_path, "--seconds", 1).exit_code == 0
    assert set(contents(tmp_path)) == TRACKS | {"notes.txt", "map.txt"}


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("truth.csv", "mine", "not as a flight left it"),
        ("summary.json", "[1]", "no flight wrote this file"),
        ("summary.json", '{"format": "midge-flight", "version": 2, "files": {}}', "another version"),
    ],
)
def test_a_file_of_the_users_is_never_overwritten(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    result = fly("--out", tmp_path)
    assert (result.exit_code, contents(tmp_path)) == (1, {name: text.encode()})
    assert f"{name}: " in result.stderr
    assert words in result.stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("absent.txt", "absent.txt: No such file"),
        ("--vehicle absent.toml", "absent.toml"),
        ("--seconds nan", "'nan' is not a number from"),
        ("--seconds 0", "--seconds"),
        ("--seed -1", "--seed"),
        ("--mass-scale 3", "will not fly; choose scales nearer 1"),
        ("room.txt --companion --thrust-scale 0.3", "will not fly; choose scales nearer 1"),
        ("--seeds 5..1", "as in 1..50"),
        ("--seeds 1..2 --seed 3", "not both"),
        ("--cluster tcp://127.0.0.1:1", "give --seeds"),
        ("--seeds 1..2 --cluster=", "is not a Dask scheduler's address"),
        ("--seeds 1..2 --cluster 127.0.0.1:65536", "is not a Dask scheduler's address"),
        ("--no-drift-correction", "--no-drift-correction is for a flight in a room"),
        ("room.txt --wind 3", "--wind is for a flight outdoors"),
        ("room.txt --map-size 30", "two numbers"),
        ("room.txt --map-start 20,1 --seeds 1..2", "must contain the start"),
        ("--on ./absent --seeds 1..2", "no such port"),
        ("--out room.txt/inside", "room.txt: not a folder"),
    ],
)
def test_bad_input_gives_one_message_and_writes_nothing(tmp_path, monkeypatch, flags, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "room.txt").write_bytes(DEMO_ROOM.read_bytes())
    result = fly("--out", "out", *flags.split())
    assert result.exit_code != 0
    assert words in result.stderr.splitlines()[-1]
    assert [path.name for path in tmp_path.iterdir()] == ["room.txt"]
