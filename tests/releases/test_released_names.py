"""Every public name of each release still exists, and can be called as it could then."""

import json

import public_names
import pytest
from conftest import ROOT

RELEASES = sorted((ROOT / "tests" / "fixtures").glob("released-*"))


@pytest.fixture(scope="module")
def today():
    return public_names.interface()


def breaks(then, now, at=""):
    for name, released in then.items():
        if name not in now:
            yield f"{at}{name} is gone"
        elif isinstance(released, dict):
            yield from breaks(released, now[name], f"{at}{name} > ")
        elif now[name] != released and (name, released) != ("required", True):
            yield f"{at}{name} was {released}, and is {now[name]}"
    for name, facts in now.get("parameters", {}).items():
        if facts["required"] and name not in then.get("parameters", {name}):
            yield f"{at}{name} is new, and required"


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
@pytest.mark.parametrize("part", ["names", "returned", "commands", "keys"])
def test_nothing_released_is_gone_or_changed(today, release, part):
    released = json.loads((release / "names.json").read_text("utf-8"))
    assert list(breaks(released[part], today[part])) == []


@pytest.mark.parametrize(
    ("changed", "found"),
    [
        (lambda points, k=5, more=1: None, []),
        (lambda points=None, k=5: None, []),
        (lambda points: None, ["parameters > k is gone"]),
        (lambda points, *, k=5: None, ["parameters > k > position is gone"]),
        (lambda points, k=6: None, ["parameters > k > default was 5, and is 6"]),
        (lambda points, k=5, *, more: None, ["more is new, and required"]),
    ],
)
def test_a_break_is_told_from_an_addition(changed, found):
    released = public_names.describe(lambda points, k=5: None)
    assert list(breaks(released, public_names.describe(changed))) == found
