"""What `Policy.place` is shown of a graph that has just arrived."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from mecsim.model.graphs.estimate import Estimate, estimate
from mecsim.model.graphs.flow import Flow
from mecsim.model.graphs.placement import Placement
from mecsim.model.graphs.prices import GraphPrices
from mecsim.model.plugins.decision import DROP, OFFLOAD

if TYPE_CHECKING:
    from networkx import DiGraph


class Moment(Protocol):
    """How things stand as it arrives."""

    def level_of(self, device: int) -> float: ...
    def cycles_queued(self, device: int) -> float: ...
    def node_backlog(self, node: int) -> float: ...


@dataclass(slots=True, eq=False)
class GraphTask:
    """One task that is a graph. It is valid only while `place` runs."""

    type: int  # its position in `context.type_names`
    device: int
    slot: int
    node: int  # to which the device is attached
    deadline: float  # in seconds
    action: int  # as `decide` chose it
    flow: Flow
    _prices_at: Callable[..., GraphPrices]
    _moment: Moment

    @property
    def graph(self) -> "DiGraph[str]":
        """Each step has `cycles` and `pinned`, and each edge has `bits`."""
        return self.flow.graph

    @property
    def prices(self) -> GraphPrices:
        """The device's and the node's speeds and powers, flat out."""
        return self._prices_at(None, None)

    @property
    def battery(self) -> float:
        """The joules that the device has left, which are infinite without a battery."""
        return self._moment.level_of(self.device)

    @property
    def cpu_backlog(self) -> float:
        """The cycles that are queued on the device."""
        return self._moment.cycles_queued(self.device)

    @property
    def node_backlog(self) -> float:
        """The seconds of one core's work that its node holds."""
        return self._moment.node_backlog(self.node)

    def estimate(self, placement: Placement) -> Estimate:
        """Its `latency` and `energy` if nothing else were queued, at the mean rate."""
        if not isinstance(placement, Placement):
            raise TypeError(f"estimate takes a mecsim.Placement, not {type(placement).__name__}")
        prices = self._prices_at(placement.frequency, placement.power)
        return estimate(self.flow.routes(placement), prices)


def as_decided(task: GraphTask) -> Placement | None:
    """Computing is all steps on the device, and offloading is all that can be at the node."""
    if task.action == DROP:
        return None
    return task.flow.offloaded if task.action == OFFLOAD else task.flow.computed
