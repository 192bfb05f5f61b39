"""The gains at which each device's p_max gives a measured uplink's rates."""

from collections.abc import Sequence

import numpy as np

from mecsim.engine.radio.stepped_rates import SteppedRates
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.radio import link_rate
from mecsim.model.radio.fading import Measured

MAX_BITS_PER_HERTZ = 100  # in a second; it takes a signal-to-noise ratio of 10³⁰

# Where one device is in the steps. Times are in slots.
PLAYHEAD = np.dtype([(name, "i8") for name in ("start", "period", "step", "first", "last")])


def users_of(rates: SteppedRates, names: Sequence[str], devices: int) -> Integers:
    """Each device's user in the trace: its namesake if all have one, or else the next in turn."""
    positions = {name: position for position, name in enumerate(rates.users)}
    if names and positions.keys() >= set(names):
        return np.array([positions[name] for name in names])
    return np.arange(devices) % len(rates.users)


class Uplinks:
    """A device's mean gain is the one that gives its trace's mean rate.

    The gain grows exponentially with the rate, so the mean of the gains would be that of the few
    best steps, and every plan that counts on it would be far too hopeful.
    """

    def __init__(
        self, rates: SteppedRates, scenario: Scenario, users: Integers, rng: np.random.Generator
    ) -> None:
        channel, user, shares = scenario.channel, rates.user, rates.shares
        assert channel.trace
        band = channel.bandwidth * channel.efficiency
        # A scenario is refused before this binds, but the search for a typo tries other bands.
        carried = np.minimum(rates.rates, MAX_BITS_PER_HERTZ * band)
        mean_snr = link_rate.snr_for(np.bincount(user, carried * shares), band)
        self.relative_gains: Floats = read_only(link_rate.snr_for(carried, band) / mean_snr[user])
        self._received = mean_snr[users] * channel.noise_density * channel.bandwidth

        weights = shares * np.bincount(users, minlength=len(rates.users))[user]
        self.fading = Measured.of(self.relative_gains, weights)

        heads = np.empty(len(users), PLAYHEAD)
        heads["period"], heads["step"] = rates.periods[users], rates.step
        heads["first"], heads["last"] = rates.firsts[users], rates.firsts[users + 1] - 1
        if channel.trace.start is None:
            # At whole steps, or else the moments at which its gain changes would mark a device.
            steps = rng.random(len(users)) * np.diff(rates.firsts)[users]
            heads["start"] = steps.astype(np.int64) * rates.step
        else:
            heads["start"] = np.rint(channel.trace.start / scenario.slot) % heads["period"]
        self.playheads = read_only(heads)

    def mean_gains(self, max_power: Floats) -> Floats:
        return read_only(np.asarray(self._received / max_power))
