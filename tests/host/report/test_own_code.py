"""A user's mode, with its parameter, its logged fields and its failure, in the simulator's log and in a board's."""

import json
from dataclasses import replace

import numpy as np
import pytest
from pyulog import ULog

from command_line import midge
from compiled import write
from midge_host.cli.report_sources import open_flight
from midge_host.flight.sortie import Sortie
from midge_host.formats.ulog.flight_log import Series
from midge_host.report.page import sections
from midge_host.report.traces import Traces
from midge_host.report.tracking import rms_tracking_errors
from midge_tools.targets.boards import ClassName

COUNTDOWN = """
    from midge.declare import Logged, LoggedVector, Parameter
    from midge.numerics.spatial import Vector3
    from midge.signals import POSITION

    class Countdown:
        needs = POSITION

        def __init__(self):
            self.length = Parameter("COUNT_LENGTH", 5.0)
            self.elapsed = Logged("elapsed", "<s>")
            self.multiples = LoggedVector("multiples", "µs")

        def enter(self, state, setpoint):
            self.elapsed.value = 0.0

        def update(self, state, sticks, setpoint, dt):
            self.elapsed.value += dt
            self.multiples.value = Vector3(1.0, -2.0, 3.0) * self.elapsed.value
            if self.elapsed.value > self.length.value:
                raise ValueError("the time is up")
            return True
"""


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    """A folder with the flight's files, and the file that its recorder would have saved on a board."""
    folder = tmp_path_factory.mktemp("countdown")
    mode = ClassName(write(folder, countdown=COUNTDOWN), "Countdown")
    sortie = Sortie(mode=mode, parameters={"COUNT_LENGTH": 1.99}, seconds=60.0)
    with sortie.flight() as flight:
        sortie.fly(flight)
        flight.write_folder(folder)
        flight.stack.recorder.save(str(folder))
    return folder


def test_the_ulog_has_the_users_fields_and_parameter_and_the_failsafe(flown):
    log = ULog(str(flown / "flight.ulg"))
    elapsed, multiples = log.get_dataset("own_elapsed").data, log.get_dataset("own_multiples").data
    is_counting = (elapsed["value"] > 0.0) & (elapsed["value"] < 1.99)
    assert elapsed["value"][is_counting] == pytest.approx(np.arange(1, 100) / 50, abs=1e-5)
    assert multiples["value[1]"] == pytest.approx(-2 * elapsed["value"])
    assert (log.msg_info_dict["unit_of_own_multiples"], log.msg_info_dict["name_of_mode_10"]) == ("µs", "Countdown")
    assert log.initial_parameters["COUNT_LENGTH"] == pytest.approx(1.99) and "MAX_SPEED" in log.initial_parameters
    texts, times = zip(*((one.message, one.timestamp / 1e6) for one in log.logged_messages), strict=True)
    assert (texts.count("Armed"), texts.count("Mode: Countdown")) == (1, 1)
    raised, flags = times[texts.index("Countdown.update raised")], log.get_dataset("failsafe_flags").data
    assert raised == pytest.approx(elapsed["timestamp"][is_counting][-1] / 1e6, abs=0.05)
    assert flags["timestamp"][flags["own_code"].argmax()] / 1e6 == pytest.approx(raised, abs=0.1)
    assert [raised, "Countdown.update raised"] in json.loads((flown / "summary.json").read_text())["events"]


@pytest.mark.parametrize("name", ["", "flight-0001.midge"])
def test_the_report_has_them_too(flown, tmp_path, name):
    subject = open_flight(flown / name, set())
    with np.errstate(all="ignore"):
        charts = {chart.title: chart for one in sections(subject, Traces(subject.log)) for chart in one.charts}
    assert [line.y[-1] for line in charts["multiples"].lines] == pytest.approx([2, -4, 6], abs=1e-4)
    assert (charts["elapsed"].unit, subject.log.mode_name(10)) == ("<s>", "Countdown")
    assert "Own code" in charts["Flags"].rows
    assert midge("report", flown / name, "--out", tmp_path / "out.html").exit_code == 0
    page = (tmp_path / "out.html").read_text("utf-8")
    assert [text in page for text in ("Countdown.update raised", "COUNT_LENGTH", "&lt;s&gt;")] == [True] * 3


def test_a_boards_coarse_samples_give_about_the_tracking_errors_of_the_full_ones(flown):
    whole, board = (open_flight(flown / name, set()).log for name in ("", "flight-0001.midge"))
    start = board.series["rates"].times[0]
    end = {
        name: Series(one.times[one.times >= start], one.values[one.times >= start])
        for name, one in whole.series.items()
    }
    assert rms_tracking_errors(board) == pytest.approx(rms_tracking_errors(replace(whole, series=end)), rel=0.25)
