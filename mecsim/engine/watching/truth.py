"""Answers an observer that marks its own work."""

from numpy.typing import ArrayLike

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
        return getattr(self._scene.context, "homes", None)

    @property
    def profiles(self) -> Floats:
        return self._scene.context.profiles

    def devices(self, pseudonyms: ArrayLike) -> Integers:
        return self._pseudonyms.devices(pseudonyms)

    @property
    def uploads(self) -> Uploads:
        return self._scene.uploads()

    def nodes(self, slot: ArrayLike, device: ArrayLike) -> Integers:
        return self._scene.channels.nodes(self._scene.cells(slot, device))

    def positions(self, slot: ArrayLike, device: ArrayLike) -> Floats:
        return self._scene.channels.positions(self._scene.cells(slot, device))
