"""The one stage between the air and the observers. It says what the nodes make of each sender."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.stages import Report
from mecsim.engine.watching.cipher import Cipher
from mecsim.engine.watching.renames import Renames
from mecsim.engine.world import World
from mecsim.errors import PluginError
from mecsim.inputs.schema.privacy import Privacy
from mecsim.model.block import Channels
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.lives import Lives
from mecsim.model.plugins.uploads import Air, Uploads
from mecsim.model.segments import STARTS_IN_A_SLOT


class UndeclaredRenames(PluginError):
    """The observers were set up for other pseudonyms, so the run must start again."""


def lives_of(world: World, privacy: Privacy, *, renamed: bool) -> Lives:
    life, scenario = privacy.pseudonym_life, world.scenario
    is_timed = isinstance(life, float) and scenario.first_slot(life) < scenario.slots
    return Lives(
        period=max(float(life or 0) / scenario.slot, 1) if is_timed else math.inf,
        each_upload=life == "upload",
        renamed=renamed,
        warmup=world.measured_slots.start,
    )


class Pseudonyms:
    """Each device keeps one pseudonym. It is its own number, which is how observers score."""

    def __init__(self, world: World) -> None:
        self.lives, self._devices = Lives(warmup=world.measured_slots.start), world.device_count

    def uploads(self, air: Air, channels: Channels, *, as_list: bool) -> Uploads:
        """An observer's watch starts as the warm-up ends, and it counts slots from there."""
        return Uploads(self._as_watched(air), partial(channels.nodes, air.cells), as_list)

    def senders(self, report: Report) -> Integers:
        """Of its jobs."""
        return np.asarray(report.jobs["device"])

    def at(self, cells: Cells) -> Integers:
        """Of uploads that would be the first to start in some cells."""
        return cells.device

    def devices(self, pseudonyms: ArrayLike) -> Integers:
        return np.asarray(pseudonyms)

    def births(self, pseudonyms: ArrayLike) -> Integers:
        return np.zeros(np.shape(pseudonyms), np.int64)

    def rename(self, cells: Cells) -> None:
        raise UndeclaredRenames(
            f"slot {cells.slot[0]}: a decision renames a device, but the observers were not told "
            "to expect that. Set renames = True on the policy's class."
        )

    def forget_before(self, slot: int) -> None:
        """Take in that no upload which began before this slot is still under way."""

    def _as_watched(self, air: Air) -> Air:
        if not (before := self.lives.warmup):
            return air
        cells = air.cells
        slots = range(cells.slots.start - before, cells.slots.stop - before)
        heard = Cells(slots, cells.devices, read_only(cells.slot - before), cells.device)
        return replace(air, cells=heard)


class ChangingPseudonyms(Pseudonyms):
    """A pseudonym is the device and the start of its life, enciphered. So none needs keeping."""

    def __init__(self, world: World, lives: Lives) -> None:
        super().__init__(world)
        self.lives, self._cipher = lives, Cipher(world.stream("pseudonym"))
        self._renames, self._slots = Renames(self._devices), world.scenario.slots

    def uploads(self, air: Air, channels: Channels, *, as_list: bool) -> Uploads:
        """An entry for each slot and pseudonym, in that order, so that its place tells nothing."""
        segments, slots = air.segments[air.segments["length"] > 0], air.cells.slots
        names = self._of(segments["began"], segments["device"])
        order = np.lexsort((names, segments["slot"]))
        segments, names = segments[order], names[order]
        entries = np.flatnonzero(np.diff(segments["slot"], prepend=-1) | np.diff(names, prepend=-1))
        slot, device, types = (read_only(segments[n][entries]) for n in ("slot", "device", "type"))
        place = read_only((np.arange(len(slot)) - slot.searchsorted(slot)).astype(np.int32))
        cells = Cells(slots, max(self._devices, int(place.max(initial=0)) + 1), slot, place)
        senders = Cells(slots, self._devices, slot, device, ordered=False)

        def measure() -> list[Floats]:
            return [np.add.reduceat(segments[name], entries) for name in ("length", "bits")]

        heard = Air(cells, types, np.logical_or.reduceat(segments["first"], entries), measure)
        nodes = partial(channels.nodes, senders)
        return Uploads(self._as_watched(heard), nodes, as_list, _pseudonyms=names[entries])

    def senders(self, report: Report) -> Integers:
        jobs, segments = report.jobs, report.air.itemised
        began = (
            jobs["slot"] * STARTS_IN_A_SLOT
            if segments is None
            else segments["began"][segments["last"]]
        )
        return self._of(began, jobs["device"])

    def at(self, cells: Cells) -> Integers:
        return self._of(cells.slot * STARTS_IN_A_SLOT, cells.device)

    def devices(self, pseudonyms: ArrayLike) -> Integers:
        return self._deciphered(pseudonyms)[1]

    def births(self, pseudonyms: ArrayLike) -> Integers:
        return self._deciphered(pseudonyms)[0] // STARTS_IN_A_SLOT

    def _deciphered(self, pseudonyms: ArrayLike) -> tuple[Integers, Integers]:
        numbers = np.asarray(pseudonyms)
        if not numbers.size or numbers.dtype.kind in "iu":
            born, devices = np.divmod(self._cipher.reveal(numbers.ravel()), self._devices)
            if (born < self._slots * STARTS_IN_A_SLOT).all():
                return born.reshape(numbers.shape), devices.reshape(numbers.shape)
        raise PluginError(
            "an observer gave numbers that are no pseudonyms. Take them from uploads.pseudonym "
            "where something was sent, and keep them as 64-bit integers, which floats would round."
        )

    def rename(self, cells: Cells) -> None:
        if self.lives.renamed:
            self._renames.add(cells)
        elif not self.lives.each_upload:
            super().rename(cells)

    def forget_before(self, slot: int) -> None:
        self._renames.forget_before(slot)

    def _of(self, began: Integers, devices: Integers) -> Integers:
        """The pseudonyms of the uploads that began then."""
        if not (lives := self.lives).each_upload:
            slots = began // STARTS_IN_A_SLOT
            born = lives.start_of(slots - lives.warmup) + lives.warmup
            if lives.renamed:
                born = np.maximum(born, self._renames.latest(slots, devices))
            began = born * STARTS_IN_A_SLOT
        return self._cipher.hide(began * self._devices + devices)
