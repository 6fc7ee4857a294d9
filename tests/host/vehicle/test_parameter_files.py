"""Parameters as people, spreadsheets and ground stations write them."""

import math

import pytest

from midge.parameters.parameters import Parameters
from midge_host import Vehicle
from midge_host.cli import options
from midge_host.vehicle.setup import parameter_file, parameter_values
from midge_tools.errors import MidgeError


def read(tmp_path, text):
    (tmp_path / "quad.param").write_bytes(text.encode())
    return parameter_file.read(tmp_path / "quad.param")


@pytest.mark.parametrize(
    "text",
    [
        "MAX_SPEED,2.5\nDECLINATION,-0.1\n",
        "\ufeffmax_speed = 2.5\r\n\r\n  Declination: −0.1  # here\r\n",
        'My quad\nName;Value\n"MAX_SPEED";"2,5"\n;\nDECLINATION;-0,1;\n',
        "# Onboard parameters\n1\t1\tMAX_SPEED\t2.500000\t9\n1\t1\tDECLINATION\t-1e-1\t9\n",
        'Value,Name,Notes\n2.5,MAX_SPEED,checked\n-0.1,DECLINATION,"from the chart, 2024"\n',
        "#,Parameter,Default,Value\n1,MAX_SPEED,4,2.5\n2,DECLINATION,0,-0.1\n",
        "Name;Unit;Value\nMAX_SPEED;m/s;2,5\nDECLINATION;deg;-5,729578\nTotal;;-3,229578\n",
        "2.5,MAX_SPEED\n-0.1,DECLINATION\n",
        "2,5 MAX_SPEED\n-0,1 DECLINATION\n",
        "MAX_SPEED,2.5,slow; for the garden\nDECLINATION,-5.729578,deg,from the chart\nTOTAL,-3.2\n",
        "MAX_SPEED = 2.5 m/s (was 4)\nDECLINATION=-5.729578°\n",
        "sep=;\nQuad 5\nExported: 2024-05-01 10:30\n\nMAX_SPEED;2.5\nCompass\nDECLINATION;-0.1rad\nEnd of the list\n",
        "My quad 2\nExported 2024-05-01\nMAX_SPEED 2.5\nTest flight 3\nDECLINATION -0.1  # 5.7 degrees west\n",
        "Notes,Name,Value\nquad #2,MAX_SPEED,2.5 # was, 4\nsee http://x.y,DECLINATION,-0.1\nTotal,,2.4\n",
        "Name,Value,Notes,Unit\n#MAX_SPEED,9\nMAX_SPEED,2.5\nDECLINATION,-5.729578,map #2,deg\n",
        'Name,Notes,Value\nMAX_SPEED,5" props,2.5\nDECLINATION,in degrees,-5.729578\n',
        "my_quad\nNOTE: 5/1/2024 Frame : Quad\nMAX_SPEED,2.5\nDECLINATION,-0.1\n",
    ],
)
def test_a_parameter_file_reads_alike_however_it_is_written(tmp_path, text):
    assert read(tmp_path, text) == pytest.approx({"MAX_SPEED": 2.5, "DECLINATION": -0.1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MAX_SPEED,2,5", ":1: the comma"),
        ("FENCE_RADIUS 1,000", ":1: the comma"),
        ("FENCE_RADIUS;1.500", ":1: the point"),
        ("Top speed,2\nMAX_TILT,1", ":1: "),
        ("MAX_SPEED,2\nMAX_SPEED,3", ":2: MAX_SPEED has another value"),
        ("MAX_SPEED,2\nDECLINATION", ":2: 'DECLINATION' is not a name and a value"),
        ("MAX_SPEED,nan", "not a number"),
        ("DECLINATION,east\nMAX_SPEED,2", "not a number"),
        ("# midge parameters 2\nMAX_SPEED,2", "version 2"),
        ("DECLINATON=3deg\nMAX_SPEED=3", ":1: there is no parameter called DECLINATON; did you mean DECLINATION"),
        ("Declinaton east\nMAX_SPEED=3", ":1: .* did you mean DECLINATION"),
        ("maxspeed 3m/s\nMAX_TILT=1", ":1: .* did you mean MAX_SPEED"),
        ("Value,Name\n3,MAX_SPED\n1,MAX_TILT", ":2: .* did you mean MAX_SPEED"),
        ("MAX_SPEED,3\nFENCE,off", ":2: there is no parameter called FENCE"),
        ("FENCE_RADIUS=1.200\nMAX_SPEED=3,5", ":1: the point in 1.200 is ambiguous; write 1200, or 1.2000"),
        ("MAX_SPEED=3.5\nFENCE_RADIUS=1,200", ":2: the comma"),
        ("FENCE_RADIUS=1,200.5", "thousands"),
        ("FENCE_RADIUS=1 200", "thousands"),
        ("Name,Value,Notes\nMAX_SPEED,2,5", ":2: the comma"),
        ("Name,Value\nMAX_SPEED,2,5", ":2: the comma"),
        ("MAX_SPEED;4;2,5", "several numbers"),
        ("MAX_SPEED=3; MAX_CLIMB=1", "give each parameter a line"),
        ("FENCE_RADIUS,400,ft", "'400 ft' is not a number in m"),
        ("Name,Unit,Value\nMAX_SPEED,km/h,10", "not a number in m/s"),
        ("MAX_SPEED=3deg", "not a number in m/s"),
        ("MAX_TILT=30deg/s", "not a number in rad or deg"),
        ("DECLINATION,3,deg,W", "west is negative"),
        ("DECLINATION=3", ":1: DECLINATION is in radians, and 3 would be 172 degrees; write 3deg"),
        ("1\t1\tDECLINATION\t-12.0\t9", "write -12deg"),
        (parameter_file.as_text({"MAX_SPEED": 3}) + "DECLINATION,3\n", "write 3deg"),
        ("Name,Value\nDECLINATION,3\n", "write 3deg"),
        ("# midge parameters 1\nDECLINATION,3\nMAX_SPEED,3\n", "write 3deg"),  # not in the order that was saved
        ("# midge parameters 1\nDECLINATION,3.0\n", "write 3deg"),  # nor in the spelling
        ("MAX SPEED 3\nMAX_TILT 1", ":1: .* did you mean MAX_SPEED"),
        ("Fence radius 100 for now\nMAX_TILT 1", ":1: .* did you mean FENCE_RADIUS"),
        ("MAX_TILT 1\nTop speed 3 m/s", ":2: .* did you mean MAX_SPEED"),
        ("geofence 100\nMAX_TILT 1", ":1: there is no parameter called geofence"),
        ("3 max speed\nMAX_TILT 1", ":1: .* did you mean MAX_SPEED"),
        ("SPEED,3,2024-05-01\nMAX_TILT,1", ":1: .* did you mean MAX_SPEED"),
        ("Name,Value,Date\nRange,3,2024-05-01\nMAX_TILT,1", ":2: there is no parameter called Range"),
        ("Notes,Name,Value\nquad #2,Range,3\n,MAX_TILT,1", ":2: there is no parameter called Range"),
        ("Notes,Name,Value\n#2 quad,MAX_SPEED,4\n,MAX_TILT,1", ":2: this may be a comment or a row"),
        ('Name,Value,Notes\nMAX_SPEED,3,"was\nMAX_TILT 0.3"', ":3: a quotation mark above is still open"),
        ("DECLINATION,0.5,degrees east", "write 0.5deg"),
        ("DECLINATION=0.5  # 0.5° by the chart", "write 0.5deg"),
        ("Notes;Name;Value\nin deg/s, I think;MAX_YAW_RATE;10", "write 10deg"),
        ("Name,Value,Notes\nDECLINATION,3deg,west", "west is negative"),
        ("Name,Unit,Value,Side\nDECLINATION,deg,3,W", "west is negative"),
        ("FENCE_RADIUS,400,in feet", "not a number in m"),
        ("Name,Mine,Default\nMAX_SPEED,,5", ":2: MAX_SPEED's only number is under 'Default'"),
        ("Name;Default;Mine\nMAX_SPEED;5;", ":2: MAX_SPEED's only number is under 'Default'"),
        ("Name\tGarden\tField\nMAX_TILT\t1\t\nMAX_SPEED\t\t5", ":3: MAX_SPEED's only number is under 'Field'"),
        ("Garden,Field,Name\n,5,MAX_SPEED", ":2: MAX_SPEED's only number is under 'Field'"),
        ("MAX_SPEED,,5", ":1: MAX_SPEED's only number follows an empty cell"),
        ("RETURN_HEIGHT,30,ft AGL", ":1: .* speaks of ft, and its value must be in m"),
        ("MAX_SPEED,10,km/hr", "speaks of km, and its value must be in m/s"),
        ("MAX_SPEED;10;miles per hour", "speaks of miles"),
        ("MAX_CLIMB,5,metres per minute", "speaks of metres per minute"),
        ("FENCE_RADIUS,100,yards", "speaks of yards"),
        ("RETURN_HEIGHT=30 # feet, not metres", "speaks of feet"),
        ("RETURN_HEIGHT;30;30ft clears the trees", "speaks of ft"),
        ("Name,Value,Notes\nRETURN_HEIGHT,30,height in feet", "speaks of feet"),
        ("Name,Feet\nRETURN_HEIGHT,30", ":2: .* speaks of feet"),
        ("Name,Value in degrees\nDECLINATION,0.5", "write 0.5deg"),
        ("IDLE_TIMEOUT=2 (minutes on the ground)", "speaks of minutes"),
        ("DECLINATION=0.21 # 12°W at 44.3N 69.8W", "write -0.21, or \\+0.21"),
        ("RETURN_HEIGHT,30,inch", "speaks of inch"),
        ("Name,Value\n,3", ":2: this line has a number, and names no parameter"),
        ("DECLINATION=0.21 # 12 Deg West", "west is negative"),
        ("DECLINATION=0.21 # west by the chart", "west is negative"),
        ("\n", "names no parameter"),
        pytest.param("a\n" * 6000, "too long", id="long"),
    ],
)
def test_a_doubtful_parameter_file_is_refused(tmp_path, text, message):
    with pytest.raises(MidgeError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("FENCE_RADIUS=1.200\nMAX_SPEED=3.5", [1.2, 3.5]),
        ("FENCE_RADIUS;1,200\nMAX_SPEED;3,5", [1.2, 3.5]),
        ("MAX_DESCENT=1.125", [1.125]),  # 1125 m/s is out of range
        ("MAX_TILT=30deg\nMAX_RATE=360 deg/s\nMAX_YAW_RATE=90DEG", [math.pi / 6, 2 * math.pi, math.pi / 2]),
        ("MAX_TILT,0.52,about 30 degrees\nDECLINATION=0.05 # radians, not degrees; west is negative", [0.52, 0.05]),
        ("# midge parameters 1\nDECLINATION,-0.7853982\nMAV_SYS_ID,2\n", [-math.pi / 4, 2]),
        ("RETURN_HEIGHT,30,about 100 ft\nFENCE_RADIUS,100,m from home\nMAX_SPEED=5 # 5 inch, back yard", [30, 100, 5]),
        ("RETURN_HEIGHT=30 # a few feet over the trees\nIDLE_TIMEOUT=60 # one minute", [30, 60]),
        ("DECLINATION=0.052 # converted from degrees\nMAX_TILT=0.5 # thirty degrees", [0.052, 0.5]),
        ("MAX_SPEED\t\t3\nFENCE_RADIUS\t100", [3, 100]),
        ("Name\tValue\nMAX_SPEED\t\t3\nFENCE_RADIUS\t100", [3, 100]),
        ("Saved 01-May-26\nMAX_SPEED,3,in the garden", [3]),
        ("Name,Mine,Default\nMAX_SPEED,3,", [3]),
        ("Gruppe;Name;Wert;Bemerkung\n;MAX_SPEED;3;", [3]),
        ("DECLINATION=+0.26 # west of the river", [0.26]),
        ("DECLINATION=-60deg", [-math.pi / 3]),
        ("# midge parameters 1\nFENCE_RADIUS,1.125\nDECLINATION,1.2\n", [1.125, 1.2]),  # as the first release saved it
    ],
)
def test_a_number_that_has_one_reading_is_taken(tmp_path, text, values):
    assert list(read(tmp_path, text).values()) == pytest.approx(values)


@pytest.mark.parametrize(
    "line",
    [
        "Rtl alt 30",
        "Decl 3deg",
        "Dec -3",
        "Decl 3°30'",
        "Rtl alt 30 m for quad 2",
        "30 rtl alt",
        "Lipo 14,4V",
        "Geo off",
    ],
)
def test_a_first_line_that_may_be_a_setting_is_refused(tmp_path, line):
    with pytest.raises(MidgeError, match=r":1: there is no parameter .*tart a title or a comment with #"):
        read(tmp_path, f"{line}\nFENCE_RADIUS 100\n")


@pytest.mark.parametrize(
    "title",
    ["My quad", "Quad 2", "Tuned 2026-05-01", "Tuned 1 May 2026", "F450 build 2", "My 5 inch quad, 4S 1500mAh, v1.2"],
)
def test_a_title_may_have_a_date_or_a_numbered_name(tmp_path, title):
    assert read(tmp_path, f"{title}\nFENCE_RADIUS 100\n") == {"FENCE_RADIUS": 100}


@pytest.mark.parametrize(
    "place",
    ["45.5N 122.6W", "51°30'N, 0°07'W", "N45.5 W122.6", "Portland, 122.6 W", "lon 3 W", "West Seattle", "west coast"],
)
def test_a_place_in_the_west_may_have_an_east_declination(tmp_path, place):
    assert read(tmp_path, f"DECLINATION=0.26 # {place}") == {"DECLINATION": 0.26}


@pytest.mark.parametrize("declination", [0.0, 0.05, 1.125, -3.14])
def test_what_is_printed_or_saved_loads_back(tmp_path, declination):
    parameters = Parameters(Vehicle.load().airframe())
    known = parameter_values.descriptions()
    defaults = {name: parameters[name] for name in known}
    values = defaults | {"DECLINATION": declination, "FENCE_HEIGHT": 2.125, "MAX_TILT": math.radians(70)}
    lines = {name: parameter_values.described(name, values[name], defaults[name], known) for name in values}
    printed = "\n".join([*lines.values(), "Reset the board, or switch it off and on, to start the flight loop again."])
    for text in (printed, parameter_file.as_text(values)):
        for name, value in (found := read(tmp_path, text)).items():
            parameters[name] = parameter_values.assignable(name, value)
        assert {name: parameters[name] for name in found} == pytest.approx(values, rel=1e-5)
    assert read(tmp_path, lines["FENCE_HEIGHT"]) == {"FENCE_HEIGHT": 2.125}
    assert read(tmp_path, parameter_file.as_text({})) == {}


@pytest.mark.parametrize("text", ["-12", "-12deg", "−12°", "-0.20943951 rad"])
def test_a_flag_takes_an_angle_with_its_unit(text):
    assert options.degrees(text) == pytest.approx(-12)
