"""The position estimator on recorded flights, through `midge replay`, with one set of defaults."""

import numpy as np
import pytest
from click.testing import CliRunner

from compiled import needs_firmware, needs_unix_port
from midge_host.cli import main
from shared_data import needs_data
from trials.flight_scores import FLIGHTS, ORDINARY, gap_errors, linked, replay, scores

pytestmark = needs_data


@pytest.mark.parametrize("log", [*ORDINARY, "ardupilot_quad.bin"])
def test_an_ordinary_flight_agrees_with_its_gps_and_its_autopilot(tmp_path, log):
    found = scores(log.removesuffix(".bin"), tmp_path, FLIGHTS / log)
    assert found["tilt_deg"] <= 2.0
    assert found["position_m"] <= 1.0
    assert found["velocity_m_s"] <= 0.8


@pytest.mark.parametrize("name", ORDINARY)
def test_it_coasts_through_five_seconds_without_gps(tmp_path, name):
    errors = gap_errors(name, tmp_path)
    assert len(errors) >= 3
    assert np.median(errors) <= 5.0
    assert errors.max() <= 10.0


def test_it_does_not_follow_a_receiver_that_fails_for_good(tmp_path):
    found = scores("gps_glitch", tmp_path)
    assert found["worst_height_m"] <= 5.0
    assert found["top_speed_m_s"] < 20.0


@pytest.mark.parametrize("sensors", [("imu", "gps", "mag"), ("imu", "gps", "baro")], ids=["barometer", "magnetometer"])
def test_it_follows_the_gps_without_a(tmp_path, sensors):
    found = scores("ardupilot_quad", tmp_path, linked("ardupilot_quad", tmp_path, sensors))
    assert found["position_m"] <= 1.5
    assert found["tilt_deg"] <= 3.0


@needs_unix_port
def test_a_crosscheck_of_a_flight_runs_the_position_filter():
    result = CliRunner().invoke(main, ["crosscheck", str(FLIGHTS / "px4_octo"), "--frame", "frd", "--seconds", "20"])
    assert result.exit_code == 0, result.output
    assert result.stdout.startswith("position: over ")
    assert "native and micropython agree bit for bit; cpython is within" in result.stdout


@needs_firmware
def test_the_emulated_pico_gives_natives_bits(tmp_path):
    native, pico = (
        replay("px4_octo", FLIGHTS / "px4_octo", tmp_path / "out.csv", "--on", on, "--seconds", "0.8").read_text()
        for on in ("native", "pico-emulator")
    )
    assert native == pico
    assert np.loadtxt(pico.splitlines()[-1:], delimiter=",")[5:11].all()
