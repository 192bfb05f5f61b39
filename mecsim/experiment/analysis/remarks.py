"""Results that are right, but that are easily misread."""

from collections.abc import Iterable, Iterator

from mecsim.experiment.plugins.resolver import POLICY
from mecsim.experiment.running.finished_runs import Part
from mecsim.inputs.schema.scenario import Scenario

_STAY_AT_THE_EDGE = ("attached", "random", "two_choices")


def unseen_waits(scenario: Scenario, runs: Iterable[Part]) -> Iterator[str]:
    """A node that discards every job that has to wait looks as if it had no queue."""
    margin = scenario.edge.queue_margin if scenario.edge else 0
    late = [
        row["late_rate"][0]
        for identity, row in runs
        if row["utilisation"][0] > 0
        and not identity.get("edge.queue_margin", margin)
        and row["wait_mean_s"][0] == 0
    ]
    if any(late):
        yield (
            f"Up to {100 * max(late):.3g}% of tasks are late while wait_mean_s is 0. That mean is "
            "only over the jobs that were served, and with no time set aside, any job that has to "
            "wait at the node is late and is discarded. Set edge.queue_margin to allow for waiting."
        )


def unused_modem(scenario: Scenario, runs: Iterable[Part]) -> Iterator[str]:
    """A modem's waking costs so much that a device may do better never to upload."""
    if not scenario.devices.have_modems or all(e.use == "local" for e in scenario.policies):
        return
    unused = [
        row["local_rate"][0] > 0 and row["awake_share"][0] == 0
        for _, row in runs
        if "awake_share" in row  # a point of a sweep may have no modem
    ]
    if unused and all(unused):
        yield (
            "No modem ever woke, since the devices computed their tasks themselves. To make them "
            "upload, give a task type local: false, as in tasks.types: {photo: {local: false}}."
        )


def unused_cloud(scenario: Scenario) -> Iterator[str]:
    """Only a routing, or a user's own policy, sends a job to the cloud."""
    routing = scenario.routing.use
    built_in = all(
        isinstance(entry.use, str) and entry.use in POLICY.built_in for entry in scenario.policies
    )
    settled = not any(key.startswith(("routing", "policies")) for key in scenario.sweep)
    if scenario.cloud and built_in and settled and routing in _STAY_AT_THE_EDGE:
        yield (
            f"cloud: no job goes there under routing: {routing}. "
            "Set routing to cloud or least_work."
        )
