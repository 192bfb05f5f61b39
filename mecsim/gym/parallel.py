"""The PettingZoo environment, with an agent for each device."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array, iterate
from numpy.typing import NDArray

from mecsim.errors import InputError
from mecsim.gym.episodes import Episodes
from mecsim.gym.extra_features import node_loads
from mecsim.model.plugins.window import Window

try:
    from pettingzoo import ParallelEnv
except ImportError as error:
    raise ImportError(
        "mecsim.gym.parallel_env needs PettingZoo. Install mecsim's `rl` extra: "
        "pip install '.[rl]' in the clone."
    ) from error

ByAgent = dict[str, Any]
_AGENTS_NAMED = 5  # in a message


class DeviceAgents(ParallelEnv):  # type: ignore[misc]
    """Every agent acts in every step, even while its device is idle or absent."""

    metadata = {"name": "mecsim_offloading_v1", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, episodes: Episodes) -> None:
        self._episodes, interface = episodes, episodes.interface
        self.reward_scale = episodes.reward_scale
        self.np_random = seeding.np_random()[0]
        self.possible_agents = [f"device_{number}" for number in range(episodes.device_count)]
        self.agents = list(self.possible_agents)
        self._own_observations, self._own_actions = (
            interface.observation_space,
            interface.action_space,
        )
        shown = self._own_observations
        if isinstance(self._own_actions, spaces.Discrete):
            # As in PettingZoo's own games. Some libraries take no MultiBinary.
            masks = spaces.Box(0, 1, (int(self._own_actions.n),), np.int8)
            shown = spaces.Dict(observation=shown, action_mask=masks)
        # Copies, since a space holds the generator that it samples with.
        self.observation_spaces = {agent: deepcopy(shown) for agent in self.agents}
        self.action_spaces = {agent: deepcopy(self._own_actions) for agent in self.agents}
        row, nodes = spaces.flatten_space(self._own_observations), episodes.context.node_count
        assert isinstance(row, spaces.Box)
        low, high = (
            np.append(np.tile(ends, len(self.agents)), [load] * nodes).astype(np.float32)
            for ends, load in ((row.low, 0), (row.high, 1))
        )
        self.state_space = spaces.Box(low, high)

    @property
    def window(self) -> Window:
        """The slot that the next step decides."""
        return self._episodes.window

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        self._require_known([agent])
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        self._require_known([agent])
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self.np_random = seeding.np_random(seed)[0]
        observation = self._episodes.reset(seed, self.np_random)
        self.agents = list(self.possible_agents)
        return self._by_agent(observation), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        episodes, agents = self._episodes, self.possible_agents
        episodes.require_under_way()
        observation, rewards, info = episodes.step(self._batched(actions))
        infos = {agent: info.copy() for agent in agents}
        if episodes.done:
            # PettingZoo compares what two runs gave, and NaN is not equal to itself.
            row = {name: v if v == v else None for name, v in info["results"].items()}
            self.agents = []
            for device, own in enumerate(infos.values()):
                own["results"] = row.copy()
                if "leak_bits" in info:
                    own["leak_bits"] = float(info["leak_bits"][device])
        return (
            self._by_agent(observation),
            dict(zip(agents, rewards.tolist(), strict=True)),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, episodes.done),
            infos,
        )

    def state(self) -> NDArray[np.float32]:
        """For a centralised critic: every agent's observation in turn, and every node's load."""
        episodes = self._episodes
        seen: Any = episodes.observation
        if not isinstance(self._own_observations, spaces.Box):
            seen = [spaces.flatten(self._own_observations, row) for row in self._rows(seen)]
        return np.append(seen, node_loads(episodes.window, episodes.context)).astype(np.float32)

    def render(self) -> None:
        """There is nothing to draw."""

    def _rows(self, observation: Any) -> Any:
        if isinstance(observation, np.ndarray):
            return observation
        return iterate(batch_space(self._own_observations, len(self.possible_agents)), observation)

    def _by_agent(self, observation: Any) -> ByAgent:
        agents, rows = self.possible_agents, self._rows(observation)
        if not isinstance(self._own_actions, spaces.Discrete):
            return dict(zip(agents, rows, strict=True))
        masks = self._episodes.interface.possible_actions(self.window).astype(np.int8)
        if masks.shape[1] != self._own_actions.n:  # actions of one's own, with no masks
            masks = np.ones((len(agents), self._own_actions.n), np.int8)
        return {
            agent: {"observation": row, "action_mask": mask}
            for agent, row, mask in zip(agents, rows, masks, strict=True)
        }

    def _batched(self, actions: ByAgent) -> Any:
        """The agents' actions as the interface takes them."""
        agents, space = self.possible_agents, self._own_actions
        if not isinstance(actions, Mapping):
            kind = type(actions).__name__
            raise InputError(f"step takes a dict with an action for each agent, not a {kind}.")
        if actions.keys() != self.action_spaces.keys():
            self._require_known(actions)
            missing = _listed([agent for agent in agents if agent not in actions])
            raise InputError(
                f"there is no action for {missing}. Every agent acts in every step, and the "
                "action of one with no task may be 2 (drop)."
            )
        given = [actions[agent] for agent in agents]
        if isinstance(space, spaces.Discrete) and (batch := _within(space, given)) is not None:
            return batch
        for agent, action in zip(agents, given, strict=True):
            if not _contains(space, action):
                raise InputError(
                    f"the action of '{agent}' is {action!r}, but must be {_told(space)}."
                )
        room: Any = create_empty_array(space, len(agents))
        return concatenate(space, given, room)

    def _require_known(self, agents: Any) -> None:
        if unknown := [agent for agent in agents if agent not in self.action_spaces]:
            first, last = self.possible_agents[0], self.possible_agents[-1]
            raise InputError(
                f"there is no agent {_listed(unknown)}. The agents are '{first}' to '{last}'."
            )


def _within(space: "spaces.Discrete[Any]", actions: list[Any]) -> Any:
    """The actions as an array if all are plainly in the space, which is far quicker to tell."""
    try:
        batch = np.array(actions)
    except ValueError:
        return None
    is_plain = batch.ndim == 1 and batch.dtype.kind in "iu"
    return (
        batch
        if is_plain and space.start <= batch.min() <= batch.max() < space.start + space.n
        else None
    )


def _contains(space: spaces.Space[Any], action: Any) -> bool:
    try:
        if isinstance(space, spaces.Box) and space.dtype.kind == "f":  # of any precision
            action = np.asarray(action, space.dtype)
        return space.contains(action)
    except (TypeError, ValueError, OverflowError):
        return False


def _told(space: spaces.Space[Any]) -> str:
    if isinstance(space, spaces.Discrete):
        return f"an integer from {space.start} to {space.start + space.n - 1}"
    return f"in {space}"


def _listed(agents: list[Any]) -> str:
    more = len(agents) - _AGENTS_NAMED
    return ", ".join(map(repr, agents[:_AGENTS_NAMED])) + (f" and {more} more" if more > 0 else "")
