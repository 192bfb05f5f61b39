"""The observer that says which new pseudonym continues each old one."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from mecsim.metrics.following.dossiers import Dossiers, Files, require_room
from mecsim.metrics.following.links import Links, link
from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.bases import Observer
from mecsim.model.plugins.column import Column, TrackTable
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.verdicts import evenly
from mecsim.model.pricing.prices import NONE

_PEOPLE_ON_THE_MAP, _POINTS_ON_A_TRACK = 20, 200


class Tracking(Observer):
    """Knows when and where pseudonyms end and begin, and what they sent."""

    columns: ClassVar = {
        "tracked_share": Column(
            "Changes of pseudonym followed",
            "%",
            "The share of changes of pseudonym in which `tracking` links the old one to the right "
            "new one. Empty if pseudonyms never change.",
            "links right",
        ),
        "tracked_s": Column(
            "Time tracked",
            "s",
            "The time from a device's first pseudonym until `tracking` first errs or the run ends, "
            "as a mean over the devices that sent anything.",
            "tracked for",
        ),
    }
    takes_lists = honours_pseudonyms = True

    def check_scenario(self, outline: Outline) -> None:
        require_room(outline, "tracking")

    def setup(self, knowledge: Knowledge) -> None:
        self.knowledge, self._dossiers = knowledge, Dossiers(knowledge, "tracking")

    def observe(self, uploads: Uploads) -> None:
        self._dossiers.add(uploads.as_list())

    def result(self) -> Mapping[str, Any]:
        known, files = self.knowledge, self._dossiers.closed()
        links, owners = link(files, known), known.truth.devices(files.dossiers["pseudonym"])
        truly_before, born = _predecessors(owners), files.dossiers["born"].clip(0)
        has_link, is_right = truly_before != NONE, links.before == truly_before
        # A track errs as it misses a device's next pseudonym, or takes another's for it.
        errs = np.full(known.device_count, known.slots)
        for before in (truly_before, links.before):
            wrong = ~is_right & (before != NONE)
            np.minimum.at(errs, owners[before[wrong]], born[wrong])
        tracked = (errs[owners[~has_link]] - born[~has_link]) * known.slot
        return {
            "tracked_share": is_right[has_link].mean() if has_link.any() else math.nan,
            "tracked_s": tracked.mean() if len(tracked) else math.nan,
            "tracks": self._for_the_map(files, links, owners, np.flatnonzero(~has_link)),
        }

    def _for_the_map(
        self, files: Files, links: Links, owners: Integers, firsts: Integers
    ) -> TrackTable:
        """Where the tracker takes some people to be, having started on their first pseudonyms."""
        known, (slot, holder, node) = self.knowledge, files.stays
        tracks, shown = links.track[holder], [np.empty((2, 0), np.int64)]
        for first in firsts[owners[firsts] < _PEOPLE_ON_THE_MAP] if len(known.sites) else ():
            own = np.flatnonzero((tracks == links.track[first]) & (holder >= first))
            is_right = owners[holder[own]] == owners[first]
            own = own[np.diff(node[own] * 2 + is_right, prepend=-1) != 0]
            own = own[evenly(_POINTS_ON_A_TRACK)(len(own))]
            shown.append(np.array([np.full(len(own), owners[first]), own]))
        device, stay = np.hstack(shown)
        device, stay = (values[np.argsort(device, kind="stable")] for values in (device, stay))
        return TrackTable(
            device=device,
            time_s=(slot[stay] + known.lives.warmup) * known.slot,
            node=node[stay],
            is_right=owners[holder[stay]] == device,
        )


def _predecessors(owners: Integers) -> Integers:
    order, before = np.argsort(owners, kind="stable"), np.full(len(owners), NONE)
    goes_on = np.flatnonzero(np.diff(owners[order]) == 0)
    before[order[goes_on + 1]] = order[goes_on]
    return before
