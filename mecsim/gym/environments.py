"""The two forms of `mecsim/Offloading-v0`: one agent for all devices, or one for each."""

from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mecsim.errors import InputError
from mecsim.gym.episodes import Episodes
from mecsim.gym.interface import Interface, action_masks
from mecsim.inputs.loading import ScenarioLike
from mecsim.model.jit.arrays import Flags
from mecsim.model.plugins.window import Window


class _OnEpisodes:
    """What both forms show of the run."""

    def __init__(
        self,
        scenario: ScenarioLike | None = None,
        interface: Interface | None = None,
        reward_scale: float | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            # A TypeError has libraries that ask for pictures by default try again without.
            raise TypeError(
                f"mecsim draws nothing, so render_mode must be None, not {render_mode!r}."
            )
        self._episodes = episodes = Episodes(scenario, interface, reward_scale)
        self.reward_scale = episodes.reward_scale
        # Copies, since a space holds the generator that it samples with.
        self._single_observation_space = deepcopy(episodes.interface.observation_space)
        self._single_action_space = deepcopy(episodes.interface.action_space)
        self.observation_space = batch_space(self._single_observation_space, episodes.device_count)
        self.action_space = batch_space(self._single_action_space, episodes.device_count)

    @property
    def window(self) -> Window:
        """The slot that the next step decides."""
        return self._episodes.window

    def action_masks(self) -> Flags:
        """Devices × actions: which are possible."""
        return action_masks(self.window)

    def render(self) -> None:
        """There is nothing to draw."""


class OffloadingEnv(_OnEpisodes, gymnasium.Env[Any, Any]):
    """A step is one slot of every device, and its reward is the sum of theirs."""

    metadata = {"render_modes": []}  # noqa: RUF012

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._episodes.reset(seed, self.np_random), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, rewards, info = self._episodes.step(action)
        return observation, float(rewards.sum()), self._episodes.done, False, info


class DevicesEnv(_OnEpisodes, VectorEnv[Any, Any, Any]):
    """A sub-environment for each device. They share one run, and so one node and one band."""

    metadata = {"render_modes": [], "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int = 1, **options: Any) -> None:
        super().__init__(**options)
        self.num_envs = self._episodes.device_count
        if num_envs not in (1, self.num_envs):
            raise InputError(
                f"there is a sub-environment for each of the {self.num_envs} devices. "
                "Leave num_envs out, or set devices.count."
            )
        self.single_observation_space = self._single_observation_space
        self.single_action_space = self._single_action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._episodes.reset(seed, self.np_random), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        info: dict[str, Any] = {}
        if self._episodes.done:
            observation = self._episodes.reset(None, self.np_random)
            rewards = np.zeros(self.num_envs)
        else:
            observation, rewards, info = self._episodes.step(actions)
        ended = np.full(self.num_envs, self._episodes.done)
        return observation, rewards, ended, np.zeros(self.num_envs, bool), info
