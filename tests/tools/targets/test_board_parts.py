"""What a board file says is fitted."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

from midge_tools.errors import MidgeError
from midge_tools.targets.boards import load_board

BOARDS = Path(__file__).parents[3] / "boards"
VEHICLES = ["pico-minimal", "pico-indoor", "pico-outdoor", "pico2-indoor", "pico2-outdoor", "esp32-outdoor"]
AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1), "-x": (-1, 0, 0), "-y": (0, -1, 0), "-z": (0, 0, -1)}
ON_C3 = '"rp2040"', '"esp32c3"', "led = 25", ""
ON_B = '"rp2350"', '"rp2350b"', "battery = 26", "battery = 47"
ON_W = '"rp2040"', '"rp2040"\nboard = "Raspberry Pi Pico W"', "led = 25", 'led = "LED"'
RECEIVER = '[receiver]\npart = "crsf"\nrx = 1  # to the receiver\'s TX\ntx = 0'


def edited(tmp_path, name, *changes):
    text = (BOARDS / f"{name}.toml").read_text("utf-8")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in text
        text = text.replace(old, new, 1)
    (tmp_path / "mine.toml").write_text(text, "utf-8")
    return load_board(tmp_path / "mine.toml")


@pytest.mark.parametrize("name", VEHICLES)
def test_the_wiring_table_lists_the_pins_that_the_file_uses(name):
    board, text = load_board(name), (BOARDS / f"{name}.toml").read_text("utf-8")
    header, *rows = re.findall(r"^#   .*", text, re.MULTILINE)
    listed = sorted(int(row[header.index("GPIO") :].split()[0]) for row in rows)
    used = {pin for use, pins in board.pins.items() if use != "led" for pin in pins}
    assert listed == sorted(used | {pin for part in board.parts.values() for pin in part.pins.values()})


def test_every_mounting_gives_right_handed_axes(tmp_path):
    for forward, up in itertools.permutations(AXES, 2):
        if forward[-1] != up[-1]:
            changes = 'forward = "x"', f'forward = "{forward}"', 'up = "z"', f'up = "{up}"'
            axes = edited(tmp_path, "pico-minimal", *changes).parts["imu"].axes
            directions = [tuple(np.sign(axis) * np.eye(3)[abs(axis) - 1]) for axis in axes]
            assert directions == [AXES[forward], tuple(np.cross(AXES[up], AXES[forward])), AXES[up]]


def test_parts_are_read_as_their_makers_and_sellers_spell_them(tmp_path):
    changes = {
        '"icm42688"': '"ICM-42688-P"',
        '"bmp280"': '"BME280"',
        "0x76": '"0X76"',
        '"crsf"': '"ExpressLRS"',
        '"dshot300"': '"DShot 300"',
        '"qmc5883"': '"QMC5883P"',
        "[imu]\npart": "[IMU]\nPart",
        '"spi"': '"SPI"',
        'forward = "x"': 'forward = "+X"',
        "rx = 9": 'rx = "GP9"',
        "11.0": "11",
    }
    assert (
        edited(tmp_path, "pico-outdoor", *itertools.chain(*changes.items())).parts == load_board("pico-outdoor").parts
    )


def test_buses_are_those_of_the_picos_pinout(tmp_path):
    assert load_board("pico-outdoor").buses == {"spi": 0, "i2c": 0, "receiver": 0, "gps": 1}
    changes = "i2c_sda = 4", "i2c_sda = 26", "i2c_scl = 5", "i2c_scl = 27", "rx = 1", "rx = 21", "tx = 0", "tx = 20"
    assert edited(tmp_path, "pico-minimal", *changes).buses == {"i2c": 1, "receiver": 1}


def test_an_rp2350b_routes_its_upper_pins_as_its_datasheet_does(tmp_path):
    wires = {"i2c_sda = 4": 34, "i2c_scl = 5": 43, "spi_miso = 16": 44, "spi_sck = 18": 42, "spi_mosi = 19": 31}
    wires |= {"rx = 1": 39, "tx = 0": 38, "rx = 9": 35, "tx = 8": 32}  # 38, 39 and 35 by the UARTs' second function
    changes = [text for old, pin in wires.items() for text in (old, f"{old.split()[0]} = {pin}")]
    board = edited(tmp_path, "pico2-outdoor", *ON_B, *changes, "10, 11, 12, 13", "17, 25, 33, 45", "led = 25", "",
                   "spi_cs = 17", "spi_cs = 46", "dshot300", "servo")  # fmt: skip
    assert board.buses == {"spi": 1, "i2c": 1, "receiver": 1, "gps": 0}
    slices_and_outputs = [divmod(board.pinout.pwm_channel(pin), 2) for pin in board.pins["motors"]]
    assert slices_and_outputs == [
        (0, 1),
        (4, 1),
        (8, 1),
        (10, 1),
    ]


@pytest.mark.parametrize("name", ["pico-indoor", "pico-outdoor"])
def test_a_ground_station_alone_may_fly_a_vehicle_that_knows_its_position(tmp_path, name):
    assert "receiver" not in edited(tmp_path, name, RECEIVER, "").parts


def test_a_picos_file_on_a_pico_w_takes_that_boards_led_and_limits(tmp_path):
    written = edited(tmp_path, "pico-outdoor", *ON_W)
    assert (written.product, written.led, written.limits.storage_bytes) == ("pico-w", "LED", 868_352)
    edited(tmp_path, "pico-outdoor", "[link]", "[limits]\nheap_bytes = 230_000\n[link]")
    assert load_board(tmp_path / "mine.toml", on="pico-w") == written
    edited(tmp_path, "pico-outdoor", "battery = 26", "battery = 29")
    with pytest.raises(MidgeError, match=r"pins\.battery: on a W board, the radio takes"):
        load_board(tmp_path / "mine.toml", on="pico-w")


def test_a_vehicle_file_is_found_beside_the_board_file(tmp_path):
    assert edited(tmp_path, "pico-minimal", '"default"', '"quad.toml"').vehicle == tmp_path / "quad.toml"


@pytest.mark.parametrize(
    ("name", "changes", "cause"),
    [
        ("pico-minimal", ('vehicle = "default"', ""), "'vehicle' is missing"),
        ("pico-minimal", ('"mpu6050"', '"bmi270"'), "imu.part is 'bmi270'; choose icm42688, mpu6050"),
        ("pico-minimal", ('"i2c"', '"spi"'), "imu.bus is 'spi'; choose i2c"),
        ("pico-minimal", ('forward = "x"', ""), "imu.forward is missing"),
        ("pico-minimal", ('forward = "x"', 'forward = "-z"'), "name the same axis"),
        ("pico-minimal", ('forward = "x"', "forward = 90"), "imu.forward is 90"),
        ("pico-minimal", ('up = "z"', 'up = "z"\naddress = 68'), "imu.address is 68; give 0x68 or 0x69"),
        ("pico-minimal", ("i2c_scl = 5", ""), r"pins.i2c_scl is missing, which \[imu\] needs"),
        ("pico-minimal", ("i2c_scl = 5", "i2c_scl = 7"), "pins.i2c_scl: .* cannot route .* 1, 5, 9, 13, 17, 21"),
        ("pico-minimal", ("rx = 1", "rx = 0", "TX\ntx = 0", "TX\ntx = 1"), "receiver.rx: .* cannot route"),
        ("pico-minimal", ("tx = 0", ""), "receiver.tx is missing"),
        ("pico-minimal", ("rx = 1", "rx = 10"), "pin 10 is used twice, by motors and by receiver.rx"),
        ("pico-minimal", ("12, 13]", "12, 26]"), "pins 10 and 26 share one PWM channel"),
        ("pico-minimal", ("[10, 11, 12, 13]", "[]"), "pins.motors is missing"),
        ("pico-minimal", ("400", "4000"), "motors.frequency is 4000"),
        ("pico-minimal", ("400", "nan"), "motors.frequency is nan"),
        ("pico-minimal", ('"servo"', '"brushed"'), "motors.frequency does not apply to brushed"),
        ("pico-minimal", ('[receiver]\npart = "crsf"', '[gps]\npart = "ubx"'), "nothing could command"),
        ("pico-minimal", ('[motors]\npart = "servo"\nfrequency = 400', ""), r"\[motors\] is missing"),
        ("pico-minimal", ('"rp2040"', '"rp2350"\nrate = 2000'), "I2C bus cannot carry .* or put the IMU on SPI"),
        ("pico2-outdoor", (*ON_B, "12, 13]", "12, 32]"), "DShot's PIO reaches pins 0 to 31, and not 32"),
        ("pico2-outdoor", (*ON_B, "12, 13]", "33, 41]", "dshot300", "servo"), "pins 33 and 41 share one PWM"),
        ("pico-outdoor", (*ON_W, "12, 13]", "12, 13, 14, 15]"), "state machine of DShot's fifth motor"),
        ("pico-outdoor", ("12, 13]", "12, 13, 14, 15, 20, 21, 22]"), "DShot drives 8 motors at most"),
        ("pico-minimal", (*ON_C3, "[10, 11, 12, 13]", "[2, 3, 6, 7, 8, 9, 10]"), "the esp32c3's 6 PWM channels"),
        ("pico-minimal", (RECEIVER, '[link]\npart = "usb"'), r"nothing could pilot .* a \[flow\] or a \[gps\]"),
        ("pico-indoor", ("shutdown = 21", ""), "left.shutdown is missing"),
        ("pico-indoor", ("offset = 0.05", "offset = 5"), "front.offset is 5; .* in m"),
        (
            "pico-indoor",
            ("offset = 0.05", "offset = 0.05\nposition = [0.1, 0, 0]"),
            "front.offset is part of front.pos",
        ),
        ("pico-indoor", ("[flow]", "[flow]\ndelay = 60"), "flow.delay is 60; .* in s, not ms"),
        ("pico-indoor", ("[flow]", "[flow]\nposition = [10, 0, 0]"), "flow.position is 10; .* in m, not cm"),
        ("pico-indoor", ("[flow]", "[flow]\nposition = 0.1"), r"flow.position is 0.1; give \[forward, left, up\]"),
        ("pico-indoor", ("[receiver]", "[receiver]\ndelay = 0.1"), "delay"),
        ("pico-indoor", ("pin = 27", "pin = 6"), "down.pin: .* not analogue"),
        ("pico-outdoor", ("led = 25", "uart_tx = 20\nuart_rx = 21", '"usb"', '"uart"'), r"\[link\] needs a UART"),
        ("esp32-outdoor", ('"servo"\nfrequency = 400', '"dshot300"'), "DShot needs an RP2"),
    ],
)
def test_a_part_that_cannot_work_is_refused_with_the_cause(tmp_path, name, changes, cause):
    with pytest.raises(MidgeError, match=rf"mine\.toml: .*{cause}"):
        edited(tmp_path, name, *changes)


def test_a_sensor_has_its_parts_delay_unless_the_file_gives_one(tmp_path):
    indoor, outdoor = load_board("pico-indoor").mounts, load_board("pico-outdoor").mounts
    assert (indoor["flow"].delay, indoor["imu"].delay, outdoor["gps"].delay) == (0.06, 0.0, 0.15)
    assert edited(tmp_path, "pico-outdoor", "[gps]", "[gps]\nDelay = 0.22").mounts["gps"].delay == 0.22


def test_a_rangers_offset_is_its_position_along_its_beam(tmp_path):
    board = edited(tmp_path, "pico-indoor", "[flow]", "[flow]\nposition = [0.1, 0, -0.03]")
    assert (board.mounts["flow"].position.x, board.parts["flow"].settings["offset"]) == (0.1, 0.03)
    assert board.mounts["right"].position.components() == (0.0, -0.05, 0.0)


def test_the_explorer_is_shaped_by_its_table(tmp_path):
    board = edited(tmp_path, "pico-indoor", "[link]", '[explorer]\nstrategy = "Wall"\ncell_size = 0.25\n[link]')
    assert (board.explorer.strategy, board.explorer.cell_size, board.explorer.speed) == ("wall", 0.25, 0.7)


@pytest.mark.parametrize(
    ("name", "setting", "message"),
    [("pico-indoor", "speed = 5", "explorer.speed is 5"), ("pico-outdoor", "speed = 0.5", r"needs \[flow\]")],
)
def test_an_explorer_that_cannot_be_built_is_refused(tmp_path, name, setting, message):
    with pytest.raises(MidgeError, match=message):
        edited(tmp_path, name, "[link]", f"[explorer]\n{setting}\n[link]")
