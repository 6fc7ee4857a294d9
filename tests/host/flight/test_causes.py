"""A flight's cause says what happened to it. The failures are such as no firmware could prevent."""

import pytest

from midge.numerics.spatial import Quaternion, Vector3
from midge_host import Fault, Receiver
from midge_host.flight.causes import judge
from midge_host.flight.debrief import debrief, fly_and_debrief
from midge_host.flight.sortie import Sortie
from midge_host.formats.maps.room import parse_room

ROOM = """\
####################
#                  #
#                  #
#   |          @   #
#                  #
#                  #
#                  #
#                  &
#        S         &
#                  &
#                  #
#                  #
#                  #
#                  #
####################
"""


def dead(start, *sensors):
    return tuple(Fault(sensor, "dead", start) for sensor in sensors)


def verdict(sortie, meanwhile=lambda flight: None):
    with sortie.flight() as flight:
        assert sortie.arm(flight)
        meanwhile(flight)
        summary = debrief(flight, sortie.finish(flight), sortie.settings(), None).summary
    return summary["failed"], summary["cause"]


def climb(flight):
    assert flight.advance(10.0, lambda now: now.truth.position[2] > 2.0)


def test_a_craft_with_no_motors_never_takes_off():
    failed, cause = verdict(Sortie(seconds=8, faults=dead(0, "rotor1", "rotor2", "rotor3", "rotor4")))
    assert failed and cause.startswith("never took off")


def test_a_craft_that_is_knocked_over_on_the_ground_tipped_over_at_take_off():
    def knock(flight):
        body = flight.world.body
        body.attitude, body.position = Quaternion.from_euler(1.2, 0.0, 0.0), body.position + Vector3(0.0, 0.0, 0.15)

    assert verdict(Sortie(seconds=8), knock) == (True, "tipped over at take-off")


@pytest.mark.parametrize(("roll_rate", "cause"), [(0.0, "hit the ground at speed"), (40.0, "turned over in the air")])
def test_a_craft_that_is_thrown_down_says_how_it_fell(roll_rate, cause):
    def throw(flight):
        climb(flight)
        body = flight.world.body
        body.velocity, body.angular_velocity = Vector3(0.0, 0.0, -15.0), Vector3(roll_rate, 0.0, 0.0)

    failed, found = verdict(Sortie(), throw)
    assert failed and found.startswith(cause)


def test_the_failsafe_that_stopped_the_motors_is_named():
    def kill(flight):
        climb(flight)
        flight.attached(Receiver).set(kill=True)

    assert verdict(Sortie(), kill) == (True, "motors stopped in the air: kill switch")


def test_a_flight_that_is_cut_short_has_failed():
    assert verdict(Sortie(seconds=12)) == (True, "still flying when the time was up")


def test_a_craft_that_never_arms_gives_its_first_reason():
    summary = fly_and_debrief(Sortie(seconds=4, faults=dead(0, "gyroscope")), "native").summary
    assert (summary["failed"], summary["cause"]) == (True, "never armed: gyroscope is dead")


def test_a_safe_landing_after_a_failsafe_has_a_cause_but_has_not_failed():
    assert verdict(Sortie(faults=dead(9, "radio"))) == (False, "landed after a failsafe: no radio")


def test_a_flight_that_landed_is_judged_by_its_outcome_and_its_score():
    def judged(outcome, contacts=0, walls_mapped=1.0):
        score = {"contacts": contacts, "walls_mapped": walls_mapped}
        return judge(flight, {"outcome": outcome, "landed": True, "crashed": False, "score": score})

    sortie = Sortie(mode="hold", seconds=12)
    with sortie.flight() as flight:
        sortie.fly(flight)
        assert judged("flew the square") == judged("explored", walls_mapped=0.9) == (False, None)
        assert judged("explored", walls_mapped=0.89) == (True, 'said "explored" with under 90% of the walls mapped')
        assert judged("found no way home", walls_mapped=0.5) == (False, "found no way home")
        assert judged("explored", contacts=1) == judged("called home", contacts=2) == (True, "touched a wall")


@pytest.mark.parametrize(
    ("x", "y", "thing"),
    [(0.47, 1.5, "a wall"), (4.53, 1.6, "a window"), (1.37, 2.9, "a pole"), (3.45, 2.9, "a person")],
)
def test_a_contact_is_counted_and_named(x, y, thing):
    sortie = Sortie(room=parse_room(ROOM))
    with sortie.flight() as flight:
        assert sortie.arm(flight)
        assert flight.advance(10.0, lambda now: now.truth.position[2] > 0.5)
        flight.world.body.position = Vector3(x, y, 0.5)
        flight.advance(0.1)
        summary = debrief(flight, "still flying when the time was up", sortie.settings(), sortie.room).summary
    assert (summary["failed"], summary["cause"], summary["score"]["contacts"]) == (True, f"touched {thing}", 1)
