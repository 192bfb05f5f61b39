"""The columns of `nodes.csv` that the nodes themselves fill."""

from typing import Any

import numpy as np

from mecsim.model.jit.arrays import Floats, Records, ratio
from mecsim.model.plugins.city import Network


def node_table(network: Network, routed: Records, served: Records, room: Floats) -> dict[str, Any]:
    """Given each node's `DESTINATION`, its `STATION` and its core-slots."""
    cores, frequency = (np.where(v < np.inf, v, np.nan) for v in (network.cores, network.frequency))
    return {
        "node": np.arange(len(network)),
        "x_m": network.position[:, 0],
        "y_m": network.position[:, 1],
        "cores": cores,
        "frequency_hz": frequency,
        "uploads": routed["heard"],
        "jobs": routed["jobs"],
        "forwarded_rate": ratio(routed["forwarded"], routed["jobs"]),
        "late_rate": ratio(routed["jobs"] - served["in_time"], routed["jobs"]),
        "wait_mean_s": ratio(served["waited"], served["served"]),
        "utilisation": ratio(served["busy"], room),
        "is_cloud": [node == network.cloud for node in range(len(network))],
    }
