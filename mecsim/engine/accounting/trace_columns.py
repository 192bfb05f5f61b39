"""The trace's columns, in order, with what each means. The swept keys follow them."""

FAKES_FOLDER = "_fakes"  # readers of a Parquet folder pass over names that start with `_`

# fmt: off
TASK_COLUMNS = {
    "run": "The run's number, from 0, in the order of `runs.csv`.",
    "policy": "The policy's label.",
    "replication": "The replication, from 0.",
    "slot": "The slot in which the task arrived.",
    "device": "The number of the device that had the task, as in `devices.csv`.",
    "type": "The task's type.",
    "gain": "The channel's gain in that slot.",
    "deadline_s": "The time that it was allowed.",
    "outcome": "`local` or `offload` if it finished in time, and otherwise `drop` or `late`.",
    "energy_j": "What its device spent on it.",
    "latency_s": "The time from its arrival to its result. It is empty unless it finished in time.",
    "size_bits": "Its size in bits.",
    "cycles": "Its work in CPU cycles.",
    "share": "The share of its bits that the device set out to upload.",
    "time_s": "When it arrived: `slot` × the length of a slot.",
    "heard_by": "The node that received the end of its upload.",
    "run_by": "The node that was to run it, even if that node discarded it.",
    "miss_reason": "Why it was dropped or late.",
    "device_wait_s": "Time on the device in which it was neither computed nor sent.",
    "device_compute_s": "Time on the device's CPU, to compute it or to prepare its upload.",
    "upload_s": "Time in which it was being sent.",
    "backhaul_s": "Time between nodes: to the one that runs it, back, and on to a device that has "
        "moved.",
    "node_wait_s": "Time in the node's queue.",
    "node_compute_s": "Time on one of the node's cores.",
    "answer_s": "Time to download the answer.",
    "elapsed_s": "The sum of those seven parts: until it finished, or until it was given up.",
    "last_step": "How far a late task got: `cpu`, `upload`, `node` or `answer`.",
    "progress": "The share of that step that was done. It is 1 if the task finished late.",
    "lateness_s": "How long after its deadline a late task finished, if it did.",
    "compute_start_s": "When the device's CPU first worked on it.",
    "compute_end_s": "When the CPU last worked on it.",
    "upload_start_s": "When its upload began.",
    "upload_end_s": "When the last of its upload was sent.",
    "sent_bits": "The bits that were sent, with any padding.",
    "variant": "With variants: the number of the one that it was uploaded as.",
    "quality": "With variants: the quality of its answer, if it finished in time.",
}
OF_VARIANTS = ("variant", "quality")
FAKE_COLUMNS = (
    "run", "policy", "replication", "slot", "device", "type", "gain", "energy_j",
    "time_s", "heard_by", "upload_start_s", "upload_end_s", "sent_bits",
)
# fmt: on


def column_of_key(key: str) -> str:
    """A swept key may have a column's name, as `slot` does."""
    return f"swept.{key}" if key in TASK_COLUMNS else key
