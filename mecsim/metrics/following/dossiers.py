"""What is known of every pseudonym: when and where it began and ended, and what it sent."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.errors import InputError, PluginError
from mecsim.metrics.following.stays import StayLog, Stays
from mecsim.model.jit.arrays import Floats, Integers, Records, in_place
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.pricing.prices import NONE

MAX_PSEUDONYMS, MAX_STAYS = 3_000_000, 20_000_000
MAX_COMPARISONS = 5_000_000_000  # of a pseudonym with a track, where each upload has its own
_MOST_TYPES = 16  # further ones share their counts with these

DOSSIER = np.dtype(
    [
        ("pseudonym", "i8"),
        ("born", "i8"),  # the slot in which it was issued
        *((name, "i4") for name in ("first_slot", "last_slot", "first_node", "last_node")),
        ("heard", "i4"),  # in so many slots
        ("starts", "i4"),
        ("speed", "f8"),  # the sum of the logarithms of its rates
        ("speed_squared", "f8"),
    ],
    align=True,
)


class Files(NamedTuple):
    """In the order in which the pseudonyms were issued, and then of their numbers."""

    dossiers: Records
    types: Records  # pseudonyms × types: the uploads that started
    stays: Stays
    places: Integers  # by row, as `Dossiers.add` gave them out: its place here


def require_room(outline: Outline, observer: str) -> None:
    life, scenario = outline.privacy.pseudonym_life, outline.scenario
    pseudonyms = outline.task_count if life else 0
    if isinstance(life, float):
        lives = math.ceil(scenario.slots * scenario.slot / life)
        pseudonyms = min(pseudonyms, outline.device_count * lives)
    if pseudonyms > MAX_PSEUDONYMS:
        raise InputError(
            f"{observer} takes up to {MAX_PSEUDONYMS:,} pseudonyms, and this run would have about "
            f"{pseudonyms:,.0f}. Set privacy.pseudonym_life to a longer time, or lower slots"
        )
    if life == "upload" and pseudonyms * outline.device_count > MAX_COMPARISONS:
        raise InputError(
            f"{observer} compares each upload's pseudonym with every device's track, and uploads × "
            f"devices would pass its limit of {MAX_COMPARISONS:,}. Set privacy.pseudonym_life to a "
            "time, or lower slots"
        )


class Dossiers:
    def __init__(self, knowledge: Knowledge, observer: str) -> None:
        self._truth, self._observer = knowledge.truth, observer
        self._index, self._count = np.empty(0, np.int32), 0  # a hash table of rows, and how many
        self._dossiers, self._stays = np.zeros(0, DOSSIER), StayLog()
        counted = np.int8 if knowledge.lives.each_upload else np.int32
        self._types = np.zeros((0, min(knowledge.type_count, _MOST_TYPES)), counted)

    def add(self, uploads: Uploads) -> Integers:
        """Take in a list of uploads, and return each entry's row."""
        names, nodes = np.array(uploads.pseudonym, np.int64), uploads.node
        if self._count + len(names) > len(self._dossiers):
            self._make_room(self._count + len(names))
        rows = np.empty(len(names), np.int64)
        self._count = _find(names, self._index, self._dossiers, self._count, rows)
        if self._count > MAX_PSEUDONYMS or self._stays.size > MAX_STAYS:
            raise PluginError(
                f"{self._observer} takes up to {MAX_PSEUDONYMS:,} pseudonyms and {MAX_STAYS:,} "
                f"changes of node, and passed that in slot {uploads.start:,}. Lower slots, or "
                "lengthen privacy.pseudonym_life or the policy's regroup."
            )
        heard = uploads.slot, rows, nodes, uploads.type, uploads.first
        _note(heard, uploads.length, uploads.bits, self._dossiers, self._types)
        self._stays.add(uploads.slot, rows, nodes)
        return rows

    def closed(self) -> Files:
        """After the run."""
        dossiers, types = self._dossiers[: self._count], self._types[: self._count]
        stays = self._stays.stays()
        del self._dossiers, self._types, self._index, self._stays
        dossiers["born"] = self._truth.births(dossiers["pseudonym"])
        order = np.lexsort((dossiers["pseudonym"], dossiers["born"]))
        for column in (*(dossiers[name] for name in DOSSIER.names or ()), *types.T):
            column[:] = column[order]  # one at a time, since a copy of all would be large
        places = np.argsort(order).astype(np.int32)
        stays.holder[:] = places[stays.holder]
        return Files(dossiers, types, stays, places)

    def _make_room(self, rows: int) -> None:
        known = self._dossiers["pseudonym"][: self._count].copy()
        self._dossiers = _with_room(self._dossiers, rows)
        self._types = _with_room(self._types, rows)
        self._index = np.full(2 * len(self._dossiers), NONE, np.int32)
        _find(known, self._index, self._dossiers, 0, np.empty_like(known))


def _with_room(table: Records, rows: int) -> Records:
    larger = np.zeros((rows + rows // 4, *table.shape[1:]), table.dtype)
    larger[: len(table)] = table
    return larger


@in_place
def _find(names: Integers, index: Integers, dossiers: Records, count: int, rows: Integers) -> int:
    """Set each pseudonym's row, and return how many there now are. A dict would take far more."""
    for entry in range(len(names)):
        place = names[entry] % len(index)
        while index[place] != NONE and dossiers[index[place]].pseudonym != names[entry]:
            place = (place + 1) % len(index)
        if index[place] == NONE:
            index[place], dossiers[count].pseudonym = count, names[entry]
            count += 1
        rows[entry] = index[place]
    return count


@in_place
def _note(heard: Any, lengths: Floats, sizes: Floats, dossiers: Records, counts: Records) -> None:
    slots, rows, nodes, types, first = heard
    for entry in range(len(rows)):
        own = dossiers[rows[entry]]
        if not own.heard:
            own.first_slot, own.first_node = slots[entry], nodes[entry]
        own.last_slot, own.last_node = slots[entry], nodes[entry]
        is_timed = lengths[entry] > 0 and sizes[entry] > 0
        speed = math.log(sizes[entry] / lengths[entry]) if is_timed else 0.0
        own.heard, own.starts = own.heard + 1, own.starts + first[entry]
        own.speed, own.speed_squared = own.speed + speed, own.speed_squared + speed**2
        counts[rows[entry], types[entry] % counts.shape[1]] += first[entry]
