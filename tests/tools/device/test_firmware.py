"""Finding a board, and installing MicroPython on it: against folders that play boot drives, and a mock ESP32 loader."""

import errno
import functools
import hashlib
import operator
import os
import random
import struct

import pytest
import serial
from click.testing import CliRunner
from serial.tools.list_ports_common import ListPortInfo

from midge_host.cli import main
from midge_tools.device import boot_drive, connection, ports
from midge_tools.device.boot_drive import Uf2Firmware
from midge_tools.device.esp_firmware import EspFirmware
from midge_tools.errors import MidgeError
from midge_tools.targets.chips import CHIPS
from tools.device.esp_loader import EspLoader
from tools.device.unix_board import PICO, UnixBoard, open_terminal

RP2040, RP2350_ARM, RP2350_RISC_V, ABSOLUTE = 0xE48BFF56, 0xE48BFF59, 0xE48BFF5A, 0xE48BFF57


def usb(device, vid, pid, **details):
    port = ListPortInfo(device, skip_link_detection=True)
    vars(port).update(vid=vid, pid=pid, **details)
    return port


@pytest.fixture(autouse=True)
def plugged_in(monkeypatch, tmp_path):
    """This computer's own ports and drives are hidden from every test."""
    found = []
    monkeypatch.setattr(ports.list_ports, "comports", lambda: list(found))
    monkeypatch.setattr(ports, "_RESTART_SECONDS", 0.3)
    monkeypatch.setattr(boot_drive, "_MOUNTS", tmp_path / "mounts")
    (tmp_path / "mounts").write_text("/dev/sda1 / ext4 rw 0 0\n")
    return found


@pytest.fixture
def any_port_answers(monkeypatch):
    """The mock drive and loader do not go on to run the firmware that they are given."""
    monkeypatch.setattr(ports, "Connection", serial.Serial)


def test_the_only_board_is_found_among_other_ports(plugged_in):
    plugged_in += [usb("uart", None, None), usb("probe", 0x2E8A, 0x000C), usb("gps", 0x1546, 0x01A7)]
    with pytest.raises(MidgeError, match=r"(?s)no board found.*--port.*BOOTSEL.*gps 1546:01a7"):
        ports.find_port()
    plugged_in.append(usb("pico", 0x2E8A, 0x0005))
    assert ports.find_port() == "pico"


def test_several_boards_are_listed(plugged_in):
    plugged_in += [usb("B", 0x10C4, 0xEA60, product="CP2102"), usb("A", 0x2E8A, 0x0005, serial_number="e660")]
    with pytest.raises(MidgeError) as error:
        ports.find_port()
    assert str(error.value).endswith("--port:\n  A 2e8a:0005 (serial number e660)\n  B 10c4:ea60 CP2102")


def uf2(family, blocks=200, address=0x1000_0000, total=None):
    layout = struct.Struct("<8I476sI")
    return b"".join(
        layout.pack(0x0A324655, 0x9E5D5157, 0x2000, address + 256 * n, 256, n, total or blocks, family, b"", 0x0AB16F30)
        for n in range(blocks)
    )


PICO2_FILE = uf2(ABSOLUTE, 1, 0x10FF_FF00, total=2) + uf2(RP2350_ARM)


class Drive:
    """A folder that is ejected, for a serial port, once it has been sent a whole file."""

    def __init__(self, folder, plugged_in):
        self.folder = folder / "RPI RP2"
        self._plugged_in = plugged_in
        self._master, self.port = open_terminal()

    def mount(self, board_id="RPI-RP2", name=None):
        folder = self.folder.with_name(name) if name else self.folder
        folder.mkdir()
        (folder / "INFO_UF2.TXT").write_text(f"UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: {board_id}\n")
        with (folder.parent / "mounts").open("a") as mounts:
            mounts.write("/dev/sdb1 " + str(folder).replace(" ", "\\040") + " vfat rw 0 0\n")

    def progress(self, fraction):
        if fraction == 1:
            (self.folder / "INFO_UF2.TXT").unlink()
            self._plugged_in.append(usb(self.port, 0x2E8A, 0x0005))

    def files(self):
        return [path.read_bytes() for path in self.folder.glob("*.uf2")]


@pytest.fixture
def drive(tmp_path, plugged_in):
    drive = Drive(tmp_path, plugged_in)
    yield drive
    os.close(drive._master)


def uf2_firmware(folder, content, chip="rp2040"):
    (folder / "given.uf2").write_bytes(content)
    return Uf2Firmware(folder / "given.uf2", CHIPS[chip])


@pytest.mark.parametrize(("chip", "board_id"), [("rp2040", "RPI-RP2"), ("rp2350", "RP2350")])
@pytest.mark.usefixtures("any_port_answers")
def test_a_uf2_goes_to_the_boot_drive_and_the_new_port_is_found(tmp_path, drive, plugged_in, chip, board_id):
    content = uf2(RP2040) if chip == "rp2040" else PICO2_FILE
    plugged_in.append(usb("another board", 0x2E8A, 0x0005))
    drive.mount(board_id)
    assert uf2_firmware(tmp_path, content, chip).install(None, drive.progress) == drive.port
    assert drive.files() == [content]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (uf2(RP2040), r"not firmware for the RP2350 \(it is for the RP2040\)"),
        (PICO2_FILE[:512] + uf2(RP2350_RISC_V), "RISC-V"),
        (PICO2_FILE[:-512], "199 of its 200 blocks"),
        (PICO2_FILE[:512], "cannot boot"),
    ],
    ids=range(4),
)
def test_a_uf2_that_the_chip_cannot_boot_is_refused(tmp_path, content, words):
    with pytest.raises(MidgeError, match=rf"given\.uf2: .*{words}.*RPI_PICO2"):
        uf2_firmware(tmp_path, content, "rp2350")


def test_nothing_is_written_to_no_drive_the_wrong_one_or_one_of_several(tmp_path, drive):
    firmware = uf2_firmware(tmp_path, uf2(RP2040))
    drive.mount("SAMD21G18A-Feather-v0", name="FEATHER")
    with pytest.raises(MidgeError, match=r"no boot drive found.*BOOTSEL.*mount"):
        firmware.install(None, drive.progress)
    drive.mount("RP2350")
    with pytest.raises(MidgeError, match="boot drive of an rp2350"):
        firmware.install(None, drive.progress)
    drive.mount(name="second")
    with pytest.raises(MidgeError, match=r"several boot drives.*RPI RP2.*second"):
        firmware.install(None, drive.progress)
    assert not list(tmp_path.glob("*/*.uf2"))


def test_a_running_board_is_sent_to_its_bootloader_if_its_chip_is_right(tmp_path, drive, monkeypatch):
    drive.mount(name="another board")
    with UnixBoard(tmp_path).powered(identity=PICO) as cable:
        with pytest.raises(MidgeError, match="use --board pico"):
            uf2_firmware(tmp_path, PICO2_FILE, "rp2350").install(cable.port, drive.progress)
        assert b"bootloader" not in cable.sent
        firmware = uf2_firmware(tmp_path, uf2(RP2040))
        with pytest.raises(MidgeError, match="no boot drive appeared"):
            firmware.install(cable.port, drive.progress)

        def on_request(data):
            if b"machine.bootloader()" in data:
                drive.mount()
            return data

        cable.tamper = on_request
        assert firmware.install(cable.port, drive.progress) == cable.port
    assert drive.files() == [uf2(RP2040)]
    assert not list(tmp_path.glob("another board/*.uf2"))


def test_a_board_with_other_firmware_must_be_put_in_its_bootloader_by_hand(tmp_path, drive, monkeypatch):
    monkeypatch.setattr(connection, "_GREETING_SECONDS", 0.1)
    firmware = uf2_firmware(tmp_path, uf2(RP2040))
    with pytest.raises(MidgeError, match=r"no MicroPython answers.*BOOTSEL"):
        firmware.install(drive.port, drive.progress)
    monkeypatch.setattr(connection, "_GREETING_SECONDS", 15)
    relative = UnixBoard(tmp_path).powered(identity=PICO | {"name": "circuitpython", "platform": "RP2040"})
    with relative as cable, pytest.raises(MidgeError, match=r"no MicroPython answers.*BOOTSEL"):
        firmware.install(cable.port, drive.progress)


def test_one_command_takes_a_new_pico_from_its_boot_drive_to_a_program(tmp_path, drive, monkeypatch):
    (tmp_path / "pico.uf2").write_bytes(uf2(RP2040, blocks=2))
    (tmp_path / "answer.py").write_text("print(42)")
    drive.mount()
    monkeypatch.setattr(os, "fsync", lambda _: drive.files() and drive.progress(1))
    monkeypatch.chdir(tmp_path)
    board = UnixBoard(tmp_path, kilobytes=1408)
    with board.powered(identity=PICO) as cable:
        drive.port = cable.port
        result = CliRunner().invoke(main, "flash answer.py --board pico --firmware pico.uf2", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert drive.files() == [uf2(RP2040, blocks=2)]
    assert board.run("import answer") == "42\n"


def test_a_drive_that_stays_or_a_port_that_never_comes_is_reported(tmp_path, drive):
    drive.mount()
    firmware = uf2_firmware(tmp_path, uf2(RP2040))
    with pytest.raises(MidgeError, match="did not take the firmware"):
        firmware.install(None, lambda _: None)
    with pytest.raises(MidgeError, match="serial port did not appear"):
        firmware.install(None, lambda _: (drive.folder / "INFO_UF2.TXT").unlink(missing_ok=True))


@pytest.mark.usefixtures("any_port_answers")
def test_a_drive_may_vanish_under_the_last_write_but_under_no_other(tmp_path, drive, monkeypatch):
    def sync(descriptor):
        if os.fstat(descriptor).st_size >= vanishes_at:
            drive.progress(vanishes_at / len(content))
            raise OSError(errno.EIO, "Input/output error")

    content = uf2(RP2040)
    firmware = uf2_firmware(tmp_path, content)
    drive.mount()
    monkeypatch.setattr(os, "fsync", sync)
    vanishes_at = len(content) // 2
    with pytest.raises(MidgeError, match=r"cannot write the firmware \(Input/output error\)"):
        firmware.install(None, drive.progress)
    vanishes_at = len(content)
    assert firmware.install(None, drive.progress) == drive.port


@pytest.mark.parametrize("moment", ["_reset_input_buffer", "write"])
def test_a_port_that_gives_way_to_the_firmwares_own_is_passed_over(tmp_path, plugged_in, monkeypatch, moment):
    """As on an ESP32-S3, whose USB-Serial-JTAG device lasts until MicroPython starts its own."""
    termios = pytest.importorskip("termios")
    master, terminal = open_terminal()
    link = tmp_path / "early"  # a closed terminal's own name passes to the next one opened, by any process
    link.symlink_to(terminal)
    early = str(link)
    real = getattr(serial.Serial, moment)

    def vanish(port, *arguments):
        if port.port != early:
            return real(port, *arguments)
        if plugged_in[0].device == early:
            plugged_in[0] = usb(cable.port, 0x303A, 0x4001)
            link.unlink()
            os.close(master)
        raise (OSError if moment == "write" else termios.error)(errno.EIO, "Input/output error")

    plugged_in.append(usb(early, 0x303A, 0x1001))
    monkeypatch.setattr(serial.Serial, moment, vanish)
    monkeypatch.setattr(ports, "_RESTART_SECONDS", 30)
    with UnixBoard(tmp_path).powered() as cable:
        assert ports.wait_for_port(early, set()) == cable.port


def test_a_board_that_stays_in_its_bootloader_is_not_told_to_install_the_firmware_again(drive, monkeypatch):
    monkeypatch.setattr(connection, "_GREETING_SECONDS", 0.1)
    with pytest.raises(MidgeError, match=r"was written, but MicroPython does not answer.*\n.*without --firmware"):
        ports.wait_for_port(drive.port, set())


def esp_image(chip_id, size):
    """By Espressif's description of the format: two headers, a segment, a checksum and a hash."""
    data = random.Random(size).randbytes(size)
    image = struct.pack("<BBBBI4xH9xBII", 0xE9, 1, 2, 0x20, 0x4038_0000, chip_id, 1, 0x3FC8_0000, size) + data
    image += bytes(15 - len(image) % 16) + bytes([functools.reduce(operator.xor, data, 0xEF)])
    return image + hashlib.sha256(image).digest()


def esp_file(chip_id=5, offset=0):
    partitions = [(1, 2, 0x9000, 0x6000, b"nvs"), (0, 0, 0x1_0000, 0x1F_0000, b"factory")]
    table = b"".join(struct.pack("<2sBBII16s4x", b"\xaa\x50", *partition) for partition in partitions)
    start = esp_image(chip_id, 1000).ljust(0x8000 - offset, b"\xff") + table
    return start.ljust(0x1_0000 - offset, b"\xff") + esp_image(chip_id, 50_000)


def esp_firmware(folder, content, chip="esp32c3"):
    (folder / "given.bin").write_bytes(content)
    return EspFirmware(folder / "given.bin", CHIPS[chip])


@pytest.mark.parametrize(("chip", "chip_id", "offset"), [("esp32", 0, 0x1000), ("esp32s3", 9, 0), ("esp32c3", 5, 0)])
def test_a_bin_is_accepted_only_for_its_own_chip(tmp_path, chip, chip_id, offset):
    esp_firmware(tmp_path, esp_file(chip_id, offset), chip)
    for other in {"esp32", "esp32s3", "esp32c3"} - {chip}:
        with pytest.raises(MidgeError, match=f"firmware for the {chip}, not the {other};"):
            esp_firmware(tmp_path, esp_file(chip_id, offset), other)


BAD_BINS = {
    "not an ESP32 firmware": [b"", b"<html>", uf2(RP2040)],
    "no partition table": [esp_image(5, 80_000), esp_file()[:0x7000]],
    "truncated or damaged": [esp_file()[:size] for size in (0x9000, 0x1_0005, 0x1_001C, -20_000, -33, -1)],
    "checksum is wrong": [esp_file()[:-999] + b"?" + esp_file()[-998:]],
}


@pytest.mark.parametrize("words", BAD_BINS)
def test_a_bin_that_could_not_boot_is_refused(tmp_path, words):
    for content in BAD_BINS[words]:
        with pytest.raises(MidgeError, match=rf"given\.bin: .*{words}.*ESP32_GENERIC_C3"):
            esp_firmware(tmp_path, content)


@pytest.mark.usefixtures("any_port_answers")
def test_esptool_writes_the_firmware_alone_and_slows_down_if_it_must(tmp_path):
    content, fractions = esp_file(), []
    with EspLoader(highest_baud=115_200) as loader:
        assert esp_firmware(tmp_path, content).install(loader.port, fractions.append) == loader.port
    assert loader.flash == content + (b"mine" * (1 << 20))[len(content) :]
    assert fractions[-1] == 1


def test_esptools_refusal_is_passed_on(tmp_path):
    with EspLoader(chip_id=9) as loader, pytest.raises(MidgeError, match=r"This chip is ESP32-S3, not ESP32-C3"):
        esp_firmware(tmp_path, esp_file()).install(loader.port, print)
    assert loader.flash == b"mine" * (1 << 20)
