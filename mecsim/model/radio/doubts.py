"""What a run must say about a propagation that is used outside its range."""

import math
from collections.abc import Iterator

import numpy as np

from mecsim.inputs.schema.validation import Origin
from mecsim.model.jit.arrays import Floats

PROPAGATION_KEY = ("channel", "propagation")

# In any large city somebody passes right by a node, which alone is not worth a warning.
_MOST_TOO_NEAR = 0.01


class Doubts:
    def __init__(self, origin: Origin) -> None:
        self._origin = origin
        self._warned: dict[str, None] = {}
        self._range = 0.0, math.inf
        self._links = self._too_near = self._too_far = 0

    def warn(self, doubt: str) -> None:
        self._warned[doubt] = None

    def count(self, distances: Floats, least: float, most: float) -> None:
        """Take in the lengths of some links that are in use, with NaN for the absent."""
        self._range = least, most
        self._links += int(np.count_nonzero(distances >= 0))
        self._too_near += int(np.count_nonzero(distances < least * (1 - 1e-9)))
        self._too_far += int(np.count_nonzero(distances > most * (1 + 1e-9)))

    def __iter__(self) -> Iterator[str]:
        return (str(self._origin.error(PROPAGATION_KEY, doubt)) for doubt in self._texts())

    def _texts(self) -> Iterator[str]:
        yield from self._warned
        least, most = self._range
        span = f"{least:g} to {most:,g} m" if most < math.inf else f"{least:g} m or more"
        outside = f"That distance is outside the model's range, which is {span} on the ground"
        if self._too_near > _MOST_TOO_NEAR * self._links:
            yield (
                f"devices are within {least:g} m of their nodes over {_MOST_TOO_NEAR:.0%} of the "
                f"time. {outside}"
            )
        if self._too_far:
            yield f"a device is over {most:,g} m from its node. {outside}"
