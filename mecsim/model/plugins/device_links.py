"""Every device's link at one moment, for a policy that plans by where the devices are."""

from numpy.typing import ArrayLike

from mecsim.model.block import Channels
from mecsim.model.jit.arrays import Floats, Integers


class Links:
    """Arrays are by device."""

    def __init__(self, channels: Channels, slot: int) -> None:
        self._channels, self._slot = channels, slot
        self.prices = prices = channels.prices_in(slot)
        self.mean_gain: Floats = prices.mean_gain
        self.bandwidth: Floats = prices.bandwidth

    @property
    def node(self) -> Integers:
        """It is -1 for a device that is absent."""
        return self._channels.nodes_in(self._slot)

    @property
    def position(self) -> Floats:
        """Rows of x and y, which are NaN for a device that is absent."""
        return self._channels.places_in(self._slot)

    def fake_airtime(self, task_type: ArrayLike, duration: ArrayLike) -> Floats:
        """As the window's."""
        types = self.prices.fake_types(task_type, self.mean_gain.shape)
        return self.prices.fake_airtime(types, duration)
