"""Environments that step the real engine. Importing this registers those for Gymnasium."""

from typing import TYPE_CHECKING

try:
    import gymnasium
except ImportError as error:
    raise ImportError(
        "mecsim.gym needs Gymnasium. Install mecsim's `rl` extra: pip install '.[rl]' in the clone."
    ) from error

from mecsim.gym import episodes
from mecsim.gym.agent import AgentPolicy
from mecsim.gym.environments import DevicesEnv, OffloadingEnv
from mecsim.gym.extra_features import EXTRA_FEATURES
from mecsim.gym.features import FEATURES
from mecsim.gym.hiding import Hiding
from mecsim.gym.interface import Interface, action_masks
from mecsim.inputs.loading import ScenarioLike

if TYPE_CHECKING:
    from mecsim.gym.parallel import DeviceAgents

__all__ = [
    "EXTRA_FEATURES",
    "FEATURES",
    "AgentPolicy",
    "DevicesEnv",
    "Hiding",
    "Interface",
    "OffloadingEnv",
    "action_masks",
    "parallel_env",
]


def parallel_env(
    scenario: ScenarioLike | None = None,
    interface: Interface | None = None,
    reward_scale: float | None = None,
    render_mode: None = None,
    *,
    privacy_weight: float | str = 0,
    skip_idle: bool = False,
) -> "DeviceAgents":
    """A PettingZoo `ParallelEnv` with an agent for each device."""
    from mecsim.gym.parallel import DeviceAgents  # Gymnasium's users need no PettingZoo

    episodes.require_no_rendering(render_mode)
    rules = episodes.Rules(reward_scale, privacy_weight, skip_idle, truncates=True)
    return DeviceAgents(episodes.Episodes(scenario, interface, rules))


for _version, _options in enumerate(({}, {"truncates": True})):
    gymnasium.register(
        f"mecsim/Offloading-v{_version}",
        entry_point="mecsim.gym:OffloadingEnv",
        vector_entry_point="mecsim.gym:DevicesEnv",
        kwargs=_options,
    )
