"""A scenario of a release keeps its numbers. The figures were written by that release itself."""

import json
from pathlib import Path

import pytest
from pinning import figures_of

PINS = json.loads((Path(__file__).parents[1] / "fixtures" / "pinned-784c435.json").read_text())


@pytest.mark.parametrize("pin", PINS, ids=range(len(PINS)))
def test_every_policy_and_observer_repeats_the_release(pin):
    for policy, released in pin["figures"].items():
        figures = figures_of(policy, pin["settings"])
        for name, value in released.items():
            expected = pytest.approx(value, rel=1e-9, abs=0) if isinstance(value, float) else value
            assert figures[name] == expected, f"{policy}: {name}"
