"""NMEA and UBX."""

import json
import math
import random
import struct
from fractions import Fraction

import pytest
from scipy.spatial.transform import Rotation

from firmware.drivers.serial_rig import Bench, driver, noise, split
from midge.drivers import PartError
from midge.numerics.spatial import Vector3
from midge.signals import GPS, GpsFix, Readings
from midge_host.simulator.models.crsf import CrsfModel
from midge_host.simulator.models.gps import NmeaModel, UbxModel, nav_pvt, nmea_epoch, sentence, ubx_frame
from shared_data import DATA, needs_data

gps = driver("gps")
FIX = GpsFix(-349062266, -1386081199, -28.85, Vector3(3.0, -4.0, 1.5), 1.4)


def gga(time="120000.00", place="4807.038,N,01131.000,E", quality=1, satellites="08", altitude="545.4", talker="GP"):
    return sentence(f"{talker}GGA,{time},{place},{quality},{satellites},0.9,{altitude},M,46.9,M,,")


def rmc(time="120000.00", motion="10.0,90.0", status="A"):
    return sentence(f"GNRMC,{time},{status},4807.038,N,01131.000,E,{motion},230394,003.1,W")


def gsa(mode):
    return sentence(f"GNGSA,A,{mode},04,05,,09,12,,,24,,,,,2.5,1.3,2.1")


def nmea(*sentences):
    return Bench(gps.Nmea()).play(split(b"".join(sentences)))


def beside_gpsd(parser, name, longest):
    """Each fix, with gpsd's last word on the next epoch at that same place, or None."""
    path = DATA / "streams" / "gps" / f"{name}.log"
    lines = path.with_suffix(".log.chk").read_text(errors="replace").splitlines()
    reports = [json.loads(line) for line in lines if line.startswith('{"class":"TPV"') and '"altMSL"' in line]
    reports = list({(one.get("time"), one["lat"], one["altMSL"]): one for one in reports if "speed" in one}.values())
    for fix in Bench(parser).play(split(path.read_bytes(), longest)):
        place = pytest.approx((fix.latitude, fix.longitude, fix.altitude * 1000), abs=0.51)
        at = next(
            (i for i, one in enumerate(reports) if (one["lat"] * 1e7, one["lon"] * 1e7, one["altMSL"] * 1000) == place),
            None,
        )
        yield fix, None if at is None else reports[at]
        reports = reports if at is None else reports[at + 1 :]


@needs_data
@pytest.mark.parametrize("longest", [5, 50])
@pytest.mark.parametrize(
    ("parser", "name", "epochs", "unreported"),  # gpsd waits to learn a receiver's cycle, and for a cycle's end
    [
        (gps.Nmea, "beidou-gb", 2, [0]),
        (gps.Nmea, "mt3339", 30, []),
        (gps.Nmea, "neo-m8n", 23, [22]),
        (gps.Nmea, "ublox-neo-m9n-nmea", 61, []),
        (gps.Ubx, "ublox-neo-m8n", 24, [0, 23]),
        (gps.Ubx, "ublox-neo-m8l", 19, [0, 8]),  # at 8 it reports a later, inertial solution
    ],
)
def test_real_captures_give_the_fixes_that_gpsd_does(parser, name, epochs, unreported, longest):
    pairs = list(beside_gpsd(parser(), name, longest))
    assert len(pairs) == epochs
    assert [i for i, (_, report) in enumerate(pairs) if report is None] == unreported
    for fix, report in (pair for pair in pairs if pair[1]):
        speed, track = report["speed"] * ("track" in report), math.radians(report.get("track", 0))
        if parser is gps.Ubx:
            assert fix.accuracy == pytest.approx(report["eph"], abs=1e-3)
            assert math.hypot(fix.velocity.x, fix.velocity.y) == pytest.approx(speed, abs=0.002)
        else:
            expected = speed * math.sin(track), speed * math.cos(track)
            assert (fix.velocity.x, fix.velocity.y) == pytest.approx(expected, abs=0.002)


@needs_data
def test_ubx_velocity_is_the_one_that_gpsd_reads_from_another_message_in_earth_fixed_axes():
    pairs = [(fix, report) for fix, report in beside_gpsd(gps.Ubx(), "ublox-neo-m8l", 50) if report]
    assert len(pairs) > 10
    for fix, report in pairs:
        to_local = Rotation.from_euler("ZX", [90 + report["lon"], 90 - report["lat"]], degrees=True).inv()
        expected = to_local.apply([report[f"ecefv{axis}"] for axis in "xyz"])
        assert fix.velocity.components() == pytest.approx(expected, abs=0.015)


def test_nmea_rounds_any_number_of_decimals_to_the_nearest_unit():
    generator, lines, expected = random.Random(0), [], []
    for i in range(300):
        minutes = f"{generator.randrange(60):02}." + "".join(generator.choices("0123456789", k=i % 15))
        north, east = generator.randrange(90), generator.randrange(180)
        lines.append(gga(f"{120000 + i}", f"{north:02}{minutes},S,{east:03}{minutes},W"))
        size = math.floor(Fraction(minutes + "0") / 60 * 10**7 + Fraction(1, 2))
        expected.append((-north * 10**7 - size, -east * 10**7 - size))
    assert [(fix.latitude, fix.longitude) for fix in nmea(*lines)] == expected[1:]  # the first waits for a velocity


@pytest.mark.parametrize(
    "order", ["gga rmc", "rmc gga", "gga vtg", "rmc vtg gga gsa", "gga gsa rmc vtg", "gga rmc gga"]
)
def test_nmea_gives_one_fix_with_its_own_velocity_for_each_epoch(order):
    lines = []
    for i in range(5):
        time, vtg = f"120000.{2 * i}", sentence(f"GPVTG,90.0,T,,M,{i}.0,N,{1.852 * i:.1f},K,A")
        epoch = {"gga": gga(time, altitude=i), "rmc": rmc(time, f"{i}.0,90.0"), "vtg": vtg, "gsa": gsa(3)}
        lines += [epoch[name] for name in order.split()]
    fixes = nmea(*lines)
    assert [fix.altitude for fix in fixes] == [0, 1, 2, 3, 4]
    assert [fix.velocity.x for fix in fixes] == pytest.approx([0.514444 * i for i in range(5)], abs=1e-5)


@pytest.mark.parametrize(
    "lines",
    [
        *(gga(quality=quality) for quality in (0, 6, 7, 8, "")),
        *(gga(place=place) for place in (",,,", "4807.038,,01131.000,E", "4860.0,N,01131.0,E", "9100.0,N,01131.0,E")),
        *(gga(place=place) for place in ("48x7.0,N,01131.0,E", "-4807.0,N,01131.0,E", "4807.0,N,9999999999999.0,E")),
        *(gga(altitude=altitude) for altitude in ("", "1.2.3", "5-4", "-")),
        gga(satellites="03"),
        gsa(2) + gga(),
        gga(talker="PG"),
        gga().replace(b"545", b"546"),
        gga()[:-5] + b"\r\n",
    ],
)
def test_nmea_gives_nothing_without_a_measured_3d_fix(lines):
    assert nmea(rmc(), lines) == []


@pytest.mark.parametrize(
    "lines",
    [
        *(gga(talker=talker) for talker in ("GN", "GL", "GA", "BD", "GB")),
        gga().replace(b"\r", b""),
        gga(satellites="", altitude="+00545.40"),
        gsa(3) + gsa(1) + gga(),
        gga() + gsa(3),
        gga()[:30] + gga(),
        noise(500) + gga(),
        nav_pvt(FIX, 0) + gga(),
        sentence("PUBX,03," + "12,U,123,45,38,064," * 40) + gga(),
    ],
)
def test_nmea_takes_what_real_receivers_send(lines):
    (fix,) = nmea(rmc(), lines)
    assert (fix.latitude, fix.longitude, fix.altitude) == (481173000, 115166667, pytest.approx(545.4))


def test_nmea_takes_a_checksum_in_lower_case():
    lines = [gga(altitude=i + 0.5, quality=quality) for i in range(10) for quality in (1, 9)]
    line = next(line for line in lines if line[-3:-2].isalpha())
    assert len(nmea(rmc(), line[:-4] + line[-4:].lower())) == 1


@pytest.mark.parametrize(
    ("line", "east"),
    [(rmc(motion="0.1,"), 0), (rmc(motion="9.0,"), math.nan), (rmc(motion=","), math.nan), (rmc(status="V"), math.nan)],
)
def test_nmea_does_not_invent_a_velocity(line, east):
    assert nmea(line, gga())[0].velocity.x == pytest.approx(east, nan_ok=True)


def test_nmea_takes_its_accuracy_from_a_recent_gst_and_else_from_the_dilution():
    epochs = [rmc(f"1200{i:02}") + gga(f"1200{i:02}") for i in range(15)]
    fixes = nmea(epochs[0], sentence("GNGST,120000,10,,,,3.0,4.0,9.0"), *epochs[1:])
    assert [fixes[i].accuracy for i in (0, 1, 14)] == pytest.approx([1.35, 5.0, 1.35])


@pytest.mark.parametrize("baudrate", [4800, 9600, 38_400, 115_200])
def test_nmea_finds_the_baud_rate(baudrate):
    bench = Bench(gps.Nmea(), NmeaModel(baudrate))
    bench.listen(250)
    fix = fed(bench, 200)
    assert (fix.latitude, fix.longitude, fix.altitude) == (FIX.latitude, FIX.longitude, pytest.approx(-28.85))
    assert fix.velocity.components()[:2] == pytest.approx((3.0, -4.0), abs=0.002)


def fed(bench, polls):
    readings = Readings()
    readings.gps, readings.fresh = FIX, GPS
    bench.wiring.feed(readings)
    (fix,) = bench.listen(polls)
    return fix


@pytest.mark.parametrize("generation", [7, 8, 9, 10])
@pytest.mark.parametrize("baudrate", [4800, 9600, 38_400, 57_600, 115_200, 230_400, 460_800])
def test_ubx_sets_up_each_generation_from_any_baud_rate(generation, baudrate):
    model = UbxModel(generation, baudrate)
    fix = fed(Bench(gps.Ubx(), model), 5)
    assert model.settings == {"ubx": 1, "nmea": 0, "pvt": 1, "period_ms": 200, "cycles": 1, "dynamics": 8}
    assert (fix.latitude, fix.longitude) == (FIX.latitude, FIX.longitude)
    assert (fix.altitude, fix.accuracy, *fix.velocity.components()) == pytest.approx((-28.85, 1.4, 3.0, -4.0, 1.5))


@pytest.mark.parametrize(
    ("generation", "signals", "chosen"),
    [
        (10, {"glonass": 0, "b1i": 1, "b1c": 0}, {"glonass": 0, "b1i": 0, "b1c": 1}),  # as u-blox ships it
        (10, {"glonass": 1, "b1i": 0, "b1c": 1}, {"glonass": 0, "b1i": 0, "b1c": 1}),
        (10, {"b1i": 1, "b1c": 0}, {"b1i": 0, "b1c": 1}),
        (9, {"glonass": 1, "b1i": 1}, {"glonass": 1, "b1i": 1}),
    ],
)
def test_a_u_blox_holds_5_hz_and_only_an_m10_gives_up_signals_for_it(generation, signals, chosen):
    model = UbxModel(generation, signals=dict(signals))
    bench, readings, fixes = Bench(gps.Ubx(), model), Readings(), []
    readings.gps, readings.fresh = FIX, GPS
    for _ in range(10):
        bench.wiring.feed(readings)
        fixes += bench.listen(50)
    assert len(fixes) == 10
    assert model.signals == chosen


@pytest.mark.parametrize(
    ("parser", "model", "message"),
    [(gps.Ubx, NmeaModel(), "no u-blox"), (gps.Ubx, UbxModel(6), "7 or later"), (gps.Nmea, CrsfModel(50), "no NMEA")],
)
def test_another_part_in_the_place_of_the_gps_is_named(parser, model, message):
    with pytest.raises(PartError, match=message):
        Bench(parser(), model)


@pytest.mark.parametrize(
    ("offset", "change"),
    [
        *((20, bytes([kind])) for kind in (0, 1, 2, 5)),
        (21, b"\x00"),
        (78, b"\x01"),
        (28, struct.pack("<i", 900_000_001)),
    ],
)
def test_ubx_gives_nothing_without_a_valid_3d_fix(offset, change):
    payload = bytearray(nav_pvt(FIX, 0)[6:-2])
    payload[offset : offset + len(change)] = change
    assert Bench(gps.Ubx()).play(split(ubx_frame(1, 7, payload))) == []


def test_ubx_loses_only_a_truncated_frame_among_garbage_and_other_messages():
    data = b""
    for cut in range(99):
        fix = GpsFix(cut, 1, 0.0, FIX.velocity, 1.0)
        data += noise(30, cut) + nmea_epoch(FIX, 0) + ubx_frame(1, 0x35, noise(344)) + nav_pvt(FIX, 0)[:cut]
        data += nav_pvt(fix, 0)
    assert [fix.latitude for fix in Bench(gps.Ubx()).play(split(data, 50))] == list(range(99))
