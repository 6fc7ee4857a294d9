import math
from dataclasses import replace
from functools import reduce
from operator import or_

import numpy as np
import pytest

from midge.autopilot.autopilot import Autopilot
from midge.housekeeping import SAVE
from midge.navigation.explorer import Explorer
from midge.navigation.grid import FREE, UNKNOWN, WALL, Grid
from midge.numerics.spatial import Vector3
from midge.schedule import SLOTS, Job, Scheduler, slots_of_ticks
from midge.signals import Sticks
from midge.stack import make_stack
from midge.subset import floats
from midge_host import Flight, Vehicle, make_world
from midge_host.flight.receiver import Receiver
from midge_host.flight.sortie import Sortie
from midge_host.simulator.conditions import Noise
from trials.flight_trials import GPS_ONLY, gps_hover, hovering, upset


def test_the_motors_answer_the_gyroscope_before_the_rest_of_the_tick():
    with Sortie().flight() as flight:
        assert flight.advance(10.0, lambda now: now.t > 4.0 and not now.refusals)
        flight.attached(Receiver).set(arm=True)
        assert flight.advance(1.0, lambda now: now.armed)
        flight.set_sticks(Sticks(0.0, 0.0, 0.0, 0.6))
        flight.run(1.0)
        stack = flight.stack
    on_left = [channel.lever.x > 0.0 for channel in stack.mixer.channels]
    for tick in range(20):  # each slot
        before, rolls_right = list(stack.pulses), tick % 2 == 0
        stack.readings.gyroscope = Vector3((20.0 + 0.01 * tick) * (1 if rolls_right else -1), 0.0, 0.0)
        stack.controller._rate.rate = stack.controller._rate._half_filtered = Vector3(0.0, 0.0, 0.0)
        stack.controller._rate._acceleration = Vector3(0.0, 0.0, 0.0)
        stack.control(1000, 0)
        sent = list(stack.pulses)
        assert [now < then for now, then in zip(sent, before, strict=True)] == [left == rolls_right for left in on_left]
        stack.finish()
        assert list(stack.pulses) == sent


@pytest.mark.parametrize("rate", [500, 1000, 2000])
def test_the_slower_jobs_keep_their_rates(rate):
    scheduler, slots = Scheduler(rate), slots_of_ticks(rate)
    second = [scheduler.advance() for _ in range(rate)]
    for job, hertz in (Job.ATTITUDE, 250), (Job.GUIDANCE, 50), (Job.FAILSAFES, 50):
        assert sum(due & job != 0 for due in second) == hertz
    assert [slot for tick in slots for slot in tick] == list(range(20))
    assert second == [reduce(or_, (SLOTS[slot] for slot in tick), 0) for tick in slots] * 50


@pytest.mark.parametrize("rate", [500, 1000, 2000])
def test_changed_parameters_are_saved_after_a_second_and_a_half(rate):
    stack = make_stack(Vehicle.load().airframe(), fitted=0, rate=rate)
    stack.parameters["MAX_SPEED"] = 3.0
    ticks = next(tick for tick in range(2 * rate) if stack.housekeeping.update() & SAVE)
    assert ticks / rate == 1.5


def test_at_2_khz_the_clock_the_physics_and_the_imus_noise_density_are_the_same():
    found = {}
    for rate in (1000, 2000):
        with hovering(3.0, stack_rate=rate, fitted=GPS_ONLY, noise=replace(Noise(), vibration=0.0)) as flight:
            assert flight.stack.clock.now == round(1000 * flight.time)
            assert flight.now.readings.dt == pytest.approx(1 / rate)
            record = flight.record
            noise = np.diff(record.readings.gyroscope - record.truth.angular_velocity, axis=0)[1:].std() / math.sqrt(2)
            assert math.degrees(noise) / math.sqrt(rate) == pytest.approx(0.01, rel=0.08)  # °/s/√Hz
            found[rate] = flight.now.truth.position[2], record.readings.battery[-50:].mean()
    assert found[2000] == pytest.approx(found[1000], rel=0.03)


def test_half_steps_move_the_world_as_whole_ones_do():
    worlds = [make_world(Vehicle.load(), seed=0, position=(0, 0, 5), gusts=3.0) for _ in range(2)]
    pulses, fresh = floats([1700.0, 1690.0, 1700.0, 1705.0]), [[], []]
    for _ in range(150):
        for world, flags, shares in zip(worlds, fresh, [(1.0,), (0.5, 0.5)], strict=True):
            for share in shares:
                world.advance(pulses, share)
                flags.append(world.readings.fresh)
    whole, halved = worlds
    assert fresh[1][1::2] == fresh[0] and not any(fresh[1][::2])
    assert (halved.time, halved.wind.velocity.x) == (whole.time, whole.wind.velocity.x)
    assert halved.rotors[0].pulse == pytest.approx(whole.rotors[0].pulse, abs=0.01)  # the sag is a step late
    assert 1.0 - halved.battery.charge == pytest.approx(1.0 - whole.battery.charge, rel=0.01)
    for name in ("velocity", "angular_velocity"):
        assert getattr(halved.body, name).components() == pytest.approx(getattr(whole.body, name).components(), 0.02)


def test_it_flies_as_well_at_2_khz():
    for trial in (gps_hover, lambda seed, rate: upset(seed, rate=rate)[0]):
        usual, fast = (np.mean([trial(seed, rate=rate) for seed in range(3)]) for rate in (1000, 2000))
        assert fast < 1.05 * usual


def test_a_bare_autopilot_is_flown_at_2_khz_too():
    vehicle = Vehicle.load()
    with Flight(make_world(vehicle, seed=0), Autopilot(vehicle.airframe(), rate=2000)) as flight:
        flight.advance(4.0)
        assert flight.autopilot.take_off(2.0) and flight.autopilot.arm()
        flight.advance(7.0)
        assert flight.now.truth.position[2] == pytest.approx(2.0, abs=0.3)


def test_a_stack_saves_its_explorers_map(tmp_path):
    grid, path = Grid(4.0, 2.0, 0.25), str(tmp_path / "map.midge")
    stack = make_stack(Vehicle.load().airframe(), fitted=0, explorer=Explorer(grid=grid))
    for column, row, kind in (3, 2, WALL), (5, 3, FREE), (9, 7, UNKNOWN):
        grid.set_kind(column, row, kind)
    stack.housekeeping.save_map(path)
    assert (tmp_path / "map.midge").read_text("ascii").splitlines()[:-1] == [
        *("midge map 1", "cells 16 8", "cell_size 0.250000", "origin -2.000000 -1.000000", "drawn 3 2 3 2"),
        *("??.", "#??"),
    ]
