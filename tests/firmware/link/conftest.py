import pytest

from firmware.link.station import Station


@pytest.fixture
def station():
    with Station() as station:
        yield station


@pytest.fixture
def hovering(station):
    """At 5 m, in Guided."""
    station.take_off(5.0)
    return station
