"""A trained agent as a policy, so that it joins sweeps and faces the observers."""

import inspect
from copy import copy, deepcopy
from typing import Any, Self

import numpy as np

from mecsim.gym.interface import Interface, given_or_usual, is_idle
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, Decision
from mecsim.model.plugins.outline import Outline
from mecsim.model.plugins.window import Window

_OFFERED = {"action_masks", "deterministic", "state", "episode_start"}


class AgentPolicy(Policy):
    """Runs a trained agent as a policy, so that it can be compared with the others.

    `agent` is a function of the observation, or has Stable-Baselines3's `predict`.

    It is also given `action_masks` if it has a parameter of that name. The state that `predict`
    returns is handed back in the next call. `skip_idle` is as in the environments.
    """

    _skips_idle = False  # also for a subclass with a constructor of its own

    def __init__(
        self, agent: Any, interface: Interface | None = None, *, skip_idle: bool = False
    ) -> None:
        self.agent, self.interface = agent, given_or_usual(interface)
        if skip_idle:
            self._skips_idle = True

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Runs share the agent, since a trained PyTorch model cannot be copied."""
        twin = copy(self)
        twin.interface = deepcopy(self.interface, memo)
        return twin

    def check_scenario(self, outline: Outline) -> None:
        self.interface.check_scenario(outline)

    def setup(self, context: Context) -> None:
        self.interface.setup(context)
        self._act = getattr(self.agent, "predict", self.agent)
        self._parameters, self._warn = inspect.signature(self._act).parameters, context.warn
        self._predicts, self._has_acted = hasattr(self.agent, "predict"), False
        self._memory: Any = None
        self._device_count = context.device_count

    def changed(self, context: Context) -> None:
        self.interface.changed(context)

    def decide(self, window: Window) -> Decision:
        if self._skips_idle and is_idle(window):
            return Decision(action=DROP)
        observation = self.interface.observation(window)
        options = self._recollections(observation) if self._predicts else {}
        if "action_masks" in self._parameters:
            options["action_masks"] = self.interface.possible_actions(window)
        if "deterministic" in self._parameters:
            options["deterministic"] = True
        action, self._has_acted = self._act(observation, **options), True
        if self._predicts and isinstance(action, tuple):
            action, self._memory = action[0], action[1] if len(action) > 1 else None
        return self.interface.decision(window, action)

    def _recollections(self, observation: Any) -> dict[str, Any]:
        """What a recurrent agent is told of the run so far."""
        options: dict[str, Any] = {}
        others = [p for p in list(self._parameters.values())[1:] if p.name not in _OFFERED]
        takes_any = any(p.kind is p.VAR_KEYWORD for p in others)
        if "state" in self._parameters or (takes_any and self._memory is not None):
            options["state"] = self._memory
        elif others and self._memory is not None:
            self._warn(
                "the agent's predict returns a state, but has no parameter `state` to take it "
                "back, so it acts with no memory."
            )
        if "episode_start" in self._parameters:
            # An agent of all the devices has one episode, and an agent of one has a batch of them.
            own_shape = getattr(getattr(self.agent, "observation_space", None), "shape", None)
            sees_all = own_shape == np.shape(observation)
            episodes = 1 if sees_all else self._device_count
            options["episode_start"] = np.full(episodes, not self._has_acted)
        return options
