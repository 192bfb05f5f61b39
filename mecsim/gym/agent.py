"""A trained agent as a policy, so that it joins sweeps and faces the observers."""

import inspect
from copy import copy, deepcopy
from typing import Any, Self

from mecsim.gym.interface import Interface, action_masks
from mecsim.model.plugins.bases import Policy
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import Decision
from mecsim.model.plugins.window import Window


class AgentPolicy(Policy):
    """`agent` is a function of the observation, or has Stable-Baselines3's `predict`.

    It is also given `action_masks` if it has a parameter of that name.
    """

    def __init__(self, agent: Any, interface: Interface | None = None) -> None:
        self.agent, self.interface = agent, interface or Interface()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Runs share the agent, since a trained PyTorch model cannot be copied."""
        twin = copy(self)
        twin.interface = deepcopy(self.interface, memo)
        return twin

    def setup(self, context: Context) -> None:
        self.interface.setup(context)
        self._act = getattr(self.agent, "predict", self.agent)
        self._parameters = inspect.signature(self._act).parameters

    def decide(self, window: Window) -> Decision:
        options: dict[str, Any] = {}
        if "action_masks" in self._parameters:
            options["action_masks"] = action_masks(window)
        if "deterministic" in self._parameters:
            options["deterministic"] = True
        action = self._act(self.interface.observation(window), **options)
        has_state = hasattr(self.agent, "predict") and isinstance(action, tuple)
        return self.interface.decision(window, action[0] if has_state else action)
