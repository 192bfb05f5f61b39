"""From tasks' journeys to where their time went, and why each miss happened."""

from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.accounting.journal import (
    AT_ANSWER,
    AT_CPU,
    AT_NODE,
    AT_UPLOAD,
    KEPT,
    UPLOADED,
)
from mecsim.model.jit.arrays import Flags, Floats, Integers, Records
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.decision import DROP, LATE
from mecsim.model.pricing.prices import NONE

PARTS = (
    *("device_wait_s", "device_compute_s", "upload_s", "backhaul_s"),
    *("node_wait_s", "node_compute_s", "answer_s"),
)
REASONS = ("hopeless", "dropped", "battery", "cpu", "upload", "backhaul", "node")


class _Branch(NamedTuple):
    """The part of each task that stays on its device, or the part that is uploaded."""

    elapsed: Floats
    stopped_at: Integers  # one of the steps, or NONE if it finished
    progress: Floats  # of that step
    parts: Floats  # `PARTS` × tasks


def explained(tasks: Records, journeys: Records) -> dict[str, Any]:
    """The trace's columns that explain some tasks. Reasons and steps are codes, or NONE."""
    kept, uploaded = _kept(journeys), _uploaded(journeys, tasks["deadline"])
    stays = _is_decisive(kept, uploaded)
    decisive = _Branch(*(np.where(stays, *both) for both in zip(kept, uploaded, strict=True)))
    late, dropped = tasks["outcome"] == LATE, tasks["outcome"] == DROP
    finished = decisive.stopped_at == NONE
    return {
        "miss_reason": _reasons(tasks, journeys, decisive.stopped_at),
        **dict(zip(PARTS, np.where(dropped, np.nan, decisive.parts), strict=True)),
        "elapsed_s": np.where(dropped, np.nan, decisive.elapsed),
        "last_step": np.where(late, np.where(finished, AT_ANSWER, decisive.stopped_at), NONE),
        "progress": np.where(late, np.where(finished, 1.0, decisive.progress), np.nan),
        "lateness_s": np.where(late & finished, decisive.elapsed - tasks["deadline"], np.nan),
    }


def time_to_spare(journeys: Records, deadline: Floats) -> Floats:
    """The longest that each job may stay at its node, and be in time."""
    trips = journeys["there"] + journeys["back"] + journeys["downloading"]
    return np.asarray(deadline - journeys["ended"][:, UPLOADED] - trips)


def _on_device(journeys: Records, branch: int, sending: Any) -> _Branch:
    ended, computing = journeys["ended"][:, branch], journeys["computing"][:, branch]
    parts = np.zeros((len(PARTS), len(journeys)))
    parts[1], parts[2] = computing, sending
    working = computing + sending
    parts[0] = np.where(ended > working * ROUNDING, ended - working, 0)
    stopped = journeys["given_up_at"][:, branch], journeys["progress"][:, branch]
    return _Branch(ended, *stopped, parts)


def _kept(journeys: Records) -> _Branch:
    return _on_device(journeys, KEPT, 0.0)


def _uploaded(journeys: Records, deadline: Floats) -> _Branch:
    ended, stopped_at, progress, parts = _on_device(journeys, UPLOADED, journeys["sending"])
    delivered = (journeys["run_by"] != NONE) & (stopped_at == NONE) | journeys["of_graph"]
    served, lost = delivered & journeys["served"], delivered & ~journeys["served"]
    # A job that is never served stops counting once it could no longer be in time.
    patience = np.where(lost, np.maximum(time_to_spare(journeys, deadline), 0), np.inf)
    parts[3] = delivered * journeys["there"] + served * (journeys["back"] + journeys["following"])
    parts[4] = np.where(delivered, np.minimum(journeys["waiting"], patience), 0)
    parts[5], parts[6] = served * journeys["service"], served * journeys["downloading"]
    elapsed = ended + parts[3:].sum(axis=0)
    return _Branch(elapsed, np.where(lost, AT_NODE, stopped_at), progress, parts)


def _is_decisive(one: _Branch, other: _Branch) -> Flags:
    """The branch that was given up first decides, or else the one that ended last."""
    failed, other_failed = one.stopped_at != NONE, other.stopped_at != NONE
    first_to_fail = failed & ~(other_failed & (other.elapsed <= one.elapsed))
    return np.where(failed | other_failed, first_to_fail, one.elapsed > other.elapsed * ROUNDING)


def _reasons(tasks: Records, journeys: Records, stopped_at: Integers) -> Integers:
    outcome, deadline, service = tasks["outcome"], tasks["deadline"] * ROUNDING, journeys["service"]
    spare, trips = time_to_spare(journeys, deadline), journeys["there"] + journeys["back"]
    no_time_left = (spare + trips < 0) | journeys["of_graph"] & (stopped_at == AT_ANSWER)
    # Too far even for an idle node, or in time until its answer had to follow the device.
    too_far = (spare < 0) | ((spare < service) & (service <= spare + trips))
    too_far |= journeys["following"] > 0
    causes = {  # the first that holds
        "battery": tasks["starved"],
        "hopeless": (outcome == DROP) & tasks["hopeless"],
        "dropped": outcome == DROP,
        "cpu": stopped_at == AT_CPU,
        "upload": (stopped_at == AT_UPLOAD) | no_time_left,
        "backhaul": too_far,
    }
    codes = [REASONS.index(name) for name in causes]
    reasons = np.select(list(causes.values()), codes, REASONS.index("node"))
    return np.where((outcome == DROP) | (outcome == LATE), reasons, NONE)
