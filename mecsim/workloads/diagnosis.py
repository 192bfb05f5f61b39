"""Where release 0.1 kept this workload."""

from mecsim.diagnosis.workload import Diagnosis

__all__ = ["Diagnosis"]
