"""Each policy is known by one look, in every figure of every experiment."""

from types import SimpleNamespace

import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from recording import run

import mecsim
from mecsim.experiment.plugins.resolver import POLICY
from mecsim.inputs.schema.scenario import default_label
from mecsim.report.figures.curves import policy_looks
from mecsim.report.figures.looks import BUILT_IN


def look_of(line):
    return to_hex(line.get_color()), line.get_marker(), line.get_fillstyle()


def drawn(*entries):
    """The colour, marker and fill that each entry of `policies` gets."""
    entries = [entry if isinstance(entry, dict) else {"use": entry} for entry in entries]
    names = [entry.get("label") or default_label(entry["use"]) for entry in entries]
    results = SimpleNamespace(scenario={"policies": entries}, runs=pd.DataFrame({"policy": names}))
    return {n: look_of(Line2D([], [], **look)) for n, look in policy_looks(results).items()}


def test_no_two_built_in_policies_share_a_colour_or_a_marker():
    assert BUILT_IN.keys() >= POLICY.built_in.keys()
    colours, markers, _ = zip(*drawn(*BUILT_IN).values(), strict=True)
    assert len(set(colours)) == len(set(markers)) == len(BUILT_IN)


def test_a_built_in_policy_keeps_its_look_in_any_company_and_under_any_name():
    together = drawn("mine.py:Mine", *reversed(BUILT_IN))
    for name, path in POLICY.built_in.items():
        for entry in (name, name.upper(), path, {"use": name, "label": "another name"}):
            assert list(drawn(entry).values()) == [together[name]]


def test_a_users_policies_take_no_built_in_colour_whatever_they_are_called():
    own = [{"use": "mine.py:Greedy", "label": "greedy"}, "mine.py:Unison"]
    own += [f"mine.py:Own{number}" for number in range(20)]
    looks = drawn("pcosa", *own)
    pcosa = looks.pop("pcosa")
    assert not {look[0] for look in looks.values()} & {c for c, _, _ in drawn(*BUILT_IN).values()}
    assert len({pcosa[1:], *(look[1:] for look in looks.values())}) == 1 + len(own)  # in grey too


@pytest.mark.parametrize("policy", ["pcosa", "fastest", "bundle"])
def test_variants_keep_their_policys_marker_and_differ_in_shade_and_fill(policy):
    looks = drawn(*({"use": policy, "label": f"variant {n}"} for n in range(3)), policy)
    colours, markers, fills = map(set, zip(*looks.values(), strict=True))
    assert (len(colours), len(markers), len(fills)) == (4, 1, 4)
    assert looks[policy] == drawn(policy)[policy]


def test_curves_of_variants_and_of_swept_values_are_told_apart():
    swept = {"use": "pcosa", "sweep": {"tolerance": [0, 0.2]}}
    strict = {"use": "pcosa", "label": "strict", "strict": True}
    results = run({"policies": [swept, strict], "slots": 20, "metrics": []})
    ax = mecsim.plot.series(results, ax=Figure().subplots())
    assert len({look_of(line)[1:] for line in ax.lines}) == 3
    alone = mecsim.plot.series(results, ax=Figure().subplots(), where={"policy": "pcosa"})
    assert not {look_of(line)[0] for line in alone.lines} & {
        c.lower() for c, _ in BUILT_IN.values()
    }
