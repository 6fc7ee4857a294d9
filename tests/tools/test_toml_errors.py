"""Board files and vehicle files, as people mistype them."""

import pytest

from midge_host import Vehicle
from midge_tools.errors import MidgeError
from midge_tools.targets.boards import load_board


@pytest.mark.parametrize("load", [load_board, Vehicle.load], ids=["board", "vehicle"])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("layout = “quad_x”", "curly quote"),
        ('layout = "quad_x”', "curly quote"),
        ("mass = 1,2  # kg, “dry”", "decimal comma; write 1.2"),
        ("mass = 1,200", "write 1.200 or 1200"),
        ("inertia = [0,01, 0,01, 0,02]", "decimal comma; write 0.01"),
        ("hover_throttle = .45", ".45 needs a digit before its point; write 0.45"),
        ("position = [0.1, -.45, 0]", "write -0.45"),
        ("mass = 1.", "write 1.0"),
        ("mass = 1.2 kg", "leave out kg"),
        ("hover_throttle = 45%", "leave out %"),
        ("led = 02", "leading zero; write 2"),
        ("chip = rp2040", 'write "rp2040"'),
        ("mass: 1.2", "equals sign"),
        ("lag = −0.1", "minus sign"),
        ("mass =", "value is missing"),
        ("version = 1", "given twice"),
        (r'vehicle = "C:\Users\quad.toml"', "backslash"),
        ("[pins", "expected ']'"),
    ],
)
@pytest.mark.parametrize("ending", ["", "\r\n\r\n[more]\r\n"], ids=["last", "amid"])
def test_the_line_is_shown_and_the_slip_is_named(tmp_path, load, line, cause, ending):
    path = tmp_path / "mine.toml"
    path.write_bytes(f"# Mine\nversion = 1\n{line}{ending}".encode())
    with pytest.raises((MidgeError, ValueError)) as raised:
        load(path)
    first, shown, _ = str(raised.value).split("\n")
    assert first.startswith(f"{path}: not valid TOML, on line 3: ")
    assert (cause in first, shown.strip()) == (True, line)
