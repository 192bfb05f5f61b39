"""Warnings of the parts of a scenario that a policy's plan leaves out.

The engine still accounts for them, so the results are true of the policy, but not its best.
"""

from typing import Literal

from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window

Part = Literal[
    "latency", "shared band", "circuit", "slow fading", "modem", "limits", "interference", "server"
]


def warn_of_blind_spots(outline: Outline, policy: str, *parts: Part) -> None:
    """Warn of each of some parts that the scenario has."""
    scenario, channel = outline.scenario, outline.scenario.channel
    devices = scenario.devices
    circuits = map(devices.circuit_power_of, devices.classes.values() or [None])
    spots: dict[Part, tuple[object, str]] = {
        "latency": (
            scenario.tasks.latency_weight,
            "it does not hurry for tasks.latency_weight, which the cost still counts",
        ),
        "shared band": (
            channel.sharing == "active",
            "it plans for the whole band, so with channel.sharing: active it waits too long",
        ),
        "circuit": (
            any(circuits),
            "its rule leaves out devices.circuit_power, so it may stay on the air too long",
        ),
        "modem": (
            devices.have_modems,
            "its rule leaves out devices.modem, so it may keep the radio awake. See bundle",
        ),
        "limits": (
            channel.min_snr or channel.max_snr,
            "its radio keeps to channel.min_snr and max_snr, but its plan counts on rates beyond "
            "them, so it may wait too long",
        ),
        "interference": (
            channel.interference,
            "its plan allows for channel.interference only by interference_margin, so it may count "
            "on rates that it will not reach",
        ),
        "server": (
            scenario.server,
            "its plan allows for computing at the node, but not for what else the server does, so "
            "its fakes may overload the node",
        ),
        "slow fading": (
            channel.trace or (channel.fading != "none" and channel.correlation > 0.7),
            "it plans for gains that are independent from slot to slot, so with this "
            f"channel.{'trace' if channel.trace else 'correlation'} it may wait for a good slot "
            "that does not come",
        ),
    }
    for applies, consequence in map(spots.__getitem__, parts):
        if applies:
            outline.warn(f"{policy}: {consequence}.")


def warn_of_longer_deadlines(window: Window, context: Context) -> None:
    """Only a process can submit a task whose deadline is not among the scenario's."""
    if not window.any_submitted:
        return
    longest = max(context.slot, *(deadlines[-1] for deadlines in context.deadlines))
    if window.deadline.max() > longest * ROUNDING:
        context.warn(
            f"it plans for deadlines of up to {longest:g} s, and a process submits longer ones. "
            "Give that deadline to the task's type in the scenario."
        )
