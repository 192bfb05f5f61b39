"""A scenario or a plug-in of release d0c03d7 keeps its numbers, unless they were corrected."""

import pytest
import whole_pins
from whole_pins import changes, changes_in_either_rounding, figures_today, pinned

PINS = pinned()


@pytest.mark.parametrize("scenario", PINS)
def test_every_policy_repeats_the_release(scenario):
    today = figures_today(scenario)
    moved = [
        f"{policy}: {name} was {released.get(name)}, and is {value}"
        for policy, released in PINS[scenario].items()
        for name, value in changes_in_either_rounding(
            f"{scenario}, {policy}", released, today[policy]
        ).items()
    ]
    assert not moved, "\n".join([f"{len(moved)} figures moved:", *moved[:40]])


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ({"a": 1.0, "b": "hash", "c": None, "added": 2.0}, {}),
        ({"a": 1.00000001, "b": "hash", "c": None}, {"a": 1.00000001}),
        ({"a": None, "b": "other", "c": 0.0}, {"a": None, "b": "other", "c": 0.0}),
        ({"a": 1.0, "b": "hash"}, {"c": "gone"}),
        ({"refused": "no"}, {"refused": "no"}),
    ],
)
def test_a_change_is_told_from_an_addition(now, found):
    assert changes({"a": 1.0, "b": "hash", "c": None}, now) == found


def test_a_run_cannot_mix_two_roundings_or_borrow_another_runs(monkeypatch):
    then, other = {"a": 1.0, "b": 1.0, "c": 1.0}, {"a": 2.0, "b": 2.0}
    monkeypatch.setattr(whole_pins, "OTHER_ROUNDING", {"tied": other})
    assert not changes_in_either_rounding("tied", then, then)
    assert not changes_in_either_rounding("tied", then, then | other)
    assert changes_in_either_rounding("tied", then, then | {"a": 2.0})
    assert changes_in_either_rounding("tied", then, then | other | {"c": 2.0})
    assert changes_in_either_rounding("plain", then, then | other)


def test_a_correction_pins_only_the_figures_that_it_names(tmp_path, monkeypatch):
    released = PINS["rician"]["greedy"]
    moved = {"greedy": released | {"tasks": 1.0, "late_rate": 2.0}}
    monkeypatch.setattr(whole_pins, "figures_today", lambda scenario, policies: moved)
    monkeypatch.setattr(whole_pins, "pinned", lambda: PINS)
    monkeypatch.setattr(whole_pins, "CORRECTIONS", tmp_path)
    whole_pins.correct("count", "It miscounted.", "rici*", "greedy", "task*")
    still_moved = changes(pinned()["rician"]["greedy"], moved["greedy"])
    assert "late_rate" in still_moved
    assert "tasks" not in still_moved
