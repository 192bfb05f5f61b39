"""What an agent sees, does and is paid, for one device. Subclass `Interface` to change any."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.gym.extra_features import ExtraFeatures, checked_names, require_places
from mecsim.gym.features import FEATURES, Features
from mecsim.model.jit.arrays import Flags, Floats, Integers, in_place
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.plugins.outline import Checked, Outline
from mecsim.model.plugins.window import Window
from mecsim.model.pricing.prices import NONE


class Interface(Checked):
    """What an agent observes, what it can do and how it is rewarded.

    By default these are `FEATURES` in [0, 1], one of the three actions, and minus the cost.
    `extra_features` names some of `EXTRA_FEATURES`, whose columns then follow those.
    """

    observation_space: spaces.Space[Any] = spaces.Box(0, 1, (len(FEATURES),), np.float32)
    action_space: spaces.Space[Any] = spaces.Discrete(3)

    _extra_names: tuple[str, ...] = ()  # also for a subclass with a constructor of its own
    _extras: ExtraFeatures | None = None

    def __init__(self, extra_features: Iterable[str] = ()) -> None:
        if names := checked_names(extra_features):
            self._extra_names = names

    def __getstate__(self) -> dict[str, Any] | None:
        """A copy belongs to no run, so an interface that has served one can serve a policy."""
        assigned = self._assigned_by_setup()
        return {
            name: value
            for name, value in vars(self).items()
            if name not in assigned and not isinstance(value, Context | Window)
        } or None

    def check_scenario(self, outline: Outline) -> None:
        require_places(self._extra_names, has_places=outline.scenario.has_places)

    def setup(self, context: Context) -> None:
        """Prepare for an episode or a run. The spaces may be set here."""
        self.context, self._usual_features = context, Features(context)
        if self._extra_names:
            self._extras = ExtraFeatures(self._extra_names, context)
            self.observation_space = spaces.Box(0, 1, (len(self.feature_names()),), np.float32)

    def changed(self, context: Context) -> None:
        """Take in that an event changed the channel, the arrivals or the nodes."""
        if self._extras:
            self._extras.context = context

    def feature_names(self) -> list[str]:
        """The observation's columns. Some are by type, so it needs a scenario's environment."""
        if self._extra_names and not self._extras:
            raise InputError("the features depend on the scenario, so make an environment first.")
        return [*FEATURES, *(self._extras.columns if self._extras else ())]

    def observation(self, window: Window) -> NDArray[Any]:
        """A row for each device. It must be a new array, since the run moves on."""
        usual = self._usual_features.of(window)
        return np.hstack([usual, self._extras.of(window)]) if self._extras else usual

    def possible_actions(self, window: Window) -> Flags:
        """Devices × actions: which are possible."""
        return action_masks(window)

    def decision(self, window: Window, action: Any) -> Decision:
        """Turn the devices' actions into a decision. An impossible action drops the task."""
        action, chosen = one_for_each_device(action, window), np.empty(window.shape, np.int8)
        if (device := _choose(action, window.local_energy, window.offload_energy, chosen)) >= 0:
            raise out_of_range(device, action, "0 (local), 1 (offload) or 2 (drop)")
        return Decision(action=chosen)

    def reward(self, cost: Floats, window: Window) -> Floats:
        """Each device's reward, before scaling, from the joules booked to it in a window's slot."""
        return -cost

    def _assigned_by_setup(self) -> set[str]:
        return {"_usual_features", *(("_extras", "observation_space") if self._extras else ())}


def given_or_usual(interface: Interface | None) -> Interface:
    if isinstance(interface, type) or not hasattr(interface or Interface, "setup"):
        raise InputError(
            "interface must be an instance of mecsim.gym.Interface, such as Hiding() or "
            f"Interface(['node_load']), not {interface!r}."
        )
    return interface or Interface()


def action_masks(window: Window) -> Flags:
    """Devices × actions: which are possible. Where there is no task, only dropping is."""
    masks = np.ones((window.shape[1], 3), bool)
    masks[:, LOCAL] = window.local_energy[0] < np.inf
    masks[:, OFFLOAD] = window.offload_energy[0] < np.inf
    return masks


def is_idle(window: Window) -> bool:
    return bool((window.type == NONE).all())


def one_for_each_device(action: Any, window: Window) -> Integers:
    actions: Integers = np.asarray(action)
    if actions.shape != window.shape[1:] or actions.dtype.kind not in "iu":
        raise InputError(f"an action is {window.shape[1]} integers, not {actions!r}.")
    return actions


def out_of_range(device: int, actions: Integers, allowed: str) -> InputError:
    return InputError(
        f"each action is {allowed}, but that of device {device} is {actions[device]}."
    )


@in_place
def _choose(action: Integers, local: Floats, offload: Floats, chosen: Integers) -> int:
    """Fill in each action, or a drop where it is impossible. Return any device that gave none."""
    for device in range(len(action)):
        if not LOCAL <= action[device] <= DROP:
            return device
        energy = local[0, device] if action[device] == LOCAL else offload[0, device]
        chosen[0, device] = action[device] if energy < math.inf else DROP
    return -1
