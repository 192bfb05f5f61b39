"""The two forms of the Gymnasium environment: one agent for all devices, or one for each."""

import warnings
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from mecsim.errors import InputError, MecsimWarning
from mecsim.gym.episodes import Episodes, Rules, require_no_rendering
from mecsim.gym.interface import Interface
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
        *,
        privacy_weight: float | str = 0,
        skip_idle: bool = False,
        truncates: bool = False,
    ) -> None:
        require_no_rendering(render_mode)
        rules = Rules(reward_scale, privacy_weight, skip_idle, truncates)
        self._episodes = episodes = Episodes(scenario, interface, rules)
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
        return self._episodes.interface.possible_actions(self.window)

    def render(self) -> None:
        """There is nothing to draw."""

    def _endings(self) -> tuple[bool, bool]:
        """Whether the episode is terminated, and whether it is truncated."""
        done = self._episodes.done
        return (False, done) if self._episodes.rules.truncates else (done, False)


class OffloadingEnv(_OnEpisodes, gymnasium.Env[Any, Any]):
    """A Gymnasium environment in which one agent decides for all the devices.

    A step is one slot of every device, and its reward is the sum of theirs.
    """

    metadata = {"render_modes": []}  # noqa: RUF012

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        return self._episodes.reset(seed, self.np_random), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, rewards, info = self._episodes.step(action)
        return observation, float(np.add.reduce(rewards, None)), *self._endings(), info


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
        if not np.all((options or {}).get("reset_mask", True)):
            problem = "the devices share one run, so reset_mask cannot reset only some of them."
            if self._episodes.rules.truncates:
                raise InputError(f"{problem} Leave it out, to reset all.")
            warnings.warn(f"{problem} All are reset.", MecsimWarning, stacklevel=2)
        super().reset(seed=seed)
        return self._episodes.reset(seed, self.np_random), {}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        info: dict[str, Any] = {}
        if self._episodes.done:
            observation = self._episodes.reset(None, self.np_random)
            rewards = np.zeros(self.num_envs)
        else:
            observation, rewards, info = self._episodes.step(actions)
        terminated, truncated = (np.full(self.num_envs, ended) for ended in self._endings())
        # Programs that were written for the first version read the results as plain numbers.
        info = self._batched(info) if self._episodes.rules.truncates else info
        return observation, rewards, terminated, truncated, info

    def _batched(self, info: dict[str, Any]) -> dict[str, Any]:
        """Each value for each device, beside Gymnasium's mask of those that have it."""
        batch: dict[str, Any] = {}
        for name, value in info.items():
            if isinstance(value, dict):
                batch[name] = self._batched(value)
            else:
                batch[name] = np.full(
                    self.num_envs, value, object if isinstance(value, str) else None
                )
            batch[f"_{name}"] = np.ones(self.num_envs, bool)
        return batch
