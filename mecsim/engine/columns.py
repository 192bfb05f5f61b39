"""The columns that every run has."""

from mecsim.model.column import Column

COLUMNS = {
    "tasks": Column("Tasks", "", "Tasks that arrived. Fakes are not tasks."),
    "energy_per_task_j": Column(
        "Energy per task", "J", "The devices' energy, fakes included.", "energy"
    ),
    "cost_per_task_j": Column("Cost per task", "J", "Energy, plus E₀ for each missed task."),
    "local_rate": Column("Computed locally", "%", "The share of tasks computed on the device."),
    "offload_rate": Column("Offloaded", "%", "The share offloaded and answered in time."),
    "drop_rate": Column("Dropped", "%", "The share that the device gave up.", "dropped"),
    "late_rate": Column("Late", "%", "The share uploaded but answered late or discarded.", "late"),
    "miss_rate": Column("Dropped or late", "%", "`drop_rate` + `late_rate`.", "missed"),
    "fake_rate": Column("Fakes per task", "", "Fake uploads for each task.", "fakes"),
    "fake_energy_per_task_j": Column("Fakes' energy per task", "J", "The fakes' part of energy."),
    "latency_mean_s": Column("Mean latency", "s", "Over the tasks that finished in time."),
    "latency_p95_s": Column("Latency at p95", "s", "Over the same, and at most 0.8% too high."),
    "latency_p99_s": Column("Latency at p99", "s", "Likewise."),
    "wait_mean_s": Column("Mean wait", "s", "In the queue, over the real jobs that were served."),
    "utilisation": Column("Node utilisation", "%", "Busy over available core time, with `edge`."),
    "fake_load_share": Column("Fakes' share of the load", "%", "Of the cycles sent to the node."),
}
