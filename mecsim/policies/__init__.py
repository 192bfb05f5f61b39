"""The built-in policies."""

from mecsim.policies.cover import Cover
from mecsim.policies.joint import Joint
from mecsim.policies.lodco import Lodco
from mecsim.policies.lyapunov import Lyapunov
from mecsim.policies.metronome import Metronome
from mecsim.policies.opportunistic import Opportunistic
from mecsim.policies.partial import Partial
from mecsim.policies.pcosa import Baseline, GroupedPolicy, Pcosa
from mecsim.policies.simple import Fastest, Greedy, Local, Offload, Random
from mecsim.policies.unison import Unison
from mecsim.policies.weighted import Weighted

__all__ = [
    "Baseline", "Cover", "Fastest", "Greedy", "GroupedPolicy", "Joint", "Local", "Lodco",
    "Lyapunov", "Metronome", "Offload", "Opportunistic", "Partial", "Pcosa", "Random", "Unison",
    "Weighted",
]  # fmt: skip
