"""Drives a simulation with a policy."""

from mecsim.engine.simulation import Simulation
from mecsim.model.plugins.bases import Policy, takes_lists


def play(simulation: Simulation, policy: Policy) -> None:
    """Let a policy decide a whole run."""
    policy.setup(context := simulation.context)
    simulation.steers_drain, simulation.follows_moves = policy.steers_drain, policy.follows_moves
    simulation.takes_lists = policy.windowed and takes_lists(policy, "decide")
    simulation.expect_switches(attaches=policy.attaches, renames=policy.renames)
    simulation.place_with(policy.place)
    groups = policy.groups
    if policy.groups_in_step and groups is not None:
        simulation.align(groups, lockstep=policy.groups_in_lockstep)
    while not simulation.done:
        window = simulation.observe(windowed=policy.windowed or simulation.takes_lists)
        if simulation.context is not context:
            policy.changed(context := simulation.context)
        decision = policy.decide(window)
        if policy.renames and policy.groups_in_step and policy.groups is not groups:
            assert policy.groups is not None
            simulation.align(groups := policy.groups, lockstep=policy.groups_in_lockstep)
        simulation.apply(decision)
    policy.finish()
