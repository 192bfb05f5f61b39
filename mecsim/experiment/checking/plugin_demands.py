"""Lets each plug-in of a case refuse it, or warn of it."""

from collections.abc import Iterator

from mecsim.errors import InputError, PluginError
from mecsim.experiment.plugins.resolver import Plugin, Resolver
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.resolving.cases import SERVER_KEY, Case
from mecsim.inputs.documents import Key
from mecsim.inputs.schema.privacy import Privacy
from mecsim.model.plugins.outline import Outline, TooFewDevices
from mecsim.model.radio.doubts import PROPAGATION_KEY

_DEFAULT_K = Privacy.model_fields["k"].default


def ask_plugins(case: Case, resolver: Resolver) -> list[str]:
    """A plug-in's refusal points at its entry."""
    world, scenario = case.world, case.world.scenario
    position = [entry.name for entry in scenario.policies].index(case.policy.label)
    warnings: list[str] = []
    outline = Outline(
        scenario=scenario,
        privacy=case.privacy,
        device_count=world.device_count,
        types=world.types,
        longest_deadline=world.catalogue.longest_deadline,
        warn=warnings.append,
        task_count=world.arrival_probability.sum() * len(world.measured_slots),
        has_homes=world.homes is not None,
        comes_and_goes=world.comes_and_goes,
    )
    metrics: list[Key] = [("metrics", index) for index in range(len(case.metrics))]
    workloads: list[Key] = [("tasks", "types", workload.label) for workload in case.workloads]
    chosen = [*case.city] + [PROPAGATION_KEY] * bool(case.propagation)
    chosen += [SERVER_KEY] * bool(case.server)
    _require_taking_graphs(case, resolver, ("policies", position))
    for at in (*metrics, *workloads, *chosen, ("policies", position)):
        try:
            resolver.sample(at).check_scenario(outline)
            if case.privacy.k != _DEFAULT_K:
                outline.require_groups()
        except TooFewDevices as error:
            own = scenario.policies[position].k is not None
            key: Key = ("policies", position, "k") if own else ("privacy", "k")
            raise scenario.origin.error(key, str(error)) from None
        except InputError as error:
            raise scenario.origin.error(at, str(error)) from None
        except Exception as error:
            shown = ".".join(map(str, at))
            raise PluginError(f"{shown}: check_scenario failed.\n{Failure.of(error)}") from error
    return warnings


def _require_taking_graphs(case: Case, resolver: Resolver, at: Key) -> None:
    world = case.world
    if world.catalogue.graphs and not getattr(resolver.sample(at), "takes_graphs", True):
        name = list(world.types)[min(world.catalogue.graphs)]
        problem = (
            f"{case.policy.label} plans each task as one piece, so it cannot run the graph "
            f"'{name}'. Use greedy, heft, local, offload, random, fastest or a policy of your own"
        )
        raise world.scenario.origin.error(at, problem)


def shadowed_privacy(policy: Plugin, privacy: Privacy) -> Iterator[str]:
    for name, value in privacy:
        if (default := policy.defaults.get(name, value)) != value:
            yield (
                f"{policy.label}: its option {name} is {default!r}, whatever privacy.{name} is. "
                f"Read context.privacy.{name}, or set {name} in the policy's entry."
            )
