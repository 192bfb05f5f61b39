"""Whether a measured uplink fits the band, the clock and the devices of its scenario."""

import math
from collections.abc import Iterator

import numpy as np

from mecsim.engine.radio.uplinks import MAX_BITS_PER_HERTZ
from mecsim.engine.world import World
from mecsim.model.radio import link_rate

_KEY = ("channel", "trace")
_LIKELY_BITS_PER_HERTZ = 4  # at a trace's best
_DOUBTFUL_SNR = 1e4  # at its best


def check_uplink(world: World) -> Iterator[str]:
    if world.rates:
        yield from _check_band(world)
        yield from _check_times(world)
        yield from _check_users(world)


def _check_band(world: World) -> Iterator[str]:
    assert world.rates
    channel, error = world.scenario.channel, world.scenario.origin.error
    band, best = channel.bandwidth * channel.efficiency, float(world.rates.rates.max())
    wider = float(f"{best / channel.efficiency / _LIKELY_BITS_PER_HERTZ / 1e6:.1g}")
    finding = f"its best step carries {best / 1e6:.3g} Mbit/s in {channel.bandwidth / 1e6:g} MHz"
    advice = (
        f"Set channel.bandwidth to the band that it was measured on, perhaps {wider:g} MHz, or "
        "check the unit of its rates"
    )
    if best > MAX_BITS_PER_HERTZ * band:
        raise error(_KEY, f"{finding}, which no power could. {advice}")
    if (snr := link_rate.snr_for(best, band)) > _DOUBTFUL_SNR:
        doubt = f"which takes a signal-to-noise ratio of {10 * math.log10(snr):.0f} dB"
        yield str(error(_KEY, f"{finding}, {doubt}, so slower uploads seem nearly free. {advice}"))


def _check_times(world: World) -> Iterator[str]:
    scenario, trace, rates = world.scenario, world.scenario.channel.trace, world.rates
    assert trace
    assert rates
    step, longest = rates.step * scenario.slot, rates.periods.max() * scenario.slot
    if trace.step and not math.isclose(trace.step, step):
        doubt = f"a step is a whole number of slots, so it lasts {step:g} s"
        yield str(scenario.origin.error((*_KEY, "step"), doubt))
    if trace.step and trace.step > longest:
        doubt = f"the trace lasts only {longest:g} s, so its rate never changes"
        yield str(scenario.origin.error((*_KEY, "step"), f"{doubt}. A bare number is in seconds"))
    if trace.start and trace.start >= longest:
        doubt = f"the trace has looped by then, since it lasts {longest:g} s"
        yield str(scenario.origin.error((*_KEY, "start"), f"{doubt}. A bare number is in seconds"))


def _check_users(world: World) -> Iterator[str]:
    assert world.rates
    users, error = world.rates.users, world.scenario.origin.error
    if (played := len(np.unique(world.uplink_users))) < len(users):
        yield str(error(_KEY, f"only {played:,} of its {len(users):,} users are played"))
    if len(users) > 1 and not set(users).issuperset(world.user_names):
        yield str(error(_KEY, "not all the tasks' users are in it, so they are paired in order"))
