"""A campaign's summary, from made-up flights whose cause is known."""

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

from midge_host.flight.campaign_printing import describe_campaign
from midge_host.flight.campaign_summary import summarise
from midge_host.flight.sortie import Sortie
from midge_host.flight.suspects import rank_test, suspects
from midge_host.simulator.conditions_file import Conditions, Range

KEYS = {"mass": (0.8, 1.2), "turn_deg": (-60, 60), "wind": (0, 6), "wind_heading_deg": (0, 360)}
KEYS |= {f"other{number}": (1, 2) for number in range(17)}


def drawn(count, seed=0):
    random = np.random.default_rng(seed)
    return {key: random.uniform(*span, count) for key, span in KEYS.items()}


def summary_of(values, failures, unfinished=None, **flags):
    """Each argument after the values gives a cause's flights; of two, the first holds."""
    flights = []
    for i in range(len(values["mass"])):
        cause = next((cause for cause, chosen in (failures | (unfinished or {})).items() if chosen[i]), None)
        failed = cause in failures
        flights.append(
            {"settings": {"seed": i + 1}, "outcome": "-", "landed": not failed, "crashed": failed, "failed": failed}
            | {"cause": cause, "drawn": {key: float(column[i]) for key, column in values.items()}}
        )
    return summarise(flights, Sortie(conditions=Conditions(ranges={key: Range(*KEYS[key]) for key in KEYS}), **flags))


@pytest.mark.parametrize(("count", "some"), [(2, 1), (9, 4), (100, 3), (100, 20), (100, 85), (400, 12), (200, 60)])
@pytest.mark.parametrize("shift", [0.0, -0.3, 0.9])
def test_the_rank_test_is_scipys(count, some, shift):
    chosen = np.arange(count) < some
    values = np.random.default_rng(count).uniform(size=count) + shift * chosen
    theirs = mannwhitneyu(values[chosen], values[~chosen], method="asymptotic" if some == 60 else "exact")
    chance, is_high = rank_test(values, chosen)
    assert chance == pytest.approx(theirs.pvalue, rel=1e-6, abs=0)
    assert is_high == (theirs.statistic > some * (count - some) / 2)


@pytest.mark.parametrize(
    ("key", "side", "ranges"),
    [
        ("mass", "high", [(1.16, 1.2)]),
        ("mass", "low", [(0.8, 0.84)]),
        ("mass", "middle", [(0.98, 1.02)]),
        ("turn_deg", "both ends", [(-60, -54), (54, 60)]),
        ("wind_heading_deg", "arc", [(340, 20)]),
        ("wind_heading_deg", "arc", [(95, 135)]),
    ],
)
def test_a_planted_cause_is_named_with_its_range_and_nothing_else_is(key, side, ranges):
    values = drawn(300)
    chosen = np.any([(values[key] - start) % 360 <= (end - start) % 360 for start, end in ranges], axis=0)
    (found,) = suspects(values, chosen, ~chosen)
    assert (found["key"], found["side"]) == (key, side)
    assert np.array(found["ranges"]) == pytest.approx(np.array(ranges), abs=0.02 * np.ptp(KEYS[key]))


def test_two_values_that_fail_only_together_are_both_named():
    values = drawn(300)
    chosen = (values["mass"] > 1.1) & (values["wind"] > 4.0)
    assert {found["key"] for found in suspects(values, chosen, ~chosen)} == {"mass", "wind"}


def test_five_failures_in_a_thousand_are_enough():
    values = drawn(1000)
    chosen = (values["wind"] > 5.7) & ((values["wind"] > 5.7).cumsum() <= 5)
    assert [found["key"] for found in suspects(values, chosen, ~chosen)] == ["wind"]


def test_noise_names_something_in_about_one_campaign_of_a_hundred():
    named = 0
    for seed in range(400):
        chosen = np.arange(100) < (4, 10, 30, 90)[seed % 4]
        named += bool(suspects(drawn(100, seed), chosen, ~chosen))
    assert named <= 10  # 1% would give more once in 400 times; with no correction it would be 150


def test_a_later_cause_is_not_lent_the_key_of_an_earlier_one():
    values = drawn(400)
    summary = summary_of(values, {"heavy": values["mass"] > 0.95, "chance": np.arange(400) % 4 == 0})
    assert [(one["cause"], [found["key"] for found in one["values"]]) for one in summary["failures"]] == [
        ("heavy", ["mass"]),
        ("chance", []),
    ]
    assert "No drawn value stands out." in describe_campaign(summary)


def test_one_weakness_behind_several_rare_causes_is_found_in_them_all_together():
    values = drawn(100)
    order = values["mass"].argsort().argsort()
    summary = summary_of(values, {f"cause {rank}": order == rank for rank in range(94, 100)})
    assert [one["values"] for one in summary["failures"]] == [[]] * 6
    assert [found["key"] for found in summary["values_of_all_failures"]] == ["mass"]
    assert "All the failures together\n      mass is high" in describe_campaign(summary)


def test_a_lone_failure_gets_its_most_extreme_draws_as_a_hint():
    values = drawn(50)
    for key, (low, high) in KEYS.items():
        values[key][6] = (low + high) / 2
    values["mass"][6], values["wind"][6], values["wind_heading_deg"][6] = 1.2, 0.0, 360.0
    summary = summary_of(values, {"fell": np.arange(50) == 6}, {"landed early": np.arange(50) > 47})
    (group,) = summary["failures"]
    assert (summary["failed"], group["seeds"], group["values"]) == (1, [7], [])
    assert group["hints"][0] == {"seed": 7, "key": "mass", "value": 1.2, "side": "high", "rank": 1}
    assert not any(hint["key"].startswith("wind") for hint in group["hints"])  # still air, and a heading has no end
    assert [(one["cause"], one["seeds"]) for one in summary["unfinished"]] == [("landed early", [49, 50])]
    text = describe_campaign(summary)
    assert "only a hint:\n        seed 7: mass 1.2 (high)" in text
    assert "2 landed safely without finishing:\n  2 landed early (seeds: 49, 50)" in text


def test_nothing_is_named_if_every_flight_fails_alike():
    summary = summary_of(drawn(3), {"fell": [True] * 3})
    assert summary["failures"] == [{"cause": "fell", "count": 3, "seeds": [1, 2, 3], "values": [], "hints": []}]


@pytest.mark.parametrize(("aid", "named"), [("gps", {"mass", "gps.delay"}), ("flow", {"mass"})])
def test_a_key_that_the_craft_cannot_feel_is_never_named(aid, named):
    values = drawn(100)
    values["gps.delay"] = values["lasers.reach"] = values["mass"]
    summary = summary_of(values, {"fell": values["mass"] > 1.1}, aid=aid)
    assert {found["key"] for found in summary["values_of_all_failures"]} == named
