"""The built-in metrics."""

from mecsim.metrics.continuity import Continuity
from mecsim.metrics.following.home import Home
from mecsim.metrics.following.tracking import Tracking
from mecsim.metrics.leak import Leak
from mecsim.metrics.learned import Learned
from mecsim.metrics.length import Length
from mecsim.metrics.observers import Frequency, Linking, Sequence
from mecsim.metrics.places import Places
from mecsim.metrics.sightings import Sightings
from mecsim.metrics.timing import Timing
from mecsim.metrics.usage import Usage

__all__ = [
    "Continuity",
    "Frequency",
    "Home",
    "Leak",
    "Learned",
    "Length",
    "Linking",
    "Places",
    "Sequence",
    "Sightings",
    "Timing",
    "Tracking",
    "Usage",
]
