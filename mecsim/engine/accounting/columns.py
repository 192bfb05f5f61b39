"""Each column that the engine reports: how it is shown, and how it follows from the tallies."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mecsim.model.jit.arrays import ratio
from mecsim.model.plugins.column import Column

Tallies = Mapping[str, Any]
Formula = Callable[..., Any]

COLUMNS: dict[str, Column] = {}
_FORMULAS: dict[str, tuple[list[str], Formula]] = {}


def _declare(name: str, needs: str, formula: Formula, *shown: str) -> None:
    """A column appears in each table that has all the tallies that it needs."""
    COLUMNS[name], _FORMULAS[name] = Column(*shown), (needs.split(), formula)


def columns_of(tallies: Tallies) -> dict[str, Any]:
    return {
        name: formula(*(tallies[need] for need in needs))
        for name, (needs, formula) in _FORMULAS.items()
        if all(need in tallies for need in needs)
    }


def _itself(tally: Any) -> Any:
    return tally


# fmt: off
_declare("tasks", "tasks", lambda tasks: tasks.astype(np.int64),
         "Tasks", "", "Tasks that arrived. Fakes are not tasks.")
_declare("energy_per_task_j", "energy tasks", ratio,
         "Energy per task", "J", "The devices' energy, fakes included.", "energy")
_declare("cost_per_task_j", "cost tasks", ratio,
         "Cost per task", "J", "Energy, E₀ for each missed task, and weighted latency and loss of "
         "quality.", "cost")
_declare("local_rate", "local tasks", ratio,
         "Computed locally", "%", "The share of tasks computed on the device in time.")
_declare("offload_rate", "offloaded tasks", ratio,
         "Offloaded", "%", "The share offloaded, whole or in part, and answered in time.")
_declare("drop_rate", "dropped tasks", ratio,
         "Dropped", "%", "The share that the device gave up on arrival.", "dropped")
_declare("late_rate", "late tasks", ratio,
         "Late", "%", "The share that was attempted but not finished in time.", "late")
_declare("miss_rate", "missed tasks", ratio,
         "Dropped or late", "%", "`drop_rate` + `late_rate`.", "missed")
_declare("fake_rate", "fakes tasks", ratio,
         "Fakes per task", "", "Fake uploads for each task.", "fakes")
_declare("fake_energy_per_task_j", "fake_energy tasks", ratio,
         "Fakes' energy per task", "J", "The fakes' part of energy.")
_declare("latency_mean_s", "latency finished", ratio,
         "Mean latency", "s", "Over the tasks that finished in time.", "latency")
_declare("latency_p95_s", "p95", _itself,
         "Latency at p95", "s", "Over the same, and at most 0.8% too high.", "p95")
_declare("latency_p99_s", "p99", _itself,
         "Latency at p99", "s", "Likewise.", "p99")
_declare("wait_mean_s", "waited served offloaded", lambda w, s, o: ratio(w, np.maximum(s, o)),
         "Mean wait", "s", "Over the real jobs that the node served, and did not discard.", "wait")
_declare("utilisation", "busy capacity", ratio,
         "Node utilisation", "%", "Busy over available core time, with `edge`.")
_declare("fake_load_share", "fake_load load", ratio,
         "Fakes' share of the load", "%", "Of the cycles sent to the node.")
_declare("offload_share", "shares sent", ratio,
         "Share uploaded", "%", "The mean share of an uploaded task's bits that is uploaded.")
_declare("fairness", "fairness", _itself,
         "Fairness", "", "Jain's index of the devices' cost per task: 1 if all pay alike.")
_declare("idle_energy_per_task_j", "idle tasks", ratio,
         "Idle energy per task", "J", "From `idle_power`. It is in neither energy nor cost.")
_declare("slipped_rate", "slipped tasks", ratio,
         "Slipped", "%", "Of replayed or submitted tasks: the share that waited for a free slot.")
_declare("starved_rate", "starved tasks", ratio,
         "Starved", "%", "With a battery: the share dropped or late for want of energy.", "starved")
_declare("battery_mean_j", "mean_level battery_time", ratio,
         "Mean battery level", "J", "At the start of a slot, over the devices that have one.")
_declare("lifetime_s", "lifetime batteries starvers", lambda t, n, some: ratio(t, n * (some > 0)),
         "Lifetime", "s", "The mean time to first starving, with any warm-up counted in. A device "
         "that never starves counts as the whole run, and if none does it is empty.")
_declare("battery_initial_j", "initial batteries", ratio,
         "Initial level", "J", "As any warm-up ends. For each battery, like the next three.")
_declare("harvested_j", "harvested batteries", ratio,
         "Harvested", "J", "Until the device's last work has drained.")
_declare("spilt_j", "spilt batteries", ratio,
         "Spilt", "J", "The harvest that found the battery full.")
_declare("battery_final_j", "final batteries", ratio,
         "Final level", "J", "Initial + harvested − spilt − spent.")
_declare("handover_rate", "handovers seconds", ratio,
         "Handovers", "1/s", "In a city: for each device and second.")
_declare("distance_mean_m", "metre_seconds seconds", ratio,
         "Mean distance", "m", "From a device to the node that it is attached to, over time.")
_declare("speed_mean_m_s", "travelled seconds_followed", ratio,
         "Mean speed", "m/s", "Along straight lines from one `handover.step` to the next.")
_declare("forwarded_rate", "forwarded tasks", ratio,
         "Forwarded", "%", "The share of tasks sent on from the node that heard them.")
_declare("smallest_group", "group_sizes", lambda sizes: 1.0 * sizes.min(keepdims=True),
         "Smallest group", "", "Its members, for a policy that forms groups.", "smallest group")
_declare("undersized_share", "group_sizes k", lambda n, k: np.array([n[n < k].sum() / n.sum()]),
         "In groups under k", "%", "The share of devices in groups of fewer than k.", "under k")
_declare("cut_off_rate", "cut_off tasks", ratio,
         "Cut off", "%", "With `regroup`: the share of tasks that were given no upload while a "
         "regrouping cut their time short, or their group was silent.", "cut off")
_declare("modem_energy_per_task_j", "modem_energy tasks", ratio,
         "Modem energy per task", "J", "With a modem: its promotions and tails, a part of the "
         "energy.", "modem")
_declare("awake_share", "awake modem_slots", ratio,
         "Radio awake", "%", "The share of the time in which a modem is not asleep.", "awake")
# The unit "dB" is for a ratio that is only shown in decibels, and these are decibels already.
_declare("sinr_mean_db", "sinr_db airtime", ratio,
         "Mean SINR (dB)", "", "With `interference`: the signal over noise and interference, as a "
         "mean of decibels over the time on the air.", "SINR (dB)")
_declare("interference_rise_db", "rise_db airtime", ratio,
         "Interference rise (dB)", "", "Likewise, noise and interference over noise alone.",
         "rise (dB)")
_declare("edge_energy_per_task_j", "edge_energy tasks", ratio,
         "Nodes' energy per task", "J", "From `edge.idle_power` and `edge.core_power`, fakes "
         "included. It is in neither energy nor cost.", "nodes' energy")
_declare("quality_mean", "lost_quality finished", lambda lost, tasks: 1 - ratio(lost, tasks),
         "Mean quality", "", "With variants: over the tasks that finished in time. One that was "
         "computed on the device has 1.", "quality")
# fmt: on

# Those of the other tables.
OTHER_COLUMNS = {
    "time_s": Column("Time", "s"),
    "uploads_per_slot": Column("Uploads per slot"),
    "offered_cores": Column("Load offered", "cores"),
    "cores": Column("Cores available", "cores"),
    "busy_cores": Column("Busy cores"),
    "queue_length": Column("Jobs waiting"),
    "latency_s": Column("Latency", "s"),
    "share": Column("Share of the tasks finished in time", "%"),
}
