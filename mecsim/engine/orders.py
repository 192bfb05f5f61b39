"""Gathers a policy's decisions into arrays, and refuses any that is impossible."""

import math
from dataclasses import fields
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mecsim.engine.limits import MAX_OPEN_TASKS
from mecsim.errors import PluginError
from mecsim.model.arrays import Flags, Floats, Integers, as_grid, in_place, read_only
from mecsim.model.block import Block
from mecsim.model.context import Context
from mecsim.model.physics import ROUNDING
from mecsim.model.price_loops import NOT_GIVEN
from mecsim.model.prices import NONE
from mecsim.model.records import DROP, LOCAL, OFFLOAD, Decision
from mecsim.model.window import Window

_OPTIONAL = tuple(field.name for field in fields(Decision)[1:])
_OPTIONAL_VALUES = attrgetter(*_OPTIONAL)
_CODES: dict[str, Any] = {"action": np.int8, "fake": np.int16}
_NO_FAKES = read_only(np.empty((0, 0), np.int16))


class Orders(NamedTuple):
    """Checked decisions with their quotes, as slots × devices. What is not given is empty."""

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
    frequency: Floats = NOT_GIVEN
    power: Floats = NOT_GIVEN
    max_rate: Floats = NOT_GIVEN
    band: Floats = NOT_GIVEN
    delay: Floats = NOT_GIVEN
    lead: Floats = NOT_GIVEN
    airtime: Floats = NOT_GIVEN
    padded_size: Floats = NOT_GIVEN
    fake_lead: Floats = NOT_GIVEN
    fake_duration: Floats = NOT_GIVEN
    fake_size: Floats = NOT_GIVEN
    signal_energy: Floats = NOT_GIVEN

    @property
    def need_queues(self) -> bool:
        return any(map(len, self[self._fields.index("share") :]))


class Impossible(Exception):
    """A decision that cannot be carried out, at a flat position in the slots being worked."""

    def __init__(self, cell: int, problem: str) -> None:
        super().__init__(problem)
        self.cell = cell


class Decisions:
    """A block's decisions. Copying each slot's here lets the engine account for many at once."""

    def __init__(self, block: Block, label: str) -> None:
        self._block, self._label = block, label
        self._grids: dict[str, Any] = {}

    def add(self, decision: Decision, window: Window) -> None:
        if not isinstance(decision, Decision):
            kind = type(decision).__name__
            raise PluginError(f"policy '{self._label}' must return a Decision, not {kind}.")
        try:
            self._put("action", _codes("action", decision.action, np.int8), window)
            for position, value in enumerate(_OPTIONAL_VALUES(decision)):
                if value is not None:
                    name = _OPTIONAL[position]
                    self._put(
                        name, _codes(name, value, np.int16) if name == "fake" else value, window
                    )
        except (TypeError, ValueError) as error:
            where = f"policy '{self._label}', slot {window.start}"
            raise PluginError(f"{where}: {error} (the window is {window.shape}).") from None

    def _put(self, name: str, value: Any, window: Window) -> None:
        if name not in self._grids:
            shape, dtype = self._block.local_energy.shape, _CODES.get(name, np.float64)
            if window.shape == shape:
                self._grids[name] = as_grid(value, shape, dtype)
                return
            self._grids[name] = np.full(shape, NONE if name in _CODES else np.nan, dtype)
        row = window.start - self._block.start
        self._grids[name][row : row + window.shape[0]] = value

    def given_for(self, part: Block) -> dict[str, Any]:
        """The fields that say something about some of the slots."""
        row = part.start - self._block.start
        grids = {name: read_only(grid[row : row + len(part)]) for name, grid in self._grids.items()}
        return {n: grid for n, grid in grids.items() if n in _CODES or not np.isnan(grid).all()}


def _codes(name: str, value: ArrayLike, dtype: type[np.integer]) -> Integers:
    codes = np.asarray(value)
    if codes.dtype != dtype:
        if codes.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold integers, not {codes.dtype}")
        # Bounded first, so that a wild value cannot wrap round into a valid one.
        highest = 100 if dtype is np.int8 else 10_000
        codes = np.maximum(np.minimum(codes.astype(np.int64, copy=False), highest), -2)
    return codes


def checked(given: dict[str, Any], part: Block, context: Context) -> Orders:
    """Quote the decisions for some slots, or raise `Impossible` for the first that is."""
    if given.keys() - _CODES:
        _check_ranges(given, part, context)
    duration, local, offload = _quoted(given, part, context)
    orders: dict[str, Any] = given | {
        "duration": duration,
        "local_energy": local,
        "offload_energy": offload,
    }
    action = given["action"]
    if (cell := _first_impossible(part.tasks.type, action, local, offload)) >= 0:
        raise Impossible(cell, _fault(action.flat[cell], duration.flat[cell], part, cell))
    if "fake" in given:
        orders["fake_energy"] = _quoted_fakes(given, part, context)
    return Orders(**orders)


def _refuse(faults: Flags, problem: str) -> None:
    if faults.any():
        raise Impossible(int(faults.argmax()), problem)


def _check_ranges(given: dict[str, Any], part: Block, context: Context) -> None:
    """Each field is checked only where it has an effect."""
    real, deadline = part.tasks.type != NONE, part.tasks.deadline
    uploads = real & (given["action"] == OFFLOAD)
    fakes = given.get("fake", NONE) != NONE
    slots = MAX_OPEN_TASKS // context.device_count
    span, tiny, huge = slots * context.slot, 5e-324, 1e300
    for name, values in given.items():
        where: Any
        high: Any
        match name:
            case "action" | "fake":
                continue
            case "duration":
                where, low, high = real & (given["action"] != DROP), tiny, deadline
            case "share":
                where, low, high = uploads, 0, 1
            case "frequency" | "power":
                where, low, high = True, 0, getattr(context, f"max_{name}")
            case "max_rate":
                where, low, high = True, 0, math.inf
            case "band":
                where, low, high = True, 0, 1
            case "delay" | "node":
                where, low, high = (
                    (uploads, 0, slots)
                    if name == "delay"
                    else (uploads | fakes, -1, context.node_count - 1)
                )
                _refuse(where & (np.floor(values) < values), f"{name} must be a whole number")
            case "lead" | "airtime":
                where, low, high = uploads, tiny * (name == "airtime"), span
            case "fake_lead" | "fake_duration":
                where, low, high = fakes, tiny * (name == "fake_duration"), span
            case "padded_size" | "fake_size":
                where, low, high = uploads if name == "padded_size" else fakes, tiny, huge
            case _:
                where, low, high = uploads | fakes, -huge * (name == "priority"), huge
        if (faults := where & ((values < low) | (values > high * ROUNDING))).any():
            cell = int(faults.argmax())
            most = np.broadcast_to(high, values.shape).flat[cell]
            bounds = "above 0" if low == tiny else f"at least {low:g}"
            bounds += (
                f" and within the deadline of {most:g} s"
                if name == "duration"
                else f" and at most {most:g}"
            )
            raise Impossible(cell, f"the {name} must be {bounds}, not {values.flat[cell]:g}")
    if "band" in given and context.sharing != "active":
        _refuse(~np.isnan(given["band"]), "band needs channel.sharing: active")
    share = np.nan_to_num(given.get("share", 1), nan=1)
    if "share" in given:
        whole = uploads & ~context.divisible[part.tasks.type]
        _refuse(whole & (share > 0) & (share < 1), "a task of this type cannot be split")
    if "padded_size" in given:
        cut = given["padded_size"] * ROUNDING < share * part.tasks.work.of("upload_bits")
        _refuse(uploads & cut, "padded_size is less than the task's own size")


def _quoted(given: dict[str, Any], part: Block, context: Context) -> tuple[Floats, Floats, Floats]:
    """The durations, and each option's energy in them."""
    prices, work, deadline = part.channels.prices, part.tasks.work, part.tasks.deadline
    duration, local, offload = deadline, part.local_energy, part.offload_energy
    if "duration" in given or "share" in given:
        asked = given.get("duration", math.nan)
        duration = read_only(np.where(np.isnan(asked), deadline, asked))
        # For a task that can wait, a duration is only a target for the pace.
        binding = np.where(deadline > context.slot * ROUNDING, deadline, duration)
        local = read_only(prices.local(work, binding))
        offload = read_only(prices.offload(work, binding, part.channels.gain, given.get("share")))
    if "airtime" in given or "delay" in given:
        delay = given.get("delay", 0)
        unquoted = ~np.isnan(given.get("airtime", math.nan))
        unquoted = unquoted | ((delay > 0) & (delay * context.slot * ROUNDING < deadline))
        offload = read_only(np.where(unquoted, 0, np.where(delay > 0, np.inf, offload)))
    return duration, local, offload


def _quoted_fakes(given: dict[str, Any], part: Block, context: Context) -> Floats:
    fake = given["fake"]
    if fake.min() < NONE or fake.max() >= context.type_count:
        unknown = (fake < NONE) | (fake >= context.type_count)
        _refuse(unknown, f"a fake's type must be -1 to {context.type_count - 1}")
    energy = part.channels.prices.fake(fake, part.channels.gain)
    for name in given.keys() & {"fake_duration", "fake_size"}:
        energy[~np.isnan(given[name])] = 0
    if _clear_and_check(part.tasks.type, given["action"], fake, energy):
        twice = (fake != NONE) & (given["action"] == OFFLOAD) & (part.tasks.type != NONE)
        problem = "a device starts at most one upload in a slot, so an offload leaves no fake"
        _refuse(twice & ~(given.get("delay", np.zeros(1)) >= 1), problem)
        _refuse(
            energy == np.inf, "that fake is impossible at this gain (window.price_fake is infinite)"
        )
    return read_only(energy)


@in_place
def _clear_and_check(types: Integers, action: Integers, fake: Integers, energy: Floats) -> bool:
    """Make the quote 0 where there is no fake, and tell whether any fake needs a closer look."""
    doubtful: Any = False
    for row in range(types.shape[0]):
        for device in range(types.shape[1]):
            faked, quote = fake[row, device] != NONE, energy[row, device]
            uploads = (action[row, device] == OFFLOAD) & (types[row, device] != NONE)
            doubtful |= faked & (uploads | (quote == math.inf))
            energy[row, device] = quote if faked else 0.0
    return bool(doubtful)


def _fault(action: np.integer, duration: float, part: Block, cell: int) -> str:
    times = f"in {duration:g} s, with a deadline of {part.tasks.deadline.flat[cell]:g} s"
    if action == LOCAL:
        return f"the task cannot be computed {times} (its local energy is infinite)"
    if action == OFFLOAD:
        return f"the task cannot be offloaded {times} (its offload energy is infinite)"
    return "the action must be Action.LOCAL, Action.OFFLOAD or Action.DROP"


@in_place
def _first_impossible(types: Integers, action: Integers, local: Floats, offload: Floats) -> int:
    first = types.size
    for row in range(types.shape[0] - 1, -1, -1):
        for device in range(types.shape[1]):
            chosen = action[row, device]
            possible = (chosen == LOCAL) & (local[row, device] < math.inf)
            possible |= (chosen == OFFLOAD) & (offload[row, device] < math.inf)
            possible |= (chosen == DROP) | (types[row, device] == NONE)
            first = min(first, types.size if possible else row * types.shape[1] + device)
    return first if first < types.size else -1
