"""The built-in ways to move."""

from mecsim.engine.city.mobilities.commute import Commute
from mecsim.engine.city.mobilities.speeds import Speeds
from mecsim.engine.city.mobilities.trace import Trace
from mecsim.engine.city.mobilities.waypoint import Waypoint

__all__ = ["Commute", "Speeds", "Trace", "Waypoint"]
