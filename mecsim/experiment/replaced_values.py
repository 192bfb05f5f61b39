"""Says when a file's column replaces a value that the scenario gives."""

from collections.abc import Iterator

import numpy as np

from mecsim.inputs.city import Sites
from mecsim.inputs.documents import Key
from mecsim.inputs.places import Points
from mecsim.inputs.replay import Log
from mecsim.inputs.scenario import Scenario
from mecsim.inputs.sections import Edge, Tasks

_USUAL_EDGE, _USUAL_TASKS = Edge.model_validate({}), Tasks.model_validate({})


def replaced_by_sites(scenario: Scenario, nodes: Sites, sites: Points) -> Iterator[str]:
    edge, overridden = scenario.edge, {target for target, _ in scenario.origin.overridden}
    for name in ("cores", "frequency") if edge else ():
        at, count = ("edge", name), np.count_nonzero(~np.isnan(getattr(sites, name)))
        is_own = at in overridden or getattr(edge, name) != getattr(_USUAL_EDGE, name)
        is_typed = edge and name in edge.model_fields_set and not getattr(nodes.columns, name)
        if count and (is_own or is_typed):
            doubt = (
                f"a column of {sites.path.name} replaces this for {count:,} of the {len(sites):,} "
                "nodes. If it should not, name that column in nodes.ignore"
            )
            yield str(scenario.origin.error(at, doubt))


def replaced_by_log(scenario: Scenario, log: Log) -> Iterator[str]:
    """A sweep of such a value is refused, since all its points would be one."""
    tasks, origin = scenario.tasks, scenario.origin
    types = {} if isinstance(tasks.types, int) else tasks.types
    problem = "this does nothing, since the log has its own"
    advice = "To use this value, name the log's column in tasks.replay.ignore"
    for name in (name for name in ("size", "deadline") if getattr(log, name) is not None):
        overridden = {at: by for at, by in origin.overridden if at[:2] == ("tasks", name)}
        if swept := next((at for at, source in overridden.items() if source), None):
            raise origin.error(swept, f"{problem}. {advice}")
        keys: list[Key] = list(overridden)
        if not keys and getattr(tasks, name) != getattr(_USUAL_TASKS, name):
            keys.append(("tasks", name))
        keys += [("tasks", "types", n, name) for n in types if getattr(types[n], name, None)]
        yield from (str(origin.error(at, f"{problem}. {advice}")) for at in keys)
