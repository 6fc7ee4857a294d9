"""Fixtures for the tools that tests share."""

import os

import pytest

from midge_tools._emulator.board import find_firmware


@pytest.fixture(scope="session")
def pico_firmware():
    """The path of stock MicroPython for the Pico, which the project does not carry."""
    if not os.environ.get("MIDGE_PICO_FIRMWARE"):
        pytest.skip("MIDGE_PICO_FIRMWARE does not name a Pico firmware file")
    return find_firmware(None)
