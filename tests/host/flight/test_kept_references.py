"""A reference that is kept during a flight acts on the present state, as `flight.autopilot` and `flight.world` do."""

import copy

import pytest

from compiled import needs_unix_port
from midge.autopilot.autopilot import Autopilot
from midge.numerics.spatial import Vector3
from midge.signals import POSITION
from midge_host import Flight, MidgeError, Vehicle, make_world

VEHICLE = Vehicle.load("default")


@pytest.fixture
def world():
    return make_world(VEHICLE, seed=1)


@pytest.fixture
def autopilot():
    return Autopilot(VEHICLE.airframe())


def fly_east(flight):
    flight.advance(30.0, until=lambda now: now.known & POSITION)
    assert flight.autopilot.go_to(Vector3(20.0, 0.0, 6.0)) and flight.autopilot.arm()
    flight.advance(20.0)


def test_a_command_starts_from_where_the_craft_is_now(world, autopilot):
    take_off = autopilot.take_off
    with Flight(world, autopilot) as flight:
        fly_east(flight)
        assert take_off(10.0)
        flight.advance(15.0)
        assert flight.now.truth.position == pytest.approx([20.0, 0.0, 10.0], abs=1.5)


def test_assigning_what_a_field_held_at_the_start_takes_effect(world, autopilot):
    battery, full = world.battery, world.battery.charge
    with Flight(world, autopilot) as flight:
        flight.advance(30.0, until=lambda now: now.known & POSITION)
        assert flight.autopilot.take_off(3.0) and flight.autopilot.arm()
        flight.advance(60.0)
        battery.charge = full
        flight.advance(0.1)
        assert flight.world.battery.charge == pytest.approx(full, abs=0.001)


@pytest.mark.parametrize("on", ["native", pytest.param("micropython", marks=needs_unix_port)])
def test_reading_and_copying_give_the_present_state(world, autopilot, on):
    with Flight(world, autopilot, on) as flight:
        assert flight.advance(30.0, until=lambda now: now.known & POSITION)
        assert autopilot.state.known & POSITION
        assert world.time == pytest.approx(flight.time)
        flight.advance(0.1)
        twin = copy.deepcopy(world)
        assert twin.time == pytest.approx(flight.time)
    assert type(twin) is type(world) and type(autopilot) is Autopilot


def test_a_value_that_is_changed_in_place_takes_effect(world, autopilot):
    wind = world.wind.steady = Vector3(0.0, 0.0, 0.0)
    with Flight(world, autopilot) as flight:
        fly_east(flight)
        wind.x = 6.0
        flight.advance(8.0)
        assert flight.world.body.attitude.rotate(Vector3(0.0, 0.0, 1.0)).x < -0.1  # it leans into the wind


def test_a_write_to_a_buffer_that_ticks_have_changed_raises(world, autopilot):
    pulses = autopilot.pulses
    with Flight(world, autopilot) as flight:
        fly_east(flight)
        pulses[0] += 1.0
        with pytest.raises(MidgeError, match=r"through flight\.autopilot"):
            flight.advance(0.1)
        assert list(pulses) == list(flight.now.pulses)


def test_an_assignment_to_the_class_of_a_kept_object_raises(world, autopilot):
    controller, cls = autopilot.controller, type(autopilot.controller)
    stock = cls.track_rates
    with Flight(world, autopilot) as flight:
        flight.advance(0.1)
        type(controller).track_rates = lambda *_: None
        try:
            with pytest.raises(AttributeError, match="track_rates is compiled in"):
                flight.advance(0.1)
        finally:
            cls.track_rates = stock


def test_the_objects_can_be_flown_again_after_an_exception(world, autopilot):
    with pytest.raises(ZeroDivisionError), Flight(world, autopilot) as flight:
        flight.advance(1.0, until=lambda _: 1 / 0)
    with Flight(world, autopilot) as again:
        again.advance(0.1)
    assert world.time == pytest.approx(again.time)


def test_an_interpreted_autopilot_may_be_spied_on_though_the_world_is_compiled(world, autopilot, monkeypatch):
    norm, seen = Vector3.norm, []
    monkeypatch.setattr(Vector3, "norm", lambda self: seen.append(self) or norm(self))
    with Flight(world, autopilot, on="cpython") as flight:
        seen.clear()
        flight.advance(0.1)
        assert seen
        monkeypatch.setattr(type(flight.world), "step", lambda *_: None)
        with pytest.raises(AttributeError, match=r"World\.step is compiled in.*set a field"):
            flight.advance(0.1)
