"""The observer that has seen its target a few times, after de Montjoye et al. (2013)."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from mecsim.inputs.schema.units import Count, PositiveSeconds
from mecsim.model.jit.arrays import Floats, Integers, Records, compiled
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.lives import Lives
from mecsim.model.plugins.naming import NamingObserver
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import EARLY_TARGETS, Guesses, most_pseudonyms

_PERIODS = 24  # in a run, by default, as a day has hours
_BYSTANDERS = 2_000_000  # that are kept, about; with more there would be fewer targets
_LEAST_BATCH = 50_000
# A pseudonym that a node heard in a period.
_VISIT = np.dtype(
    [("period", "i4"), ("node", "i4"), ("pseudonym", "i8"), ("starts", "?")], align=True
)


@dataclass(kw_only=True)
class Sightings(NamingObserver):
    """Knows the node at which the target started an upload in some random periods of a pseudonym.

    It picks evenly among the devices with a pseudonym that was heard at all of those.
    """

    moments: Annotated[Count, Field(le=1000)] = 4
    resolution: PositiveSeconds | None = None

    columns: ClassVar = {
        "reid_sightings": Column(
            "Re-identified by sightings",
            "%",
            "The share that `sightings` names, of the pseudonyms that sent anything.",
        )
    }
    takes_lists = honours_pseudonyms = True

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, devices, lives = knowledge, knowledge.device_count, knowledge.lives
        usual = min(knowledge.slots / _PERIODS, lives.period)
        length = self.resolution / knowledge.slot if self.resolution else usual
        self._periods = Lives(period=min(max(length, 1), 2**31), warmup=lives.warmup)
        crowd = devices / max(len(knowledge.sites), 1)
        affordable = max(int(_BYSTANDERS / (crowd * self.moments)), EARLY_TARGETS)
        self._most, self._salt = (
            min(most_pseudonyms(devices), affordable),
            knowledge.rng.integers(2**62),
        )
        self._visits, self._kept, self._waiting = [np.empty(0, _VISIT)], 0, 0
        self._latest = np.full(0 if lives.change else devices, -1, _VISIT)

    def observe(self, uploads: Uploads) -> None:
        own = uploads.as_list(with_silence=True)
        edges = self._edges(own)
        heard = own.slot, own.pseudonym, own.node, own.first
        self._visits.append(_visits_in(heard, edges, self._latest))
        self._waiting += len(self._visits[-1])
        if self._waiting > max(_LEAST_BATCH, self._kept):
            self._sift(own.stop)

    def guess(self, slots: int) -> Guesses:
        visits, sightings = self._sift(slots)
        targets, firsts = np.unique(sightings["pseudonym"], return_index=True)
        spots, known = _spots(visits), self.knowledge
        crowds = np.column_stack(
            [spots.searchsorted(_spots(sightings), s) for s in ("left", "right")]
        )
        names, firsts = visits["pseudonym"].copy(), np.append(firsts, len(sightings))
        bystanders = names, known.truth.devices(names).astype(np.int64)
        silent = int(np.count_nonzero(self._latest["node"] < 0))
        return Guesses(
            lambda rows: _matches(
                firsts[rows], firsts[rows + 1], crowds, bystanders, known.device_count
            ),
            passed=round(len(targets) * silent / max(known.device_count - silent, 1)),
            pseudonyms=targets,
        )

    def _edges(self, uploads: Uploads) -> Integers:
        """The first slot of each period in which something is heard."""
        few = uploads.stop - uploads.start < len(uploads.slot)
        slots = np.arange(uploads.start, uploads.stop) if few else uploads.slot
        return np.unique(self._periods.start_of(slots).clip(0))

    def _sift(self, now: int) -> tuple[Records, Records]:
        """Draw the sightings so far, and keep only the visits that may yet be matched with one.

        Every draw is a hash, and the lowest wins. So what has lost can never win later.
        """
        visits = np.concatenate(self._visits)
        visits = visits[np.lexsort((~visits["starts"], visits["pseudonym"], _spots(visits)))]
        visits = visits[_differs(_spots(visits)) | _differs(visits["pseudonym"])]
        own = visits[visits["starts"]]
        if len(ranks := np.unique(self._hash(own["pseudonym"], -1))) > self._most:
            own = own[self._hash(own["pseudonym"], -1) < ranks[self._most]]
        by_period = self._hash(own["pseudonym"], own["period"])
        order = np.lexsort((self._hash(by_period, own["node"]), by_period, own["pseudonym"]))
        own = own[order[_differs(by_period[order])]]
        names = own["pseudonym"].copy()
        sightings = own[np.arange(len(own)) - names.searchsorted(names) < self.moments]
        is_open = visits["period"] >= self._periods.start_of(np.array(now))
        visits = visits[is_open | np.isin(_spots(visits), _spots(sightings))]
        self._visits, self._kept, self._waiting = [visits], len(visits), 0
        return visits, sightings

    def _hash(self, numbers: Integers, others: Any) -> Integers:
        mixed = numbers + self._salt
        for _ in range(3):
            mixed = (mixed ^ mixed >> 31) * 0x2545F4914F6CDD1D + others
        return np.asarray(mixed)


def _spots(visits: Records) -> Integers:
    return np.asarray(visits["period"].astype(np.int64) << 32 | visits["node"])


def _differs(values: Integers) -> Any:
    """From the one before."""
    return np.append(True, values[1:] != values[:-1])[: len(values)]


@compiled
def _visits_in(heard: Any, edges: Integers, latest: Records) -> Records:
    """`latest` has each pseudonym's last visit, which need not be listed again, if they are few."""
    slots, senders, nodes, first = heard
    visits, count, edge = np.empty(len(slots), _VISIT), 0, 0
    for entry in range(len(slots)):
        while edge + 1 < len(edges) and edges[edge + 1] <= slots[entry]:
            edge += 1
        period, node, starts = edges[edge], nodes[entry], first[entry]
        if node < 0:
            continue
        if len(latest):
            last = latest[senders[entry]]
            if last.period == period and last.node == node and last.starts >= starts:
                continue
            last.period, last.node, last.starts = period, node, starts
        visit = visits[count]
        visit.period, visit.node, visit.pseudonym, visit.starts = (
            period,
            node,
            senders[entry],
            starts,
        )
        count += 1
    return visits[:count].copy()


@compiled
def _matches(
    firsts: Integers, stops: Integers, crowds: Integers, bystanders: Any, devices: int
) -> Floats:
    """Targets × devices. Each sighting's crowd is a rising stretch of the bystanders."""
    (names, owners), matches = bystanders, np.zeros((len(firsts), devices))
    for target in range(len(firsts)):
        for bystander in range(crowds[firsts[target], 0], crowds[firsts[target], 1]):
            for sighting in range(firsts[target] + 1, stops[target]):
                crowd = names[crowds[sighting, 0] : crowds[sighting, 1]]
                place = min(np.searchsorted(crowd, names[bystander]), len(crowd) - 1)
                if crowd[place] != names[bystander]:
                    break
            else:
                matches[target, owners[bystander]] = 1
    return matches
