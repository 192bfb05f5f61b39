"""Every column under a warm-up, worked out from the same run with none."""

import numpy as np
import pandas as pd
import pytest
from recording import record

from mecsim import Outcome
from mecsim.engine.accounting.columns import COLUMNS

SLOTS, WARM, DEVICES = 100, 40, 11
EVERYTHING = {
    "slots": SLOTS,
    "devices.phase": "aligned",
    "devices.idle_power": "1 mW",
    "devices.battery.capacity": "0.4 mJ",
    "devices.harvest.power": "60 mW",
    "devices.mobility": {"use": "waypoint", "speed": {"min": 500, "max": 900}},
    "handover.step": "10 ms",
    "area": {"width": 200, "height": 200},
    "nodes": {"grid": [2, 2]},
    "routing": "random",
    "edge": {"cores": 1, "frequency": "10 GHz", "queue_margin": "0.2 ms"},
    "tasks.deadline": {"min": "0.5 ms", "max": "1 ms"},
    "tasks.latency_weight": 0.1,
    "tasks.drop_cost": "1 mJ",
}


@pytest.mark.parametrize("warmup", [0, 0.01, 0.05, 0.09])
def test_a_battery_lasts_as_long_whatever_the_warm_up(warmup):
    """A task takes 0.1 mJ, so the batteries pay for 20 and 60 of them, and the last for all."""
    classes = {str(c): {"count": 1, "battery": {"capacity": c}} for c in (2.05e-3, 6.05e-3, 1)}
    settings = {"slots": 100, "warmup": warmup, "tasks.deadline": "1 ms", "devices.count": None}
    seen = record("local", settings | {"devices.classes": classes})
    assert seen.row.lifetime_s == pytest.approx((0.02 + 0.06 + 0.1) / 3)
    assert seen.results.devices["lifetime_s"][:2].tolist() == pytest.approx([0.02, 0.06])


def test_a_battery_that_ran_out_only_in_the_warm_up_has_a_lifetime():
    settings = {"tasks.deadline": "1 ms", "devices.battery.capacity": "1.05 mJ", "warmup": "50 ms"}
    quiet = [{"at": "30 ms", "set": {"tasks.arrival_probability": 0}}]
    assert record("local", settings | {"events": quiet}).row.lifetime_s == pytest.approx(0.01)


def from_the_outcomes(whole):
    kept = {n: v[WARM:] for n, v in vars(whole).items() if isinstance(v, np.ndarray)}
    tasks, outcome = (kept["type"] >= 0).sum(), kept["outcome"]
    missed, spent = np.isin(outcome, [Outcome.DROP, Outcome.LATE]), kept["energy"]
    latency = np.where(missed, np.nan, kept["latency"])
    costs = (spent + kept["fake_energy"] + 1e-3 * missed + 0.1 * np.nan_to_num(latency)).sum(axis=0)
    sums = {
        "energy_per_task_j": spent + kept["fake_energy"],
        "cost_per_task_j": costs,
        "fake_energy_per_task_j": kept["fake_energy"],
        "fake_rate": kept["fake"] >= 0,
        "starved_rate": kept["starved"],
        "miss_rate": missed,
        **{
            f"{n}_rate": outcome == getattr(Outcome, n.upper())
            for n in ("local", "offload", "drop", "late")
        },
    }
    return {name: values.sum() / tasks for name, values in sums.items()} | {
        "tasks": tasks,
        "latency_mean_s": np.nanmean(latency),
        "latency_p95_s": np.nanquantile(latency, 0.95, method="inverted_cdf"),
        "latency_p99_s": np.nanquantile(latency, 0.99, method="inverted_cdf"),
        "offload_share": kept["share"][kept["share"] > 0].mean(),
        "fake_load_share": (kept["fake"] >= 0).sum() / (kept["upload"] >= 0).sum(),
        "fairness": costs.mean() ** 2 / (costs**2).mean(),
    }


def test_every_column_is_that_of_the_slots_after_the_warm_up():
    whole, head, later = (
        record("pcosa", EVERYTHING | more) for more in ({}, {"slots": WARM}, {"warmup": WARM / 1e3})
    )

    def rest(name, weight):
        """What is left of a mean once the warm-up's part is taken out."""
        total, part = weight(whole.row), weight(head.row)
        return (whole.row[name] * total - head.row[name] * part) / (total - part)

    def tasks(row):  # which every device has in every slot, so they also measure time
        return row.tasks

    by_time = ("battery_mean_j", "handover_rate", "distance_mean_m", "utilisation")
    by_task = ("forwarded_rate", "idle_energy_per_task_j")
    expected = from_the_outcomes(whole) | {
        **{name: rest(name, tasks) for name in (*by_time, *by_task)},
        **{name: whole.row[name] - head.row[name] for name in ("harvested_j", "spilt_j")},
        **{name: whole.row[name] for name in ("lifetime_s", "battery_final_j")},
        "battery_initial_j": head.row.battery_final_j,
        "wait_mean_s": rest("wait_mean_s", lambda row: row.tasks * row.offload_rate),
    }
    paths = whole.results.paths.query("time_s > 0.0399").groupby("device")[["x_m", "y_m"]].diff()
    expected["speed_mean_m_s"] = np.hypot(paths["x_m"], paths["y_m"]).mean() / 0.01
    elsewhere = {"slipped_rate", "smallest_group", "undersized_share"}
    elsewhere |= {"modem_energy_per_task_j", "awake_share"}  # in test_modem.py
    elsewhere |= {"sinr_mean_db", "interference_rise_db"}  # in test_interference.py
    elsewhere |= {"cut_off_rate"}  # in test_regroup.py
    elsewhere |= {"quality_mean"}  # in test_variants.py
    elsewhere |= {"edge_energy_per_task_j"}  # in test_servers.py
    assert set(COLUMNS) - set(expected) <= elsewhere, "a new column needs its place here"
    # Percentiles are binned, and the warm-up's last jobs are served after its end.
    loose = {"latency_p95_s": 0.008, "latency_p99_s": 0.008, "utilisation": 0.02}
    for name, value in expected.items():
        assert 0 < later.row[name] == pytest.approx(value, rel=loose.get(name, 1e-9)), name


def test_only_the_tasks_that_arrive_after_the_warm_up_count_as_slipped():
    log = pd.DataFrame({"user": "a", "task": "x", "time": [0, 0, 0, 0.02, 0.02, 0.03, 0.04]})
    base = {"tasks": {"replay": {"file": log}}, "privacy": {"k": 1}, "warmup": "10 ms"}
    assert record("greedy", base=base).row.slipped_rate == 1 / 4
