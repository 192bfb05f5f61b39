"""Groups of fewer than k are counted, and the tables say so."""

import numpy as np
import pandas as pd
import pytest
from recording import run

import mecsim
from mecsim.policies import Greedy
from mecsim.report.page import render

GROUPED = ["pcosa", "baseline", "cover", "unison", "metronome"]
SPARSE = {"slots": 4, "devices.count": 50, "nodes": {"grid": [4, 4]}, "privacy.k": 5, "metrics": []}
COLUMNS = ["smallest_group", "undersized_share"]
QUICK = ("--no-plots", "--jobs", 1)


def test_the_columns_follow_from_the_cells_for_every_policy_with_groups():
    results = run(SPARSE | {"policies": ["greedy", *GROUPED]})
    runs, cells = results.runs.set_index("policy"), results.devices["node"][:50].value_counts()
    assert cells.min() < 5 <= cells.max()
    assert runs.loc["greedy", COLUMNS].isna().all()
    expected = [cells.min(), cells[cells < 5].sum() / 50]
    np.testing.assert_allclose(runs.loc[GROUPED, COLUMNS], [expected] * len(GROUPED))


class OwnGroups(Greedy):
    def setup(self, context):
        self.groups = np.array([-7] * 2 + [40] * 3 + [9] * 6)


@pytest.mark.parametrize(("k", "share"), [(2, 0), (3, 2 / 11), (4, 5 / 11), (7, 1)])
def test_a_plug_in_s_groups_are_held_to_its_own_k(k, share):
    row = run({"slots": 2, "policies": [{"use": OwnGroups, "k": k}], "metrics": []}).runs.iloc[0]
    assert row[COLUMNS].tolist() == pytest.approx([2, share])


def test_a_metric_that_had_the_name_keeps_it():
    class Own(mecsim.Metric):
        def observe(self, outcomes):
            pass

        def result(self):
            return {"undersized_share": 0.5}

    results = run({"slots": 2, "policies": ["pcosa"], "metrics": [Own]})
    assert results.runs.loc[0, ["undersized_share", "mecsim.undersized_share"]].tolist() == [0.5, 0]
    assert "under k" not in repr(results)


@pytest.mark.parametrize("sweep", ["", "sweep: {seed: [1, 2]}"], ids=["run", "sweep"])
@pytest.mark.parametrize("nodes", ["", "nodes: {grid: [4, 4]}"], ids=["whole", "undersized"])
def test_every_table_shows_them_only_when_they_matter(cli, tmp_path, nodes, sweep):
    scenario = f"slots: 4\nreplications: 1\npolicies: [greedy, pcosa]\n{nodes}\n{sweep}"
    (tmp_path / "s.yaml").write_text(scenario)
    terminal = cli("sweep" if sweep else "run", "s.yaml", "--out", "out", *QUICK).out
    results = mecsim.read_results(tmp_path / "out")
    for shown in (terminal, cli("table", "out").out, repr(results), render(results, [], {})):
        assert ("smallest group" in shown) == ("under k" in shown) == bool(nodes)
    stored = pd.read_csv(tmp_path / "out" / "runs.csv").query("policy == 'pcosa'")
    assert ((stored["smallest_group"] < 5) == bool(nodes)).all()
