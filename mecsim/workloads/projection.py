"""Where release 0.1 kept this workload."""

from mecsim.projection.workload import Projection

__all__ = ["Projection"]
