"""A discrete-event simulator for privacy in mobile edge computing.

Every public name is listed in docs/interface.md. Each is imported when it is first used, so that
the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mecsim.exports import on_first_use

if TYPE_CHECKING:
    from mecsim import diagnosis, plot, policies, projection
    from mecsim.api.simulation import load, run, sweep
    from mecsim.engine.processes import Run
    from mecsim.engine.submissions import Fate
    from mecsim.errors import InputError, MecsimWarning, PluginError, RunsFailed
    from mecsim.experiment.manifest import read_results
    from mecsim.experiment.results import Results
    from mecsim.grouping import group
    from mecsim.inputs.scenario import Scenario
    from mecsim.inputs.units import Bits, Cycles, Hertz, Joules, Seconds, Share, Watts
    from mecsim.model.city import Loads, Mobility, Network, Request, Routing, Terrain
    from mecsim.model.column import Column
    from mecsim.model.context import Context
    from mecsim.model.moments import Moments
    from mecsim.model.outcomes import Outcomes
    from mecsim.model.outline import Outline
    from mecsim.model.plugins import InformedObserver, Metric, Observer, Policy
    from mecsim.model.records import Action, Controls, Decision, Outcome
    from mecsim.model.uploads import Knowledge, Uploads
    from mecsim.model.window import Window
    from mecsim.model.workload import CostRecord, Measurement, Workload

_MODULES = ("diagnosis", "plot", "policies", "projection")
_NAMES = {
    "api.simulation": "load run sweep",
    "engine.processes": "Run",
    "engine.submissions": "Fate",
    "errors": "InputError MecsimWarning PluginError RunsFailed",
    "experiment.manifest": "read_results",
    "experiment.results": "Results",
    "grouping": "group",
    "inputs.scenario": "Scenario",
    "inputs.units": "Bits Cycles Hertz Joules Seconds Share Watts",
    "model.city": "Loads Mobility Network Request Routing Terrain",
    "model.column": "Column",
    "model.outline": "Outline",
    "model.context": "Context",
    "model.moments": "Moments",
    "model.plugins": "InformedObserver Metric Observer Policy",
    "model.records": "Action Controls Decision Outcome",
    "model.outcomes": "Outcomes",
    "model.uploads": "Knowledge Uploads",
    "model.window": "Window",
    "model.workload": "CostRecord Measurement Workload",
}
_public_name = on_first_use(__name__, _NAMES)

__all__ = [
    "Action", "Bits", "Column", "Context", "Controls", "CostRecord", "Cycles", "Decision", "Fate",
    "Hertz", "InformedObserver", "InputError", "Joules", "Knowledge", "Loads", "Measurement",
    "MecsimWarning", "Metric", "Mobility", "Moments", "Network", "Observer", "Outcome", "Outcomes",
    "Outline", "PluginError", "Policy", "Request", "Results", "Routing", "Run", "RunsFailed",
    "Scenario", "Seconds", "Share", "Terrain", "Uploads", "Watts", "Window", "Workload",
    "diagnosis", "group", "load", "plot", "policies", "projection", "read_results", "run", "sweep",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"mecsim.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("mecsim")
    return _public_name(name)


def __dir__() -> list[str]:
    return __all__
