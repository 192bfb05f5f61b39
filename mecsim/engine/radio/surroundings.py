"""Sets a world's propagation up. With no city, the one node is at the origin."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mecsim.engine.city.network import node_heights
from mecsim.errors import InputError
from mecsim.inputs.schema import units
from mecsim.model.jit.arrays import Floats, Integers, read_only
from mecsim.model.plugins.propagation import Scene
from mecsim.model.radio.doubts import PROPAGATION_KEY
from mecsim.model.radio.link_gains import LinkGains
from mecsim.model.radio.propagation import PowerLaw, gain_at

if TYPE_CHECKING:
    from mecsim.engine.world import World

_ORIGIN = read_only(np.zeros((1, 2)))


def link_gains_of(world: "World") -> LinkGains | None:
    scenario, law = world.scenario, world.propagation()
    sites = world.layout.sites if world.layout else _ORIGIN
    heights = [law.default_height if own is None else own for own in world.by_class("height")]
    masts = node_heights(scenario, len(sites), law.default_node_height)
    is_flat = not (any(heights) or masts.any() or scenario.channel.has_shadowing)
    if type(law) is PowerLaw and is_flat:
        return None
    scene = Scene(
        sites=sites,
        node_height=masts,
        height=world.by_device(heights),
        device_class=read_only(world.device_class),
        channel=scenario.channel,
        rng=world.stream("propagation"),
        warn=world.radio_doubts.warn,
    )
    try:
        return LinkGains(law, scene, partial(world.stream, "shadowing"), world.radio_doubts)
    except InputError as error:
        raise scenario.origin.error(PROPAGATION_KEY, str(error)) from None


def starting_gains(world: "World") -> Floats:
    """Each device's mean gain where it starts."""
    if world.uplinks:
        return world.uplinks.mean_gains(world.by_device(world.by_class("max_power")))
    if world.layout and world.coverage:
        devices = np.arange(world.device_count)
        return world.coverage.mean_gains(world.layout.start, devices, world.attached)
    gains = np.empty(world.device_count)
    draws = world.stream("distance").random(world.device_count)
    spans = world.by_class("distance")
    for index, (members, span) in enumerate(zip(world.classes.values(), spans, strict=True)):
        own = world.device_class == index
        if members.mean_gain or span is None:
            gains[own] = members.mean_gain or world.scenario.channel.mean_gain
        else:
            distances = span.min + (span.max - span.min) * draws[own]
            gains[own] = _gains_at_distances(world, np.flatnonzero(own), distances)
    return read_only(gains.clip(units.SMALLEST, units.LARGEST))


def _gains_at_distances(world: "World", devices: Integers, distances: Floats) -> Floats:
    """With no city, each device stands in a random direction from the node."""
    if not (world.link_gains and len(devices)):
        return gain_at(world.scenario.channel, distances)
    bearings = 2 * np.pi * world.stream("distance", 1).random(world.device_count)[devices]
    places = distances[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
    world.link_gains.note_use(places)
    return world.link_gains.between(places, devices, np.zeros((len(places), 1), int), _ORIGIN)[:, 0]
