"""The base classes of policies and metrics.

A plug-in's options are its constructor's parameters, validated from their annotations, so a
dataclass declares them most briefly. Each run gets an instance of its own.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import ClassVar

from numpy.typing import ArrayLike

from mecsim.model.graphs.placement import Placement
from mecsim.model.jit.arrays import Integers
from mecsim.model.plugins.column import Column
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import Decision
from mecsim.model.plugins.graph_task import GraphTask, as_decided
from mecsim.model.plugins.moments import Moments
from mecsim.model.plugins.outcomes import Outcomes
from mecsim.model.plugins.outline import Checked
from mecsim.model.plugins.uploads import Knowledge, Uploads
from mecsim.model.plugins.window import Window


def takes_lists(plugin: "Policy | Measure", method: str) -> bool:
    """Only the class that wrote a method, or one below it, can say that it takes lists."""
    for owner in (plugin, *type(plugin).__mro__):
        if method in vars(owner):
            return "takes_lists" in vars(owner) and plugin.takes_lists
        if "takes_lists" in vars(owner) and owner is not plugin:
            return plugin.takes_lists
    return False


def honours_pseudonyms(observer: "Observer") -> bool:
    """A subclass that changes how it listens or guesses must say so again."""
    for owner in (observer, *type(observer).__mro__):
        if "honours_pseudonyms" in vars(owner):
            return observer.honours_pseudonyms
        if vars(owner).keys() & {"setup", "observe", "tip_off", "guess", "result"}:
            break
    return False


class Measure(Checked, ABC):
    """What metrics and observers share."""

    takes_lists: bool = False
    """Whether `observe` takes arrays with an entry for each task or upload, in place of grids."""

    columns: ClassVar[Mapping[str, Column]] = {}
    """The title, unit and meaning of any of its results, for tables and figures."""

    @abstractmethod
    def result(self) -> Mapping[str, ArrayLike]:
        """Return each column's name, with its number or its one-dimensional array."""


class Policy(Checked, ABC):
    """Decides what each device does in each slot. The engine does all the accounting."""

    windowed: bool = False
    """Whether `decide` takes many slots at once, and promises not to look ahead in them.

    It is read after `setup`, like those below.
    """

    takes_lists: bool = False
    """Whether a windowed `decide` takes arrays with an entry for each task, in place of grids."""

    follows_moves: bool = False
    """Whether each window of lists must end when devices move, as a window of grids does."""

    groups: Integers | None = None
    """Each device's anonymity group, for `devices.csv`, if the policy forms any."""

    groups_in_step: bool = False
    """Whether the members of a group share one slot phase, as they must if they signal.

    They then also wait for their modems alike.
    """

    groups_in_lockstep: bool = False
    """Whether, on a shared band, no member of a group in step sends faster than the others can."""

    attaches: bool = False
    """Whether it gives `Decision.attach`, so that each window must end at a handover step.

    Unless it says so, a policy whose first decision has no `attach` may be run twice.
    """

    renames: bool = False
    """Whether it gives `Decision.rename`, so that observers must expect new pseudonyms.

    It may then also give `groups` a new array as it decides.
    """

    steers_drain: bool = False
    """Whether to go on deciding after the last slot, with no tasks, while open work drains."""

    takes_graphs: bool = True
    """Whether it can run a scenario in which a type is a graph. It is read before `setup`."""

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        # A new rule must not inherit a promise that was made about the old one.
        if "decide" in vars(cls) and "windowed" not in vars(cls):
            cls.windowed = False
        if "place" in cls.__annotations__ and "place" not in vars(cls):
            cls.place = field()  # type: ignore[method-assign]  # an option, with no default

    def fixed_variants(self, context: Context) -> Sequence[int | None] | None:
        """By type, the only variant that its tasks and fakes may take, or None to allow all.

        It is asked before `setup`, and only where a type has variants.
        """
        return None

    def setup(self, context: Context) -> None:
        """Prepare, before the first slot."""

    @abstractmethod
    def decide(self, window: Window) -> Decision:
        """Choose an action for each task in the window."""

    def place(self, task: GraphTask) -> Placement | None:
        """Say where the steps of a graph run, as it arrives, or drop it with None.

        By default it follows the action that `decide` has chosen.
        """
        return as_decided(task)

    def changed(self, context: Context) -> None:
        """Take in that an event changed the channel, the arrivals or the node."""

    def finish(self) -> None:
        """Wind up, after the last slot."""

    def extra_columns(self) -> Mapping[str, float]:
        """Further columns for the run's row, asked for after `finish`."""
        return {}


class Metric(Measure):
    """Is fed every slot's final outcomes, in order, and adds columns to `runs.csv`."""

    def setup(self, context: Context) -> None:
        """Prepare, before the first slot."""

    @abstractmethod
    def observe(self, outcomes: Outcomes) -> None:
        """Take in the next slots."""


class Observer(Measure):
    """A metric that is shown only what the edge node sees."""

    honours_pseudonyms: bool = False
    """Whether it takes pseudonyms that change. Otherwise it is shown the devices' numbers."""

    def setup(self, knowledge: Knowledge) -> None:
        """Prepare, before the first slot."""

    @abstractmethod
    def observe(self, uploads: Uploads) -> None:
        """Take in the next slots."""


class InformedObserver(Observer):
    """An observer that is also told of some random slots in which its targets had a task."""

    moments: int = 20
    """How many it is told of for each target, at most. It is read after `setup`, like the next."""

    targets: Integers | None = None
    """The devices that it is told about. By default, all."""

    spans: Integers | None = None
    """For a `NamingObserver`: by target, the first slots that its moments are in."""

    @abstractmethod
    def tip_off(self, moments: Moments) -> None:
        """Take in the moments that fall in the slots which `observe` is about to be given."""
