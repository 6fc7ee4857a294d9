"""Files that were written for a board load on CPython."""

import sys
import time

import pytest

from compiled import TARGETS, micropython, needs_unix_port, open_runtime, write
from midge_host import Runtime
from midge_host.runtimes.stand_ins import framebuf
from midge_tools.errors import MidgeError

BOARD_ONLY = """
    import framebuf, gc, rp2, time
    import ustruct as struct
    from machine import ADC, I2S, Pin, Timer, mem32
    from utime import ticks_ms
    from midge.subset import tick

    try:
        import pyb
    except ImportError:
        pyb = None

    SCALE = const(2)
    led = Pin("LED", Pin.OUT)
    battery = ADC(Pin(26))
    battery.atten(ADC.ATTN_11DB)
    began = time.ticks_us(), ticks_ms(), gc.mem_free(), struct.calcsize("<h")

    @rp2.asm_pio(set_init=rp2.PIO.OUT_LOW)
    def blink():
        set(pins, 1)[31]

    @micropython.viper
    def bump(data: ptr8) -> uint:
        bytes_ = ptr8(data)
        bytes_[0] += 1
        return uint(bytes_[0])

    def show():
        import ssd1306
        return ssd1306.SSD1306_I2C(128, 64).text("hello", 0, 0)

    @tick
    def twice(x: int) -> int:
        return SCALE * x
"""


def test_a_module_for_a_board_loads_and_leaves_no_trace(tmp_path):
    with Runtime("cpython", write(tmp_path, for_a_board=BOARD_ONLY)) as runtime:
        module = runtime.module("for_a_board")
        assert runtime.call(module.twice, 21) == 42
        assert module.pyb is None
        assert module.bump(bytearray([255])) == 0
        assert "ssd1306" in repr(module.show())
        module.led.toggle()
        assert module.led() == 1
        module.mem32[0x100] = 0xFFFFFFFF
        assert module.mem32[0x100] == -1
    assert "machine" not in sys.modules
    assert not hasattr(time, "ticks_us")


def test_a_mock_in_sys_modules_comes_before_the_stand_in(tmp_path, monkeypatch):
    mock = type(sys)("machine")
    monkeypatch.setitem(sys.modules, "machine", mock)
    with Runtime("cpython", write(tmp_path, mocked="import machine")) as runtime:
        assert runtime.module("mocked").machine is mock


DRAWING = """
for format in range(7):
    buffer = bytearray(400)
    frame = framebuf.FrameBuffer(buffer, 11, 10, format)
    frame.rect(1, 2, 8, 7, 0x1235)
    frame.hline(-2, 0, 7, 2)
    print(bytes(buffer).hex(), frame.pixel(1, 2), frame.pixel(11, 0))
"""


@needs_unix_port
def test_the_frame_buffer_has_micropythons_layouts(tmp_path, capsys):
    exec(DRAWING, {"framebuf": framebuf})
    assert capsys.readouterr().out == micropython(tmp_path, "import framebuf" + DRAWING)


def test_a_fault_at_import_is_still_reported_with_its_line(tmp_path):
    runtime = Runtime("cpython", write(tmp_path, faulty="import machine\n1 / 0"))
    with runtime, pytest.raises(MidgeError, match=r"faulty.py:2: importing it raised ZeroDivisionError"):
        runtime.module("faulty")


@pytest.mark.parametrize("name", TARGETS)
def test_its_ticks_run_on_every_runtime(tmp_path, name):
    source = BOARD_ONLY.replace("battery.atten(ADC.ATTN_11DB)", "").replace("I2S, ", "")
    with open_runtime(name, write(tmp_path, on_every_runtime=source)) as runtime:
        assert runtime.call(runtime.module("on_every_runtime").twice, 21) == 42
