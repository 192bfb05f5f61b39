"""A measured uplink on the run's clock: its mean rate in steps of whole slots."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mecsim.inputs.datasets.uplink_file import UplinkRecord
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, Integers

MAX_STEPS = 5_000_000  # over all users
MAX_SLOTS = 2**53  # in one step, or in one user's trace
_USUAL_STEP = 0.1  # seconds


def slots_in_step(scenario: Scenario) -> int:
    trace = scenario.channel.trace
    return min(max(round(((trace and trace.step) or _USUAL_STEP) / scenario.slot), 1), MAX_SLOTS)


@dataclass(frozen=True, eq=False)
class SteppedRates:
    """The users' steps, end to end. Each user's last step takes in what is left of its trace."""

    users: tuple[str, ...]
    rates: Floats  # bits a second
    firsts: Integers  # each user's first step, and the end as one more
    periods: Integers  # by user: the slots after which its trace loops
    step: int  # in slots

    @classmethod
    def of(cls, record: UplinkRecord, scenario: Scenario) -> Self:
        slot, step = scenario.slot, slots_in_step(scenario)
        durations = np.array([track.duration for track in record.tracks])
        periods = np.rint(durations / slot).clip(1)
        counts = (periods // step).clip(1)
        if counts.sum() > MAX_STEPS or periods.max() > MAX_SLOTS:
            problem = (
                f"its {durations.sum():,.0f} s make {counts.sum():,.0f} steps of {step * slot:g} "
                f"s, and the limits are {MAX_STEPS:,} steps and {MAX_SLOTS:.0e} slots. Check the "
                "unit of its times, or raise channel.trace.step"
            )
            raise scenario.origin.error(("channel", "trace"), problem)
        rates = []
        for track, count in zip(record.tracks, counts, strict=True):
            edges = np.append(np.arange(count) * step * slot, track.duration)
            mean = track.bits_between(edges) / np.diff(edges)
            rates.append(_rounded(mean))
        firsts = np.append(0, counts.cumsum()).astype(np.int64)
        return cls(record.users, np.concatenate(rates), firsts, periods.astype(np.int64), step)

    @property
    def user(self) -> Integers:
        """By step."""
        return np.repeat(np.arange(len(self.users)), np.diff(self.firsts))

    @property
    def shares(self) -> Floats:
        """Each step's share of its user's time."""
        slots = np.full(len(self.rates), float(self.step))
        slots[self.firsts[1:] - 1] = self.periods - (np.diff(self.firsts) - 1) * self.step
        return np.asarray(slots / self.periods[self.user])


def _rounded(rates: Floats) -> Floats:
    """So that steps which differ only by the rounding of their times have the same rate."""
    fraction, exponent = np.frexp(rates)
    return np.asarray(np.ldexp(np.rint(fraction * 2**32) / 2**32, exponent))
