"""The observer that learns what each person uses from the company that they keep."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from mecsim.errors import InputError
from mecsim.model.jit.arrays import Floats, Integers, in_place, inlined
from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.pricing.prices import NONE

MAX_DEVICES = 5000  # it keeps the time that every two of them spend at one node


class Usage(Observer):
    """Knows each person's node at all times, and needs no pseudonyms (after Danezis 2003).

    The uploads of a type that a node hears in a slot are, on average, the sum of its people's
    rates. It finds the rates by least squares, drawn towards their mean where little is known.
    """

    columns: ClassVar = {
        "usage_found": Column(
            "Commonest types found",
            "%",
            "The share of devices whose commonest type `usage` finds.",
            "type found",
        ),
        "usage_blind": Column(
            "Commonest types found blindly",
            "%",
            "The share that a blind guess gets right, if it picks the type that is commonest over "
            "all devices.",
            "blind guess",
        ),
    }
    takes_lists = honours_pseudonyms = True

    def check_scenario(self, outline: Outline) -> None:
        if outline.device_count > MAX_DEVICES:
            raise InputError(
                f"usage takes up to {MAX_DEVICES:,} devices, not {outline.device_count:,}. "
                "Lower devices.count, or remove usage from metrics"
            )

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, people = knowledge, knowledge.device_count
        self._attached = np.full(people, NONE, np.int32)
        self._by_node = np.zeros((max(len(knowledge.sites), 1), knowledge.type_count))
        # The normal equations. A stay takes off a running total first, and adds it on at its end.
        self._together, self._heard = (
            np.zeros((people, people)),
            np.zeros((people, knowledge.type_count)),
        )

    def observe(self, uploads: Uploads) -> None:
        starts = np.flatnonzero((uploads := uploads.as_list()).first)
        self._add(
            *self.knowledge.truth.attachments(),
            uploads.slot[starts],
            uploads.node[starts],
            uploads.type[starts],
        )

    def result(self) -> Mapping[str, float]:
        known, nothing = self.knowledge, np.empty(0, np.int64)
        gone = np.full((1, known.device_count), NONE)
        self._add(np.array([known.slots]), gone, nothing, nothing, nothing)
        rates, profiles = self._rates(), known.truth.profiles
        is_guessed, is_commonest = _is_highest(rates), _is_highest(profiles)
        blind = _is_highest(profiles.mean(axis=0, keepdims=True))

        def share_found(guessed: Any) -> float:
            return float(((guessed & is_commonest).sum(axis=1) / guessed.sum(axis=1)).mean())

        return {"usage_found": share_found(is_guessed), "usage_blind": share_found(blind)}

    def _add(self, *lists: Integers) -> None:
        steps, nodes, *starts = (np.array(values, np.int64) for values in lists)
        state = self._attached, self._by_node, self._together, self._heard
        _add(steps, nodes, tuple(starts), state)

    def _rates(self) -> Floats:
        from scipy.linalg import solve

        together, present = self._together, np.trace(self._together)
        together += together.T - np.diag(together.diagonal())
        if not (present and self._by_node.any()):
            return np.zeros(self._heard.shape)
        usual = self._by_node.sum(axis=0) / present
        excess = self._heard - np.outer(together.sum(axis=1), usual)
        # The ratio of a slot's Poisson noise to a spread of rates that is as large as their mean.
        ridge = together.sum() / present / usual.mean()
        together[np.diag_indices_from(together)] += ridge
        return np.asarray(usual + solve(together, excess, assume_a="pos", overwrite_a=True))


def _is_highest(values: Floats) -> Any:
    highest = values.max(axis=1, keepdims=True)
    return values >= highest - 1e-9 * np.abs(highest)


@in_place
def _add(steps: Integers, nodes: Integers, starts: Any, state: Any) -> None:
    (slots, heard_by, types), (attached, by_node, _, _), entry = starts, state, 0
    for step in range(len(steps)):
        for person in range(len(attached)):
            if nodes[step, person] != attached[person]:
                _settle(person, steps[step], 1, state)
                attached[person] = nodes[step, person]
                _settle(person, steps[step], -1, state)
        while entry < len(slots) and (step + 1 == len(steps) or slots[entry] < steps[step + 1]):
            by_node[heard_by[entry], types[entry]] += 1
            entry += 1


@inlined
def _settle(person: int, slot: int, sign: int, state: Any) -> None:
    attached, by_node, together, heard = state
    node = attached[person]
    if node == NONE:
        return
    for other in range(len(attached)):
        together[person, other] += sign * slot * (attached[other] == node)
    for kind in range(heard.shape[1]):
        heard[person, kind] += sign * by_node[node, kind]
