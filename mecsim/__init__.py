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
    from mecsim.engine.processes.door import Run
    from mecsim.engine.processes.submissions import Fate
    from mecsim.errors import InputError, MecsimWarning, PluginError, RunsFailed
    from mecsim.experiment.storage.manifest import read_results
    from mecsim.experiment.storage.results import Results
    from mecsim.grouping import group
    from mecsim.inputs.schema.scenario import Scenario
    from mecsim.inputs.schema.units import Bits, Cycles, Hertz, Joules, Seconds, Share, Watts
    from mecsim.model.graphs.placement import Placement
    from mecsim.model.plugins.bases import InformedObserver, Metric, Observer, Policy
    from mecsim.model.plugins.city import Loads, Mobility, Network, Request, Routing, Terrain
    from mecsim.model.plugins.column import Column
    from mecsim.model.plugins.context import Context
    from mecsim.model.plugins.decision import Action, Controls, Decision, Outcome
    from mecsim.model.plugins.graph_task import GraphTask
    from mecsim.model.plugins.moments import Moments
    from mecsim.model.plugins.naming import NamingObserver
    from mecsim.model.plugins.outcomes import Outcomes
    from mecsim.model.plugins.outline import Outline
    from mecsim.model.plugins.propagation import Propagation, RadioLinks, Scene
    from mecsim.model.plugins.server import Job, Server
    from mecsim.model.plugins.uploads import Knowledge, Uploads
    from mecsim.model.plugins.verdicts import Guesses
    from mecsim.model.plugins.window import Window
    from mecsim.model.plugins.workload import CostRecord, Measurement, Workload
    from mecsim.model.radio.urban import Uma, Umi

_MODULES = ("diagnosis", "plot", "policies", "projection")
_NAMES = {
    "api.simulation": "load run sweep",
    "engine.processes.door": "Run",
    "engine.processes.submissions": "Fate",
    "errors": "InputError MecsimWarning PluginError RunsFailed",
    "experiment.storage.manifest": "read_results",
    "experiment.storage.results": "Results",
    "grouping": "group",
    "inputs.schema.scenario": "Scenario",
    "inputs.schema.units": "Bits Cycles Hertz Joules Seconds Share Watts",
    "model.graphs.placement": "Placement",
    "model.plugins.graph_task": "GraphTask",
    "model.plugins.city": "Loads Mobility Network Request Routing Terrain",
    "model.plugins.column": "Column",
    "model.plugins.outline": "Outline",
    "model.plugins.context": "Context",
    "model.plugins.moments": "Moments",
    "model.plugins.bases": "InformedObserver Metric Observer Policy",
    "model.plugins.decision": "Action Controls Decision Outcome",
    "model.plugins.outcomes": "Outcomes",
    "model.plugins.naming": "NamingObserver",
    "model.plugins.server": "Job Server",
    "model.plugins.uploads": "Knowledge Uploads",
    "model.plugins.verdicts": "Guesses",
    "model.plugins.window": "Window",
    "model.plugins.workload": "CostRecord Measurement Workload",
    "model.plugins.propagation": "Propagation RadioLinks Scene",
    "model.radio.urban": "Uma Umi",
}
_public_name = on_first_use(__name__, _NAMES)

__all__ = [
    "Action", "Bits", "Column", "Context", "Controls", "CostRecord", "Cycles", "Decision", "Fate",
    "GraphTask", "Guesses", "Hertz", "InformedObserver", "InputError", "Job", "Joules", "Knowledge",
    "Loads", "Measurement", "MecsimWarning", "Metric", "Mobility", "Moments", "NamingObserver",
    "Network", "Observer", "Outcome", "Outcomes", "Outline", "Placement", "PluginError", "Policy",
    "Propagation", "RadioLinks", "Request", "Results", "Routing", "Run", "RunsFailed", "Scenario",
    "Scene", "Seconds", "Server", "Share", "Terrain", "Uma", "Umi", "Uploads", "Watts", "Window",
    "Workload",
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
