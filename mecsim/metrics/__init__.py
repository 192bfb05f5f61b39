"""The built-in metrics."""

from mecsim.metrics.continuity import Continuity
from mecsim.metrics.learned import Learned
from mecsim.metrics.length import Length
from mecsim.metrics.observers import Frequency, Linking, Sequence
from mecsim.metrics.places import Places
from mecsim.metrics.timing import Timing

__all__ = [
    "Continuity",
    "Frequency",
    "Learned",
    "Length",
    "Linking",
    "Places",
    "Sequence",
    "Timing",
]
