"""Graphs that run, but probably not as they were meant to."""

from collections.abc import Iterator

from mecsim.engine.graphs.quotes import GraphQuotes
from mecsim.engine.world import World
from mecsim.model.graphs.estimate import estimate
from mecsim.model.physics import ROUNDING
from mecsim.policies.offloading.least_energy import least_energy

_MOST_JUDGED = 20  # types, and classes of device


def doubtful_graphs(world: World) -> Iterator[str]:
    names, error = list(world.types), world.scenario.origin.error
    for position, flow in list(world.catalogue.graphs.items())[:_MOST_JUDGED]:
        at = "tasks", "types", names[position], "graph"
        if not any(flow.pinned[step] for step in flow.routes(flow.computed).sources):
            doubt = (
                "no step is pinned that starts it, so all of it can run at the node with nothing "
                "uploaded. Begin with a pinned step that has the input, even one of 0 cycles"
            )
            yield str(error(at, doubt))
        if world.log and world.log.mean_size(position) is not None:
            yield str(error(at, "the log's sizes do nothing to a graph, whose edges give its bits"))
        if not _can_be_in_time(world, position):
            doubt = (
                f"'{names[position]}' would be late even on an idle device and node, however it is "
                "placed. Check its deadline, cycles and bits. Each step also takes at least a slot"
            )
            yield str(error(at, doubt))


def _can_be_in_time(world: World, position: int) -> bool:
    """On the best-placed device of some class."""
    flow, deadline = world.catalogue.graphs[position], world.catalogue.deadlines[position][-1]
    quotes, extremes = GraphQuotes(world), (flow.routes(flow.computed), flow.routes(flow.offloaded))
    quotes.use(world, world.prices.hardware)
    by_gain = world.mean_gains.argsort().tolist()
    for device in list({world.device_class[n]: n for n in by_gain}.values())[:_MOST_JUDGED]:
        place = world.prices.classes[device], world.mean_gains[device], world.attached[device]
        prices = quotes.prices(*(value.item() for value in place))
        if any(estimate(route, prices).latency <= deadline * ROUNDING for route in extremes):
            return True
        if least_energy(flow, prices, deadline)[0]:
            return True
    return False
