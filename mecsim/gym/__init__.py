"""Gymnasium environments that step the real engine. Importing this registers them."""

try:
    import gymnasium
except ImportError as error:
    raise ImportError(
        "mecsim.gym needs Gymnasium. Install mecsim's `rl` extra: pip install '.[rl]' in the clone."
    ) from error

from mecsim.gym.agent import AgentPolicy
from mecsim.gym.environments import DevicesEnv, OffloadingEnv
from mecsim.gym.interface import FEATURES, Interface, action_masks

__all__ = ["FEATURES", "AgentPolicy", "DevicesEnv", "Interface", "OffloadingEnv", "action_masks"]

gymnasium.register(
    "mecsim/Offloading-v0",
    entry_point="mecsim.gym:OffloadingEnv",
    vector_entry_point="mecsim.gym:DevicesEnv",
)
