"""Runs of one scenario, stepped a slot at a time, with each device's reward."""

import warnings
from copy import copy
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from mecsim.engine.accounting.metered_book import MeteredBook
from mecsim.errors import InputError, MecsimWarning
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import STRONGEST
from mecsim.experiment.plan import Plan
from mecsim.experiment.running.job import Job, Trial
from mecsim.gym.interface import Interface
from mecsim.inputs import loading
from mecsim.inputs.loading import ScenarioLike
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats

_STAND_IN = {"policies": [{"use": "local", "label": "agent"}], "replications": 1, "figures": []}
_REPLICATIONS = 2**53  # to draw from: so many that no two environments meet, and exact as floats

# By an interface's id, the episodes that it was last set up for.
_served: WeakValueDictionary[int, "Episodes"] = WeakValueDictionary()


class Episodes:
    def __init__(
        self, scenario: ScenarioLike | None, interface: Interface | None, reward_scale: float | None
    ) -> None:
        self.scenario = loading.load({} if scenario is None else scenario, _STAND_IN)
        if self.scenario.sweep:
            key = next(iter(self.scenario.sweep))
            problem = (
                f"an environment is one point. Fix each key: mecsim.load(path, {{'{key}': …}})"
            )
            raise self.scenario.origin.error(("sweep",), problem)
        if reward_scale is not None and not 0 < reward_scale < np.inf:
            raise InputError(f"reward_scale must be above 0, not {reward_scale!r}.")
        self.interface = self._given_interface = interface or Interface()
        self._job, doubts = _first_job(self.scenario)
        for text in doubts:
            warnings.warn(text, MecsimWarning, stacklevel=2)
        self._replication = 0
        self._begin()
        self._seeded: np.random.Generator | None = None
        context = self._trial.simulation.context
        self.device_count = context.device_count
        self.reward_scale = float(reward_scale or context.drop_cost.mean() or 1)

    @property
    def done(self) -> bool:
        return self._trial.simulation.done

    def reset(self, seed: int | None, generator: np.random.Generator) -> Any:
        """Start replication 0 under a seed, and the next ones in turn for as long as the
        environment keeps the generator that the seed gave it. Any other draws the replication.
        """
        if seed is not None:
            self._replication, self._seeded = 0, generator
        elif generator is self._seeded:
            self._replication += 1
        else:
            self._replication, seed = int(generator.integers(_REPLICATIONS)), self.scenario.seed
        case = self._job.case
        if seed is not None and seed != case.world.scenario.seed:
            if case.world.measured:  # workloads are fitted under the seed too
                self._job = _first_job(loading.load(self.scenario, {"seed": seed}))[0]
            else:
                reseeded = case.world.scenario.model_copy(update={"seed": seed})
                world = replace(case.world, scenario=reseeded)
                self._job = replace(self._job, case=replace(case, world=world))
        self._begin()
        return self._observation

    def step(self, action: Any) -> tuple[Any, Floats, dict[str, Any]]:
        """Return the next observation, the rewards and the information. The last one repeats."""
        simulation, interface = self._trial.simulation, self.interface
        if simulation.done:
            raise InputError("the episode is over. Call reset().")
        simulation.apply(interface.decision(self.window, action))
        simulation.settle()
        rewards = interface.reward(self._book.read_meter(), self.window) / self.reward_scale
        if simulation.done:
            columns = self._trial.tables()["runs"]
            row = {name: np.asarray(values).item() for name, values in columns.items()}
            if scores := [row[name] for name in observer_columns(list(row))]:
                row.setdefault(STRONGEST, float(np.fmax.reduce(scores)))
            return self._observation.copy(), rewards, {"results": self._identity | row}
        self._look()
        return self._observation, rewards, {}

    def _begin(self) -> None:
        case = self._job.case
        world = replace(case.world, replication=self._replication)
        job = replace(self._job, case=replace(case, world=world))
        self._book, self._identity = MeteredBook(world), job.identity
        self._trial = Trial(job, book=self._book)
        self._take_interface()
        self.interface.setup(self._trial.simulation.context)
        self._look()

    def _take_interface(self) -> None:
        """Environments may be given the same one. The last to use it goes on with a copy."""
        given = self._given_interface
        if (last := _served.get(id(given), self)) is not self:
            last.interface = copy(given)
        self.interface, _served[id(given)] = given, self

    def _look(self) -> None:
        self.window = self._trial.simulation.observe()
        self._observation = self.interface.observation(self.window)


def _first_job(scenario: Scenario) -> tuple[Job, list[str]]:
    plan = Plan(scenario)
    plan.prepare()
    return next(plan.jobs()), plan.warnings
