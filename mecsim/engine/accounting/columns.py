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
         "Tasks", "", "The number of tasks that arrived. Fakes are not tasks.")
_declare("energy_per_task_j", "energy tasks", ratio,
         "Energy per task", "J", "The devices' energy, fakes included, divided by the number of "
         "tasks.", "energy")
_declare("cost_per_task_j", "cost tasks", ratio,
         "Cost per task", "J", "The energy plus a penalty (E₀) for each missed task, and any "
         "weighted latency and loss of quality, divided by the number of tasks.", "cost")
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
         "Fakes per task", "", "The number of fake uploads for each task.", "fakes")
_declare("fake_energy_per_task_j", "fake_energy tasks", ratio,
         "Fakes' energy per task", "J", "The part of the energy per task that went on fakes.")
_declare("latency_mean_s", "latency finished", ratio,
         "Mean latency", "s", "The mean time from arrival to result, over the tasks that finished "
         "in time.", "latency")
_declare("latency_p95_s", "p95", _itself,
         "Latency at p95", "s", "The 95th percentile of that time. It is at most 0.8% too "
         "high.", "p95")
_declare("latency_p99_s", "p99", _itself,
         "Latency at p99", "s", "The 99th percentile, to the same precision.", "p99")
_declare("wait_mean_s", "waited served offloaded", lambda w, s, o: ratio(w, np.maximum(s, o)),
         "Mean wait", "s", "The mean wait in a node's queue, over the real jobs that it served and "
         "did not discard.", "wait")
_declare("utilisation", "busy capacity", ratio,
         "Node utilisation", "%", "With `edge`: the share of the available core time in which "
         "cores were busy.")
_declare("fake_load_share", "fake_load load", ratio,
         "Fakes' share of the load", "%", "The fakes' share of the CPU cycles that were sent to "
         "the nodes.")
_declare("offload_share", "shares sent", ratio,
         "Share uploaded", "%", "The mean share of a task's bits that is uploaded, over the tasks "
         "that are offloaded whole or in part.")
_declare("fairness", "fairness", _itself,
         "Fairness", "", "Jain's index of the devices' cost per task: 1 if all pay alike.")
_declare("idle_energy_per_task_j", "idle tasks", ratio,
         "Idle energy per task", "J", "The energy per task from `devices.idle_power`. It is in "
         "neither energy nor cost.")
_declare("slipped_rate", "slipped tasks", ratio,
         "Slipped", "%", "Of replayed or submitted tasks: the share that was moved to a later "
         "slot, because the device already had a task.")
_declare("starved_rate", "starved tasks", ratio,
         "Starved", "%", "With a battery: the share dropped or late for want of energy.", "starved")
_declare("battery_mean_j", "mean_level battery_time", ratio,
         "Mean battery level", "J", "The mean battery level at the start of a slot, over the "
         "devices that have a battery.")
_declare("lifetime_s", "lifetime batteries starvers", lambda t, n, some: ratio(t, n * (some > 0)),
         "Lifetime", "s", "The mean time, including any warm-up, until a device first loses a task "
         "for want of energy. One that never does counts as the whole run, and if none does it is "
         "empty.")
_declare("battery_initial_j", "initial batteries", ratio,
         "Initial level", "J", "The battery level when any warm-up ends. This and the next three "
         "are means over the batteries.")
_declare("harvested_j", "harvested batteries", ratio,
         "Harvested", "J", "The energy harvested, until the device has finished its last work.")
_declare("spilt_j", "spilt batteries", ratio,
         "Spilt", "J", "The harvested energy that was lost because the battery was full.")
_declare("battery_final_j", "final batteries", ratio,
         "Final level", "J", "The level at the end: initial + harvested − spilt − spent.")
_declare("handover_rate", "handovers seconds", ratio,
         "Handovers", "1/s", "In a city: the changes of node, per device and second.")
_declare("distance_mean_m", "metre_seconds seconds", ratio,
         "Mean distance", "m", "The mean distance, over time, from a device to the node that it is "
         "attached to.")
_declare("speed_mean_m_s", "travelled seconds_followed", ratio,
         "Mean speed", "m/s", "The devices' mean speed, along straight lines from one "
         "`handover.step` to the next.")
_declare("forwarded_rate", "forwarded tasks", ratio,
         "Forwarded", "%", "The share of tasks that the node which received them sent on to "
         "another.")
_declare("smallest_group", "group_sizes", lambda sizes: 1.0 * sizes.min(keepdims=True),
         "Smallest group", "", "The number of members of the smallest group, for a policy that "
         "forms groups.", "smallest group")
_declare("undersized_share", "group_sizes k", lambda n, k: np.array([n[n < k].sum() / n.sum()]),
         "In groups under k", "%", "The share of devices in groups of fewer than k.", "under k")
_declare("cut_off_rate", "cut_off tasks", ratio,
         "Cut off", "%", "With `regroup`: the share of tasks that got no upload, while a coming "
         "change of groups left them less time or their group was silenced.", "cut off")
_declare("modem_energy_per_task_j", "modem_energy tasks", ratio,
         "Modem energy per task", "J", "With a modem: the part of the energy that goes on waking "
         "it (promotions) and on staying awake after sending (tails).", "modem")
_declare("awake_share", "awake modem_slots", ratio,
         "Radio awake", "%", "The share of the time in which a modem is not asleep.", "awake")
# The unit "dB" is for a ratio that is only shown in decibels, and these are decibels already.
_declare("sinr_mean_db", "sinr_db airtime", ratio,
         "Mean SINR (dB)", "", "With `interference`: the ratio of the signal to noise plus "
         "interference (SINR), in decibels, averaged over the time of sending.", "SINR (dB)")
_declare("interference_rise_db", "rise_db airtime", ratio,
         "Interference rise (dB)", "", "The ratio of noise plus interference to noise alone, "
         "averaged in the same way.", "rise (dB)")
_declare("edge_energy_per_task_j", "edge_energy tasks", ratio,
         "Nodes' energy per task", "J", "The nodes' energy per task, from `edge.idle_power` and "
         "`edge.core_power`, fakes included. It is in neither energy nor cost.", "nodes' energy")
_declare("quality_mean", "lost_quality finished", lambda lost, tasks: 1 - ratio(lost, tasks),
         "Mean quality", "", "With variants: the mean quality of the tasks that finished in time. "
         "One that was computed on the device has 1.", "quality")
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
