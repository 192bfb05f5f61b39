"""The built-in policies. A constructor's parameters are the policy's options in a scenario."""

from mecsim.policies.offloading.bundle import Bundle
from mecsim.policies.offloading.heft import heft_schedule as heft_schedule
from mecsim.policies.offloading.joint import Joint
from mecsim.policies.offloading.lodco import Lodco
from mecsim.policies.offloading.lyapunov import Lyapunov
from mecsim.policies.offloading.opportunistic import Opportunistic
from mecsim.policies.offloading.partial import Partial
from mecsim.policies.offloading.simple import Fastest, Greedy, Heft, Local, Offload, Random
from mecsim.policies.offloading.weighted import Weighted
from mecsim.policies.privacy.blur import Blur
from mecsim.policies.privacy.cover import Cover
from mecsim.policies.privacy.geofence import Geofence
from mecsim.policies.privacy.metronome import Metronome
from mecsim.policies.privacy.pcosa import Baseline, GroupedPolicy, Pcosa
from mecsim.policies.privacy.unison import Unison

# Only classes, since programs go through this list.
__all__ = [
    "Baseline", "Blur", "Bundle", "Cover", "Fastest", "Geofence", "Greedy", "GroupedPolicy",
    "Heft", "Joint", "Local", "Lodco", "Lyapunov", "Metronome", "Offload", "Opportunistic",
    "Partial", "Pcosa", "Random", "Unison", "Weighted",
]  # fmt: skip
