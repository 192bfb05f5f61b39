"""Every device's link at one moment, for a policy that plans by where the devices are."""

from numpy.typing import ArrayLike

from mecsim.model.jit.arrays import Floats
from mecsim.model.pricing.prices import Prices


class Links:
    """Arrays are by device."""

    def __init__(self, prices: Prices) -> None:
        self._prices = prices
        self.mean_gain: Floats = prices.mean_gain
        self.bandwidth: Floats = prices.bandwidth

    def fake_airtime(self, task_type: ArrayLike, duration: ArrayLike) -> Floats:
        """As the window's."""
        types = self._prices.fake_types(task_type, self.mean_gain.shape)
        return self._prices.fake_airtime(types, duration)
