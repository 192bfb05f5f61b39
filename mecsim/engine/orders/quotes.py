"""Quotes a policy's decisions, and refuses any that is impossible."""

import math
from typing import Any, NamedTuple

import numpy as np

from mecsim.engine.orders.decisions import CODES, CONTROLS
from mecsim.engine.orders.ranges import UNKNOWN_ACTION, check_range, impossible
from mecsim.model import physics
from mecsim.model.block import Block
from mecsim.model.cells import Cells
from mecsim.model.jit.arrays import Flags, Floats, Integers, compiled, in_place, read_only
from mecsim.model.physics import ROUNDING
from mecsim.model.plugins.context import Context
from mecsim.model.plugins.decision import DROP, LOCAL, OFFLOAD
from mecsim.model.pricing import price_loops
from mecsim.model.pricing.price_loops import NOT_GIVEN, Priced, task_at
from mecsim.model.pricing.prices import NONE
from mecsim.model.pricing.searches import energy_of

_NO_FAKES = read_only(np.empty(0, np.int16))


class Orders(NamedTuple):
    """Checked decisions with their quotes, by entry. What is not given is empty."""

    action: Integers
    duration: Floats
    local_energy: Floats
    offload_energy: Floats  # 0 for an upload that is never refused for its gain
    fake: Integers = _NO_FAKES
    fake_energy: Floats = NOT_GIVEN
    priority: Floats = NOT_GIVEN
    node: Floats = NOT_GIVEN
    # Any of the rest needs devices with queues.
    share: Floats = NOT_GIVEN
    delay: Floats = NOT_GIVEN
    lead: Floats = NOT_GIVEN
    airtime: Floats = NOT_GIVEN
    padded_size: Floats = NOT_GIVEN
    fake_lead: Floats = NOT_GIVEN
    fake_duration: Floats = NOT_GIVEN
    fake_size: Floats = NOT_GIVEN
    signal_energy: Floats = NOT_GIVEN
    piggyback: Floats = NOT_GIVEN

    @property
    def need_queues(self) -> bool:
        return any(map(len, self[self._fields.index("share") :]))


class Steering(NamedTuple):
    """How devices run in some cells, in order of slot. Only devices with queues can follow it."""

    slot: Integers = read_only(np.empty(0, np.int64))
    device: Integers = read_only(np.empty(0, np.int32))
    frequency: Floats = NOT_GIVEN
    power: Floats = NOT_GIVEN
    max_rate: Floats = NOT_GIVEN
    band: Floats = NOT_GIVEN
    min_rate: Floats = NOT_GIVEN


def checked(
    given: dict[str, Any], controlled: Cells | None, part: Block, context: Context
) -> tuple[Orders, Steering]:
    """Quote the decisions for some slots, or raise `Impossible` for the first that is."""
    steering, controlled = Steering(), part.cells if controlled is None else controlled
    if given.keys() - CODES:
        _check_ranges(given, controlled, part, context)
        if controls := {name: given.pop(name) for name in CONTROLS if name in given}:
            steering = Steering(controlled.slot, controlled.device, **controls)
    duration, local, offload = _quoted(given, part, context)
    action = given["action"]
    entry = _first_impossible(part.tasks.type, action, local, offload)
    if entry >= 0 and context.promotion.any():  # the policy may know that the radio is awake
        awake = part.prices.awake().offload(part.tasks.work, duration, part.gain)
        offload = read_only(np.where(np.isinf(offload), awake, offload))
        entry = _first_impossible(part.tasks.type, action, local, offload)
    if entry >= 0:
        fault = _fault(action[entry], duration[entry], part.tasks.deadline[entry])
        raise impossible(part.cells, entry, fault)
    quotes: dict[str, Any] = {
        "duration": duration,
        "local_energy": local,
        "offload_energy": offload,
    }
    if "fake" in given:
        quotes["fake_energy"] = _quoted_fakes(given, part, context)
    return Orders(**given | quotes), steering


def _refuse(cells: Cells, faults: Flags, problem: str) -> None:
    if faults.any():
        raise impossible(cells, int(faults.argmax()), problem)


def _check_ranges(given: dict[str, Any], controlled: Cells, part: Block, context: Context) -> None:
    """Each field is checked only where it has an effect."""
    cells, decided = part.cells, (given["action"], given.get("fake", _NO_FAKES))
    for name, values in given.items():
        if name not in CODES:
            check_range(
                name, values, controlled if name in CONTROLS else cells, part, decided, context
            )
    if "band" in given and context.sharing != "active":
        _refuse(controlled, ~np.isnan(given["band"]), "band needs channel.sharing: active")
    if "piggyback" in given and not context.has_modem.any():
        _refuse(cells, given["piggyback"] > 0, "piggyback needs devices.modem")
    if not given.keys() & {"share", "padded_size"}:
        return
    work, share = part.tasks.work, np.nan_to_num(given.get("share", 1), nan=1)
    uploads = (part.tasks.type != NONE) & (given["action"] == OFFLOAD)
    if "share" in given:
        whole = uploads & ~context.divisible[part.tasks.type]
        _refuse(cells, whole & (share > 0) & (share < 1), "a task of this type cannot be split")
        stays = uploads & (share < 1) & np.isinf(work.of("local_cycles"))
        _refuse(cells, stays, "no part of this task can be computed on the device")
    if "padded_size" in given:
        cut = given["padded_size"] < share / ROUNDING * work.of("upload_bits")
        _refuse(cells, uploads & cut, "padded_size is less than the task's own size")


def _quoted(given: dict[str, Any], part: Block, context: Context) -> tuple[Floats, Floats, Floats]:
    """The durations, and each option's energy in them."""
    deadline = part.tasks.deadline
    duration, local, offload = deadline, part.local_energy, part.offload_energy
    if "duration" in given or "share" in given:
        asked = given["action"], given.get("duration", NOT_GIVEN), given.get("share", NOT_GIVEN)
        quotes = read_only(
            _requoted(part.prices.priced(part.tasks.work), *asked, deadline, part.gain)
        )
        duration, local, offload = quotes[0], quotes[1], quotes[2]
    if "airtime" in given or "delay" in given:
        delay = given.get("delay", 0)
        unquoted = ~np.isnan(given.get("airtime", math.nan))
        unquoted = unquoted | ((delay > 0) & (delay * context.slot * ROUNDING < deadline))
        requoted = np.where(unquoted, 0, np.where(delay > 0, np.inf, offload))
        offload = read_only(np.where(given["action"] == OFFLOAD, requoted, offload))
    return duration, local, offload


@compiled
def _requoted(
    priced: Any, action: Integers, durations: Floats, shares: Floats, deadline: Floats, gain: Floats
) -> Floats:
    tasks, quotes = Priced(*priced), np.full((3, len(action)), math.inf)
    for entry, due in enumerate(deadline):
        quotes[0, entry] = seconds = price_loops.given(durations, entry, due)
        if tasks.position[entry] >= 0:
            task, dropped = task_at(tasks, entry, gain[entry]), action[entry] == DROP
            # For a task that can wait, a duration is only a target for the pace.
            seconds = due if dropped or physics.outlives_slot(task.device, due) else seconds
            share = 1.0 if dropped else price_loops.given(shares, entry, 1.0)
            quotes[1, entry] = energy_of(task, 0.0, seconds)
            quotes[2, entry] = energy_of(task, share, seconds)
    return quotes


def _quoted_fakes(given: dict[str, Any], part: Block, context: Context) -> Floats:
    fake, cells = given["fake"], part.cells
    if fake.min(initial=0) < NONE or fake.max(initial=0) >= context.type_count:
        unknown = (fake < NONE) | (fake >= context.type_count)
        _refuse(cells, unknown, f"a fake's type must be -1 to {context.type_count - 1}")
    energy = part.prices.fake(fake, part.gain)
    for name in given.keys() & {"fake_duration", "fake_size"}:
        energy[~np.isnan(given[name])] = 0
    if _clear_and_check(part.tasks.type, given["action"], fake, energy):
        twice = (fake != NONE) & (given["action"] == OFFLOAD) & (part.tasks.type != NONE)
        problem = "a device starts at most one upload in a slot, so an offload leaves no fake"
        _refuse(cells, twice & ~(given.get("delay", np.zeros(1)) >= 1), problem)
        problem = "that fake is impossible at this gain (window.price_fake is infinite)"
        _refuse(cells, energy == np.inf, problem)
    return read_only(energy)


@in_place
def _clear_and_check(types: Integers, action: Integers, fake: Integers, energy: Floats) -> bool:
    """Make the quote 0 where there is no fake, and tell whether any fake needs a closer look."""
    doubtful: Any = False
    for entry in range(len(types)):
        faked, quote = fake[entry] != NONE, energy[entry]
        uploads = (action[entry] == OFFLOAD) & (types[entry] != NONE)
        doubtful |= faked & (uploads | (quote == math.inf))
        energy[entry] = quote if faked else 0.0
    return bool(doubtful)


def _fault(action: np.integer, duration: float, deadline: float) -> str:
    times = f"in {duration:g} s, with a deadline of {deadline:g} s"
    if action == LOCAL:
        return f"the task cannot be computed {times} (its local energy is infinite)"
    if action == OFFLOAD:
        return f"the task cannot be offloaded {times} (its offload energy is infinite)"
    return UNKNOWN_ACTION


@in_place
def _first_impossible(types: Integers, action: Integers, local: Floats, offload: Floats) -> int:
    first = len(types)
    for entry in range(len(types)):
        chosen = action[entry]
        possible = (chosen == LOCAL) & (local[entry] < math.inf)
        possible |= (chosen == OFFLOAD) & (offload[entry] < math.inf)
        possible |= (chosen == DROP) | (types[entry] == NONE)
        first = min(first, len(types) if possible else entry)
    return first if first < len(types) else -1
