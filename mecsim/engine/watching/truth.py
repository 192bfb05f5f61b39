"""Answers an observer that marks its own work."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.radio import channels as radio
from mecsim.engine.watching.pseudonyms import Pseudonyms
from mecsim.model.block import Channels
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.uploads import Air, Uploads


class Scene:
    """What is behind the slots that the observers are being shown."""

    def __init__(self, context: Context, unmasked: Pseudonyms) -> None:
        self.context, self._unmasked = context, unmasked

    def turn_to(self, air: Air, channels: Channels) -> None:
        self._air, self.channels = air, channels
        self._uploads: Uploads | None = None

    def uploads(self) -> Uploads:
        if self._uploads is None:
            self._uploads = self._unmasked.uploads(self._air, self.channels, as_list=True)
        return self._uploads

    def attachments(self) -> tuple[Integers, Integers]:
        where, slots = cast(radio.Channels, self.channels).where, self._air.cells.slots
        starts = where.first + np.arange(len(where.node)) * where.step
        own = slice(starts.searchsorted(slots.start, "right") - 1, starts.searchsorted(slots.stop))
        return starts[own].clip(slots.start) - self._unmasked.lives.warmup, where.node[own]

    def cells(self, slot: ArrayLike, device: ArrayLike) -> Cells:
        """From an observer's slots to the run's."""
        slots, count, before = (
            self._air.cells.slots,
            self.context.device_count,
            self._unmasked.lives.warmup,
        )
        asked = Cells.asked(range(slots.start - before, slots.stop - before), count, slot, device)
        return Cells(slots, count, asked.slot + before, asked.device, ordered=False)


class RunTruth:
    """The `Truth`, for the observers that are shown one kind of pseudonyms."""

    def __init__(self, scene: Scene, pseudonyms: Pseudonyms) -> None:
        self._scene, self._pseudonyms = scene, pseudonyms

    @property
    def homes(self) -> Floats | None:
        return self._scene.context.homes

    @property
    def profiles(self) -> Floats:
        return self._scene.context.profiles

    def devices(self, pseudonyms: ArrayLike) -> Integers:
        return self._pseudonyms.devices(pseudonyms)

    def births(self, pseudonyms: ArrayLike) -> Integers:
        return self._pseudonyms.births(pseudonyms) - self._pseudonyms.lives.warmup

    @property
    def uploads(self) -> Uploads:
        return self._scene.uploads()

    def nodes(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        return self._scene.channels.nodes(self._scene.cells(slot, device))

    def attachments(self) -> tuple[Integers, Integers]:
        return self._scene.attachments()

    def best_nodes(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        channels, cells = self._scene.channels, self._scene.cells(slot, device)
        if channels.coverage is None or not len(cells):
            return channels.nodes(cells)
        return channels.coverage.best(channels.positions(cells), cells.device)

    def positions(self, slot: ArrayLike, device: ArrayLike) -> Floats:
        return self._scene.channels.positions(self._scene.cells(slot, device))
