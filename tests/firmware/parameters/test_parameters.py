import math
import struct
from pathlib import Path

import pytest

from midge import storage
from midge.parameters.parameters import Parameters
from midge.parameters.table import groups, index_of
from midge_host import Vehicle
from simulated import EXAMPLE_VEHICLES

AIRFRAME = Vehicle.load("default").airframe()


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "parameters.midge")


def stored(path, **values):
    parameters = Parameters(AIRFRAME)
    for name, value in values.items():
        parameters[name] = value
    parameters.save(path)
    return parameters


def loaded(path):
    parameters = Parameters(AIRFRAME)
    parameters.load(path)
    return parameters


def record(name, value):
    return struct.pack("<16sf", name, value)


@pytest.mark.parametrize("vehicle", ["default", "reference", *sorted(map(str, EXAMPLE_VEHICLES.glob("*.toml")))])
def test_each_has_a_name_for_mavlink_a_meaning_and_a_default_in_its_range(vehicle):
    rows = [row for _, group in groups(Vehicle.load(vehicle).airframe()) for row in group]
    assert len({row[0] for row in rows}) == len(rows)
    for name, _, lowest, highest, default, _, meaning in rows:
        assert len(name) <= 16
        assert lowest <= default <= highest, name
        assert meaning


def test_tick_code_has_the_index_of_each_name_that_it_uses():
    parameters = Parameters(AIRFRAME)
    for name in ("GYRO_CUTOFF", "BAT_LOW", "RC_YAW_MIDDLE", "CAL_MAG_XY", "MAV_SYS_ID"):
        assert index_of(name) == parameters.find(name.encode(), 0)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FENCE_RADIUS", -1.0, "from 0 to 20000"),
        ("FENCE_RADIUS", math.nan, "not nan"),
        ("FENCE_RADIUS", math.inf, "not inf"),
        ("FENCE_ACTION", 1.5, "a whole number from 0 to 3"),
    ],
)
def test_a_bad_value_is_refused_and_changes_nothing(name, value, message):
    parameters = Parameters(AIRFRAME)
    with pytest.raises(ValueError, match=message):
        parameters[name] = value
    assert parameters.values == parameters.defaults


@pytest.mark.parametrize("name", ["FENCE", "CAL_ACC_SCALE_XYZW", ""])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(KeyError, match="no parameter"):
        Parameters(AIRFRAME)[name]


def test_while_armed_only_tuning_changes_and_nothing_is_saved(store):
    parameters = Parameters(AIRFRAME)
    parameters.locked = True
    parameters["MAX_SPEED"] = 2.0
    with pytest.raises(ValueError, match="while armed"):
        parameters["FENCE_RADIUS"] = 10.0
    with pytest.raises(ValueError, match="while armed"):
        parameters.save(store)
    assert not Path(store).exists()


def test_values_come_back_and_the_rest_follow_the_vehicle(store):
    stored(store, FENCE_RADIUS=55.5, RC_MODE_HIGH=8)
    heavier = Parameters(Vehicle.load("reference").airframe())
    heavier.load(store)
    assert (heavier["FENCE_RADIUS"], heavier["RC_MODE_HIGH"], heavier["BAT_LOW"]) == (55.5, 8, 0.0)
    assert not (heavier.damaged or heavier.unsaved)


def test_no_file_means_the_defaults(store):
    parameters = loaded(store)
    assert (parameters.damaged, parameters.values) == (False, parameters.defaults)


def test_every_flipped_byte_and_every_cut_is_noticed(store):
    stored(store, FENCE_RADIUS=55.5, CAL_DONE=15)
    whole = Path(store).read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            Path(store).write_bytes(damaged)
            parameters = loaded(store)
            assert parameters.damaged
            assert store in parameters.problem


def test_a_damaged_file_is_not_overwritten_but_kept_by_a_reset(store):
    Path(store).write_bytes(b"rubbish")
    parameters = loaded(store)
    with pytest.raises(ValueError, match="reset the parameters"):
        parameters.save(store)
    parameters.reset(store)
    assert Path(store + ".damaged").read_bytes() == b"rubbish"
    assert not loaded(store).damaged


def test_a_stored_value_out_of_range_is_damage(store):
    storage.save(store, "parameters", 1, [record(b"FS_RADIO_TIME", 100.0)])
    assert loaded(store).problem.endswith("FS_RADIO_TIME cannot be 100")


def test_another_releases_parameter_survives_a_save(store):
    storage.save(store, "parameters", 1, [record(b"FROM_THE_FUTURE", 7.0)])
    parameters = loaded(store)
    parameters["FENCE_RADIUS"] = 9.0
    parameters.save(store)
    assert record(b"FROM_THE_FUTURE", 7.0) in Path(store).read_bytes()


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("DECLINATION", "3deg", math.pi / 60),
        ("DECLINATION", "-60°", -math.pi / 3),
        ("DECLINATION", "1.2 rad", 1.2),
        ("MAX_TILT", "70deg", math.radians(70)),
        ("MAX_RATE", "180 deg/s", math.pi),
        ("MAX_YAW_ACCEL", "360deg", 2 * math.pi),
    ],
)
def test_an_angle_may_be_given_with_its_unit(store, name, text, value):
    stored(store, **{name: text})
    assert loaded(store)[name] == pytest.approx(value)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("DECLINATION", 3, "write 3deg"),
        ("DECLINATION", -1.0, "write -1deg"),
        ("DECLINATION", "12", "write 12deg"),
        ("DECLINATION", "3deg/s", "not a number in rad or deg"),
        ("MAX_TILT", 30, "write 30deg"),
        ("MAX_SPEED", "3deg", "must be a number"),
    ],
)
def test_a_number_in_the_wrong_unit_is_refused_with_the_fix(name, value, message):
    parameters = Parameters(AIRFRAME)
    with pytest.raises(ValueError, match=message):
        parameters[name] = value
    assert parameters.values == parameters.defaults


def test_a_stored_declination_keeps_its_meaning_where_a_ground_stations_is_refused(store):
    storage.save(store, "parameters", 1, [record(b"DECLINATION", 3.0)])
    parameters = loaded(store)
    assert (parameters.damaged, parameters["DECLINATION"]) == (False, 3.0)
    assert [parameters.set(index_of("DECLINATION"), value) for value in (2.0, -0.7, 0.5, 3.0)] == [
        False,
        False,
        True,
        False,
    ]
