"""Each node's load over time, against cases worked by hand and against the trace."""

import numpy as np
import pandas as pd
import pytest
from recording import run

from engine.test_city import QUIET
from engine.test_journeys import MS, PLAIN, deciding, traced
from engine.test_routing import busy_city
from mecsim import Action

TIMED = deciding(action=Action.OFFLOAD, airtime=MS / 2)
COLUMNS = ["uploads_per_slot", "offered_cores", "busy_cores", "queue_length"]


def test_an_overload_lengthens_the_queue_by_a_job_a_slot():
    settings = {"slots": 4, "devices.count": 2, "edge.late_jobs": "finish", **TIMED}
    series = run(settings, PLAIN).node_series
    assert series["time_s"].tolist() == pytest.approx(MS * np.array([0.5, 1.5, 2.5, 3.5]))
    expected = [[2, 2, 0.5, 0.5], [2, 2, 1, 1.5], [2, 2, 1, 2.5], [2, 2, 1, 3.5]]
    np.testing.assert_allclose(series[COLUMNS], expected)


@pytest.mark.parametrize(("late_jobs", "longest"), [("discard", 9.5), ("finish", np.inf)])
@pytest.mark.parametrize("window", [1, None])
def test_in_an_outage_jobs_wait_until_they_expire_or_else_to_the_end(late_jobs, longest, window):
    outage = {"events": [{"at": "5 ms", "set": {"edge.cores": 0}}], "edge.late_jobs": late_jobs}
    series = run({"slots": 30, "window": window, **outage, **TIMED}, PLAIN).node_series
    arrivals, starts = np.arange(5, 30)[:, None] + 0.5, np.arange(30)
    waits = np.minimum(arrivals + longest, starts + 1) - np.maximum(arrivals, starts)
    np.testing.assert_allclose(series["queue_length"], waits.clip(0).sum(axis=0), atol=1e-9)
    np.testing.assert_allclose(series["utilisation"], [0.5, 1, 1, 1, 1] + [np.nan] * 25)
    np.testing.assert_allclose(series[["uploads_per_slot", "offered_cores"]], 1)


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_sum_of_the_traced_jobs_whatever_the_window(seed):
    """With no phases and no backhaul, a job reaches its node as its upload ends."""
    settings = busy_city(seed) | {"slots": 203, "warmup": 0, "backhaul": {}, "cloud": None}
    settings["devices"] = {"count": 30, "phase": "aligned"}
    settings["events"][1]["set"] = {"nodes.2.cores": 3}
    settings |= {"policies": ["fastest"], "routing": ("attached", "random", "least_work")[seed % 3]}
    results = traced(settings, QUIET)
    series = pd.DataFrame(results.tables["node_series"])
    jobs = results.trace.dropna(subset="run_by")
    edges = MS * np.array([*range(0, 203, 3), 203])

    def mean_count(starts, lengths):
        starts, stops = (np.asarray(ends)[:, None] for ends in (starts, starts + lengths))
        return np.diff(edges.clip(starts, stops).sum(axis=0)) / np.diff(edges)

    assert jobs["node_wait_s"].max() > 0
    for node, rows in series.groupby("node"):
        own = jobs[jobs["run_by"] == node]
        arrival, wait = own["upload_end_s"], own["node_wait_s"]
        busy = mean_count(arrival + wait, own["node_compute_s"])
        np.testing.assert_allclose(rows["queue_length"], mean_count(arrival, wait), atol=1e-7)
        np.testing.assert_allclose(rows["busy_cores"], busy, atol=1e-7)
        heard = jobs.loc[jobs["heard_by"] == node, "upload_end_s"] - 1e-12
        uploads = np.histogram(heard, edges)[0] / np.diff(edges) * MS
        np.testing.assert_allclose(rows["uploads_per_slot"], uploads)
    stepped = run(settings | {"window": 2}, QUIET).node_series[list(series)]
    pd.testing.assert_frame_equal(series, stepped, rtol=1e-9, atol=1e-12, check_dtype=False)


def test_one_nodes_series_agrees_with_the_runs_totals_and_counts_fakes():
    results = run({"edge.cores": 2, "warmup": "100 ms", "policies": ["pcosa"], "metrics": []})
    series, row = results.node_series, results.runs.iloc[0]
    assert row["fake_rate"] > 0
    assert series["utilisation"].mean() == pytest.approx(row["utilisation"])
    for column in ("time_s", "uploads_per_slot"):
        np.testing.assert_allclose(series[column], results.series[column])


def test_a_large_city_has_fewer_bins_and_an_instant_node_has_no_table():
    city = {"area": {"width": 900, "height": 900}, "nodes": {"random": 400}}
    series = run({"slots": 100, "devices.count": 3, **city}, QUIET).node_series
    assert (len(series), series["time_s"].nunique()) == (10_000, 25)
    assert run({"slots": 5}, QUIET).node_series.empty
