"""A metric for scenarios/lyapunov.yaml: the least energy for each task, given unlimited time."""

from typing import ClassVar

import numpy as np

from mecsim import Column, Metric


class EnergyBound(Metric):
    """The CPU runs at one speed, the radio water-fills, and a last task costs the same on both.

    It holds for tasks of one size that need no preparation, on a channel that does not change.
    """

    columns: ClassVar = {"energy_bound_j": Column("Water-filling bound", "J")}

    def setup(self, context):
        cost, slot = context.costs[0], context.slot
        law = context.relative_gain((np.arange(4000) + 0.5) / 4000)
        floor = np.outer(context.noise_power / context.mean_gain, 1 / law)  # N₀·W/h
        one_a_slot = context.capacitance * cost.local_cycles**3 / slot**2
        tasks_a_nat = context.bandwidth * slot / (cost.upload_bits * np.log(2))

        low, high = np.full((2, context.device_count), [[1e-30], [1e6]])
        for _ in range(40):
            price = np.sqrt(low * high)  # of the last task
            power = np.clip((price * tasks_a_nat / slot)[:, None] - floor, 0, None)
            computed = np.sqrt(price / (3 * one_a_slot))
            sent = tasks_a_nat * np.log1p(power / floor).mean(axis=1)
            enough = computed + sent >= context.arrival_probability
            low, high = np.where(enough, low, price), np.where(enough, price, high)
        energy = one_a_slot * computed**3 + slot * power.mean(axis=1)
        self.bound = energy.sum() / context.arrival_probability.sum()

    def observe(self, outcomes):
        pass

    def result(self):
        return {"energy_bound_j": self.bound}
