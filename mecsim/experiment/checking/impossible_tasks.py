"""What a scenario makes possible, by its own prices, so that nonsense does not run in silence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mecsim.engine.city.routings import Attached
from mecsim.engine.context import context_of
from mecsim.engine.world import World
from mecsim.experiment.checking.unit_mistakes import amplifying_gains, likely_mistakes
from mecsim.inputs.schema.scenario import Scenario
from mecsim.model.plugins.context import Context

_GOOD_CHANNEL = np.array([0.99])  # a quantile of the gain
# Tasks that are too heavy for the device are the reason to offload. This far off, it is a typo.
_HOPELESS = 100
# A sweep may well run up to the edge of what is possible, but not this many deadlines past it.
_PAST_THE_EDGE = 10
_MAX_JUDGED = 20  # classes, and unlike types


def impossible_tasks(worlds: Sequence[World]) -> Iterator[str]:
    """Warn of what cannot be done at some points, naming the value that is likely to be wrong."""
    found = [list(_findings(world)) for world in worlds]
    everywhere = set(found[0]).intersection(*found)
    said: set[str] = set()
    for world, findings in zip(worlds, found, strict=True):
        yield from amplifying_gains(world.scenario)
        for finding in (text for text in findings if text not in said):
            if finding in everywhere or finding in _findings(world, _PAST_THE_EDGE):
                said.add(finding)
                typos = likely_mistakes(world.scenario, partial(_is_cured, world, finding))
                advice = " ".join(typo.advice for typo in typos) or _other_advice(world, finding)
                key = typos[0].key if typos else ()
                yield str(world.scenario.origin.error(key, f"{finding}. {advice}"))


def _other_advice(world: World, finding: str) -> str:
    city = world.city and replace(world.city, routing=Attached)
    if city and finding not in _findings(replace(world, city=city)):
        return (
            "Under this routing, devices set time aside for the backhaul and the slowest node. "
            "Lengthen the deadlines, or check backhaul.latency, cloud.latency and the frequencies."
        )
    return "Check the sizes and deadlines."


def _is_cured(world: World, finding: str, scenario: Scenario) -> bool:
    before, after = (set(_findings(w)) for w in (world, replace(world, scenario=scenario)))
    return after <= before - {finding}


def _findings(world: World, stretch: float = 1) -> Iterator[str]:
    """What cannot be done, even if the deadlines were `stretch` times as long."""
    context = context_of(world, world.scenario.privacy, np.random.default_rng(0), lambda _: None)
    if not context.arrival_probability.any() and not _changes_later(world.scenario):
        yield "no task ever arrives"
    classes, types = _best_devices(world, context), _unlike_types(world, context)
    if not types:
        return
    uploads, computes, hopeless = np.array(
        [[_options(context, d, t, stretch) for t in types.values()] for d in classes.values()]
    ).transpose(2, 0, 1)
    names = (list(classes), list(types))
    stuck = ~uploads & ~computes
    if world.catalogue.graphs:  # so nothing can be said of all tasks
        if tasks := _whole_lines(stuck, [], names[1]):
            yield f"no task{tasks} can be computed or uploaded in time, so these are all dropped"
    elif stuck.all():
        yield "no task can be computed or uploaded in time, so all are dropped at no energy"
    elif not uploads.any():
        yield "next to no task can be uploaded in time, so a low re-identification shows no privacy"
    else:
        if tasks := _whole_lines(stuck, *names):
            yield f"no task{tasks} can be computed or uploaded in time, so these are all dropped"
        elif tasks := _whole_lines(~uploads, names[0], []):
            yield f"next to no task{tasks} can be uploaded in time"
    if not stuck.all() and (hopeless.all() or _whole_lines(hopeless, names[0], [])):
        tasks = "" if hopeless.all() else _whole_lines(hopeless, names[0], [])
        yield f"computing a task{tasks} on the device would take over {_HOPELESS} deadlines"


def _changes_later(scenario: Scenario) -> bool:
    return bool(scenario.events or scenario.processes)


def _options(context: Context, device: int, task_type: int, stretch: float) -> tuple[bool, ...]:
    """Whether it can be uploaded, whether computed, and whether computing is out of all reach."""
    longest = stretch * context.deadlines[task_type].max(keepdims=True)
    gain = context.gain_at(device, _GOOD_CHANNEL.copy())
    uploads = np.isfinite(context.price_offload(device, task_type, longest, gain)).all()
    computes, ever = np.isfinite(context.price_local(device, task_type, longest * [1, _HOPELESS]))
    return bool(uploads), computes, context.costs[task_type].local_cycles is not None and not ever


def _best_devices(world: World, context: Context) -> dict[str, int]:
    """The best-placed device of each class that has any."""
    best = {}
    for index, name in enumerate(list(world.scenario.devices.classes)[:_MAX_JUDGED] or ["all"]):
        if len(members := np.flatnonzero(context.device_class == index)):
            best[name] = int(members[context.mean_gain[members].argmax()])
    return best or {"all": 0}


def _unlike_types(world: World, context: Context) -> dict[str, int]:
    """Graphs have checks of their own."""
    unlike = dict.fromkeys(context.first_alike_type())
    firsts = [first for first in unlike if first not in world.catalogue.graphs][:_MAX_JUDGED]
    return {context.type_names[first]: first for first in firsts}


def _whole_lines(marks: Any, classes: list[str], types: list[str]) -> str:
    """Name the classes, or else the types, that are marked throughout a table of the two."""
    for noun, names, whole in (("class", classes, marks.all(1)), ("type", types, marks.all(0))):
        if named := [name for name, is_whole in zip(names, whole, strict=False) if is_whole]:
            return f" of {noun} {' or '.join(named)}"
    return ""
