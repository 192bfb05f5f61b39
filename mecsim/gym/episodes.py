"""Runs of one scenario, stepped a slot at a time, with each device's reward."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mecsim.engine.accounting.metered_book import MeteredBook
from mecsim.errors import InputError, MecsimWarning
from mecsim.experiment.analysis.anonymity import observer_columns
from mecsim.experiment.analysis.glossary import STRONGEST
from mecsim.experiment.plan import Plan
from mecsim.experiment.running.job import Job, Trial
from mecsim.gym.interface import Interface, given_or_usual, is_idle
from mecsim.gym.lending import lend
from mecsim.inputs import loading
from mecsim.inputs.loading import ScenarioLike
from mecsim.inputs.schema.scenario import Scenario
from mecsim.inputs.schema.units import Joules
from mecsim.inputs.schema.validation import validated_number
from mecsim.metrics.leak import leaked_bits
from mecsim.model.jit.arrays import Floats
from mecsim.model.plugins.decision import DROP, Decision
from mecsim.model.plugins.window import Window

_STAND_IN = {"policies": [{"use": "local", "label": "agent"}], "replications": 1, "figures": []}
_REPLICATIONS = 2**53  # to draw from: so many that no two environments meet, and exact as floats


@dataclass
class Rules:
    """The options that all the environments have, but for the interface."""

    reward_scale: float | None
    privacy_weight: Any  # joules for each bit that leaks
    skip_idle: bool
    truncates: bool  # whether the end is a time limit, with an observation of its own

    def __post_init__(self) -> None:
        scale = self.reward_scale
        if isinstance(scale, str) or (scale is not None and not 0 < scale < np.inf):
            raise InputError(f"reward_scale must be above 0, as a plain number, not {scale!r}.")
        if self.skip_idle not in (True, False):
            raise InputError(f"skip_idle must be True or False, not {self.skip_idle!r}.")
        self.privacy_weight = validated_number(Joules, self.privacy_weight, "privacy_weight")


class Episodes:
    interface: Interface
    window: Window

    def __init__(
        self, scenario: ScenarioLike | None, interface: Interface | None, rules: Rules
    ) -> None:
        self.scenario = loading.load({} if scenario is None else scenario, _STAND_IN)
        if self.scenario.sweep:
            key = next(iter(self.scenario.sweep))
            problem = (
                f"an environment is one point. Fix each key: mecsim.load(path, {{'{key}': …}})"
            )
            raise self.scenario.origin.error(("sweep",), problem)
        self.rules, self._given_interface = rules, given_or_usual(interface)
        self._job, doubts = _first_job(self.scenario)
        for text in doubts:
            warnings.warn(text, MecsimWarning, stacklevel=2)
        self._replication = 0
        self._seeded: np.random.Generator | None = None
        self._begin()
        self.device_count = self.context.device_count
        self.reward_scale = float(rules.reward_scale or self.context.drop_cost.mean() or 1)

    def __getstate__(self) -> dict[str, Any]:
        """A run holds SimPy's generators, so a copy keeps only what starts this one again."""
        kept = ("scenario", "rules", "device_count", "reward_scale", "_replication", "_seeded")
        return {name: getattr(self, name) for name in kept} | {
            "_given_interface": self.interface,
            "seed": self._job.case.world.scenario.seed,
            "is_under_way": self._needs_reset or (self._has_stepped and not self.done),
            "is_over": self.done,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        seed, is_under_way, is_over = map(state.pop, ("seed", "is_under_way", "is_over"))
        vars(self).update(state)
        self._job = _first_job(self.scenario)[0]
        self._reseed(seed)
        self._begin()
        self._needs_reset, self.done = is_under_way, is_over

    def reset(self, seed: int | None, generator: np.random.Generator) -> Any:
        """Start replication 0 under a seed, and the next ones in turn for as long as the
        environment keeps the generator that the seed gave it. Any other draws the replication.
        """
        if seed is not None:
            self._replication, self._seeded = 0, generator
            self._reseed(seed)
        elif generator is self._seeded:
            self._replication += 1
        else:
            self._replication = int(generator.integers(_REPLICATIONS))
            self._reseed(self.scenario.seed)
        self._begin()
        return self.observation

    def step(self, action: Any) -> tuple[Any, Floats, dict[str, Any]]:
        """Return the next observation, the rewards and the information."""
        self.require_under_way()
        simulation, window, rules = self._trial.simulation, self.window, self.rules
        end = self.context.slots
        self._play(action)
        info: dict[str, Any] = {"slots": simulation.now - window.start} if rules.skip_idle else {}
        for_privacy = self._newly_leaked() * rules.privacy_weight if rules.privacy_weight else None
        beyond = simulation.observe_beyond() if simulation.now == end and rules.truncates else None
        if simulation.now == end:
            simulation.drain()
            self.done = True
        rewards = self.interface.reward(self._book.read_meter(), window)
        rewards = (rewards if for_privacy is None else rewards - for_privacy) / self.reward_scale
        if not self.done:
            self._look(simulation.observe())
            return self.observation, rewards, info
        if beyond:
            self._look(beyond)
        info |= {"leak_bits": self._leaked} if rules.privacy_weight else {}
        return self.observation.copy(), rewards, info | {"results": self._results()}

    def require_under_way(self) -> None:
        if self.done:
            raise InputError("the episode is over. Call reset().")
        if self._needs_reset:
            raise InputError(
                "this environment was copied or pickled in the middle of an episode, which a copy "
                "cannot go on with. Call reset()."
            )

    def _reseed(self, seed: int) -> None:
        case = self._job.case
        if seed == case.world.scenario.seed:
            return
        if case.world.measured:  # workloads are fitted under the seed too
            self._job = _first_job(loading.load(self.scenario, {"seed": seed}))[0]
        else:
            reseeded = case.world.scenario.model_copy(update={"seed": seed})
            world = replace(case.world, scenario=reseeded)
            self._job = replace(self._job, case=replace(case, world=world))

    def _begin(self) -> None:
        case = self._job.case
        world = replace(case.world, replication=self._replication)
        job = replace(self._job, case=replace(case, world=world))
        self._book, self._identity = MeteredBook(world), job.identity
        self._trial = Trial(job, book=self._book)
        simulation = self._trial.simulation
        self.done = self._has_stepped = self._needs_reset = False
        self.context, self._leaked = simulation.context, np.zeros(world.device_count)
        lend(self._given_interface, self)
        self.interface.setup(self.context)
        if self.rules.skip_idle:
            simulation.skip_idle(self.context.slots - 1)  # even a run of no tasks has a step
        self._look(simulation.observe())

    def _play(self, action: Any) -> None:
        """Carry the actions out, and have all that is known by the next step on the meter."""
        simulation, window, skips = self._trial.simulation, self.window, self.rules.skip_idle
        decision = self.interface.decision(window, action)
        simulation.apply(
            Decision(action=DROP) if skips and is_idle(window) else decision, drain=False
        )
        self._has_stepped, actions = True, simulation.actions_at_quotes()
        is_charged = actions is not None and self._book.charge_quotes(actions, window.start)
        if skips:
            simulation.skip_idle(self.context.slots)
        if not is_charged:
            simulation.settle()

    def _newly_leaked(self) -> Floats:
        simulation, before = self._trial.simulation, self._leaked
        self._leaked = leaked_bits(simulation.upload_counts(), simulation.now)
        return self._leaked - before

    def _look(self, window: Window) -> None:
        if (context := self._trial.simulation.context) is not self.context:
            self.context = context
            self.interface.changed(context)
        self.window, self.observation = window, self.interface.observation(window)

    def _results(self) -> dict[str, Any]:
        columns = self._trial.tables()["runs"]
        row = {name: np.asarray(values).item() for name, values in columns.items()}
        if scores := [row[name] for name in observer_columns(list(row))]:
            row.setdefault(STRONGEST, float(np.fmax.reduce(scores)))
        return self._identity | row


def require_no_rendering(render_mode: object) -> None:
    if render_mode is not None:
        # A TypeError has libraries that ask for pictures by default try again without.
        raise TypeError(f"mecsim draws nothing, so render_mode must be None, not {render_mode!r}.")


def _first_job(scenario: Scenario) -> tuple[Job, list[str]]:
    plan = Plan(scenario)
    plan.prepare()
    return next(plan.jobs()), plan.warnings
