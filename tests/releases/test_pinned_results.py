"""A scenario of a release keeps its numbers. The figures were written by that release itself."""

import json
from pathlib import Path

import pytest
from pinning import figures_of
from whole_pins import changes_in_either_rounding

PINS = json.loads((Path(__file__).parents[1] / "fixtures" / "pinned-784c435.json").read_text())


@pytest.mark.parametrize("number", range(len(PINS)))
def test_every_policy_and_observer_repeats_the_release(number):
    for policy, released in PINS[number]["figures"].items():
        figures = figures_of(policy, PINS[number]["settings"])
        assert not changes_in_either_rounding(f"{number}, {policy}", released, figures), policy
