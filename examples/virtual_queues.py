"""Drift-plus-penalty privacy: the groups of `pcosa`, with virtual queues in place of quotas."""

from dataclasses import dataclass

import numpy as np

from mecsim import Action, Decision, Joules
from mecsim.policies import GroupedPolicy

ACTIONS = np.array([Action.LOCAL, Action.LOCAL, Action.OFFLOAD, Action.DROP])


@dataclass
class VirtualQueues(GroupedPolicy):
    """A queue for each device and type grows while the type exceeds its share of the uploads."""

    price: Joules = 1e-5  # of one unit of queue; 1/V in the usual notation

    def setup(self, context):
        super().setup(context)  # forms the groups, and sets self.target
        self.allowed = self.target + context.privacy.tolerance
        self.queues = np.zeros_like(self.allowed)
        self.devices = np.arange(context.device_count)
        self.drop_cost = context.drop_cost

    def decide(self, window):
        task, local, offload = window.type[0], window.local_energy[0], window.offload_energy[0]
        # An upload adds one to its own type's queue, and drains each queue by its allowed share.
        drift = self.queues - (self.queues * self.allowed).sum(axis=1, keepdims=True)
        fake = drift.argmin(axis=1)
        scores = [
            local,
            local + window.price_fake(fake)[0] + self.price * drift[self.devices, fake],
            offload + self.price * drift[self.devices, task],
            self.drop_cost[self.devices, task],
        ]
        choice = np.argmin(scores, axis=0)
        fake = np.where(choice == 1, fake, -1)
        sent = np.where(choice == 2, task, fake)
        uploaded = sent >= 0
        self.queues[self.devices, sent] += uploaded
        self.queues = np.maximum(self.queues - uploaded[:, None] * self.allowed, 0)
        window.record("mean queue", self.queues.mean())
        return Decision(action=ACTIONS[choice], fake=fake)
