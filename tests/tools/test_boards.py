"""Board names and board files."""

import pytest

from midge_tools._boards import load_board
from midge_tools._errors import MidgeError


@pytest.mark.parametrize(("name", "chip", "word_size"), [("pico", "rp2040", 4), ("unix", "x64", 8)])
def test_a_board_is_found_by_name_from_any_folder(name, chip, word_size, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    board = load_board(name)
    assert (board.name, board.chip.name, board.chip.word_size) == (name, chip, word_size)


@pytest.mark.parametrize("given_as", [str, lambda path: path])
def test_a_users_file_is_read_as_a_windows_editor_saves_it(tmp_path, given_as):
    path = tmp_path / "my quad.toml"
    path.write_bytes(b'\xef\xbb\xbfversion = 1\r\nchip = "rp2040"\r\n')
    board = load_board(given_as(path))
    assert (board.name, board.chip.name) == ("my quad", "rp2040")


def test_an_unknown_name_lists_the_boards():
    with pytest.raises(MidgeError, match="unknown board 'pcio': choose esp32, esp32c3, esp32s3, pico, pico2, unix"):
        load_board("pcio")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"version = 1\nchip = rp2040", "not valid TOML.*line 2"),
        (b'chip = "x64"', "'version' is missing"),
        (b'version = 2\nchip = "x64"', "version is 2"),
        (b'version = true\nchip = "x64"', "version is True"),
        (b"version = 1", "'chip' is missing; choose rp2040, rp2350, esp32"),
        (b'version = 1\nchip = "z80"', "unknown chip 'z80'"),
        (b"version = 1\nchip = []", "unknown chip"),
        (b'version = 1\nchpi = "x64"', "unknown key 'chpi'"),
        ("version = 1".encode("utf-16"), "not UTF-8"),
        pytest.param(b"#" * 2_000_000, "too large", id="huge"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "mine.toml"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(MidgeError, match=rf"mine\.toml: .*{cause}"):
        load_board(path)
