"""Running totals of every outcome, and the tables that follow from them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mecsim.engine.accounting.columns import columns_of
from mecsim.engine.accounting.latencies import Latencies, count_latency
from mecsim.engine.accounting.series import PRESENT_SHARE, Series
from mecsim.engine.accounting.task_book import Page
from mecsim.engine.accounting.variant_totals import VariantTotals
from mecsim.engine.stages import Stage
from mecsim.engine.world import World
from mecsim.model.block import Tasks
from mecsim.model.jit.arrays import Floats, Integers, Records, aligned_zeros, compiled, ratio
from mecsim.model.jit.hints import either, entry_ahead, prefetch
from mecsim.model.plugins.decision import DROP, LATE
from mecsim.model.pricing.prices import NONE

_OUTCOMES = ("local", "offloaded", "dropped", "late")
_SUMS = ("fakes", "energy", "fake_energy", "latency")
# One device's totals for one type, which fill one line of the processor's cache.
_CELL = np.dtype([("counts", "f8", len(_OUTCOMES)), *((name, "f8") for name in _SUMS)])
_OVER_TIME = ("energy", "tasks", "drop", "late", "fake", "uploads")


class Totals:
    def __init__(self, world: World, series: Series) -> None:
        self._world, self._series = world, series
        shape = world.device_count, len(world.types)
        self._cells = aligned_zeros(shape, _CELL)
        self._unsent, self._starved = np.zeros((2, *shape))
        self._others: dict[str, Floats] = {}  # tallies that most runs never start
        self._variants = VariantTotals(world) if world.catalogue.variants else None
        longest = world.scenario.slot * world.longest_deadline_slots
        self._latencies = Latencies(len(world.types), longest)

    def add(self, page: Page) -> None:
        tasks, results, latencies = page.tasks, page.results, self._latencies
        assert results is not None
        edges = self._series.edges(page.slots)
        totals = self._cells, self._unsent, self._starved, latencies.bins, latencies.top
        stops = tasks.cells.slot.searchsorted(edges[1:])
        sums = np.empty((len(_OVER_TIME), len(stops)))
        _enter(tasks.cells.device, tasks.type, results, totals, stops, sums)
        self._series.add(_OVER_TIME, edges, sums)
        if tasks.slipped is not None:
            self._tally("slipped", tasks, tasks.slipped)
        if self._variants:
            self._variants.add(page)
        elif page.share is not None or tasks.work.costs is not self._world.prices.costs:
            sent = results["sent"]
            share = np.where(
                sent, 1.0 if page.share is None else np.nan_to_num(page.share, nan=1), 0
            )
            usual = self._world.prices.costs["edge_cycles"][tasks.type] * sent
            self._tally("kept", tasks, sent - share)
            self._tally("extra_load", tasks, share * tasks.work.of("edge_cycles") - usual)

    def expect(self, deadline: float) -> None:
        """Make room for a latency that is longer than any of the scenario's deadlines."""
        self._latencies.reach_to(deadline)

    def uploads(self) -> Floats:
        """Devices × types: what the node saw, fakes included."""
        tallies = self._tallies()
        return tallies["sent"] + tallies["fakes"]

    def tables(self, stages: Sequence[Stage]) -> dict[str, dict[str, Any]]:
        tallies = self._tallies()
        by_device = {name: cells.sum(axis=1) for name, cells in tallies.items()}
        by_type = {name: cells.sum(axis=0) for name, cells in tallies.items()}
        by_type |= dict.fromkeys(("busy", "served", "waited"), np.zeros(len(self._world.types)))
        shared: dict[str, Any] = {"capacity": 0}
        for stage in stages:
            by_device |= stage.by_device()
            by_type |= stage.by_type()
            shared |= stage.overall()
        present = by_device.get("seconds", self._world.measured_seconds)
        by_device.setdefault("idle", self._world.idle_power * present)
        if "modem_slots" in by_device:
            by_device["modem_slots"] *= present / self._world.measured_seconds
        overall = {n: np.sum(v, keepdims=True) for n, v in (by_device | by_type).items()}
        overall["fairness"] = _jain_index(ratio(by_device["cost"], by_device["tasks"]))
        overall |= {name: value for stage in stages for name, value in stage.of_run().items()}
        latencies = self._latencies.forget(by_type["missed"])
        for table, pooled in ((overall, True), (by_type, False)):
            table |= {f"p{n}": latencies.percentiles(n, pooled=pooled) for n in (95, 99)}
        del by_device["load"]
        tables = {
            "runs": columns_of(overall | shared),
            "devices": columns_of(by_device),
            "types": columns_of(by_type | shared),
            "series": self._over_time(),
            "latency": latencies.table(),
        }
        if self._variants:
            tables["variants"] = self._variants.table(by_type["tasks"])
        for stage in stages:
            for name, columns in stage.tables().items():
                tables[name] = {**columns, **tables.get(name, {})}
        return tables

    def _tally(self, name: str, tasks: Tasks, values: Any) -> None:
        if name not in self._others:
            self._others[name] = np.zeros(self._unsent.shape)
        own = np.flatnonzero(values)
        np.add.at(self._others[name], (tasks.cells.device[own], tasks.type[own]), values[own])

    def _tallies(self) -> dict[str, Floats]:
        """Arrays of devices × types."""
        world = self._world
        cells = {name: self._cells["counts"][..., code] for code, name in enumerate(_OUTCOMES)}
        cells |= {name: self._cells[name] for name in _SUMS} | self._others
        finished, missed = cells["local"] + cells["offloaded"], cells["dropped"] + cells["late"]
        energy = cells["energy"] + cells["fake_energy"]
        sent = cells["offloaded"] + cells["late"] - self._unsent
        penalties = missed * world.drop_costs[world.device_class]
        if self._variants:
            cells |= self._variants.tallies()
            penalties += world.scenario.tasks.quality_weight * cells["lost_quality"]
        cycles = world.prices.costs["edge_cycles"]
        return cells | {
            "tasks": finished + missed,
            "finished": finished,
            "missed": missed,
            "energy": energy,
            "cost": energy + penalties + world.scenario.tasks.latency_weight * cells["latency"],
            "sent": sent,
            "shares": sent - cells.get("kept", 0),
            "load": (sent + cells["fakes"]) * cycles + cells.get("extra_load", 0),
            "fake_load": cells["fakes"] * cycles,
            **({"starved": self._starved} if world.scenario.devices.have_batteries else {}),
        }

    def _over_time(self) -> dict[str, Floats]:
        means = self._series.means()
        tasks = means.pop("tasks")
        if PRESENT_SHARE in means:
            means["battery_mean_j"] = ratio(means["battery_mean_j"], means.pop(PRESENT_SHARE))
        return {
            "time_s": self._series.times,
            "energy_per_task_j": ratio(means.pop("energy"), tasks),
            **{f"{name}_rate": ratio(means.pop(name), tasks) for name in ("drop", "late", "fake")},
            "uploads_per_slot": means.pop("uploads"),
            **dict(sorted(means.items(), key=lambda pair: pair[0].startswith("policy."))),
        }


def _jain_index(costs: Floats) -> Floats:
    costs = costs[np.isfinite(costs)]
    if not costs.any():
        return np.array([1.0 if len(costs) else np.nan])
    costs = costs / costs.max()
    return np.array([costs.mean() ** 2 / (costs**2).mean()])


@compiled
def _enter(
    devices: Integers, types: Integers, results: Records, totals: Any, stops: Integers, sums: Floats
) -> None:
    """Add to the totals, and fill in the sums of each stretch of entries."""
    cells, unsent, starved, latencies, top_bin = totals
    faking = np.empty(len(types), np.uint32)  # listing them avoids a mispredicted branch
    for point, stop in enumerate(stops):
        entries = range(np.uint64(stops[point - 1] if point else 0), np.uint64(stop))
        tasks = drops = late = fakes = sent = 0
        energy, unusual = 0.0, False
        for entry in entries:
            later = entry_ahead(cells, devices, entry)
            if later:
                prefetch(cells, devices[later], types[later])
            result = results[entry]
            faking[np.uint64(fakes)] = entry
            fakes += result.fake != NONE
            if types[entry] == NONE:
                continue
            # Unsigned indices spare Numba a check for negative ones.
            kind, outcome = np.uint16(types[entry]), np.uint8(result.outcome)
            spent, latency = result.energy, result.latency
            tasks, energy, sent = tasks + 1, energy + spent, sent + result.sent
            drops, late = drops + (outcome == DROP), late + (outcome == LATE)
            unusual |= result.starved
            latency = either(latency > 0, latency, 0.0)
            cell = cells[np.uint32(devices[entry]), kind]
            cell.counts[outcome] += 1
            cell.energy += spent
            cell.latency += latency
            count_latency(latencies, top_bin, kind, latency)
        for position in range(fakes):
            result = results[faking[position]]
            cell = cells[np.uint32(devices[faking[position]]), np.uint16(result.fake)]
            cell.fakes += 1
            cell.fake_energy += result.fake_energy
            energy += result.fake_energy
        if unusual or late:
            for entry in entries:
                result = results[entry]
                if result.starved | ((result.outcome == LATE) > result.sent):
                    starved[devices[entry], types[entry]] += result.starved
                    unsent[devices[entry], types[entry]] += (result.outcome == LATE) > result.sent
        sums[0, point], sums[1, point], sums[2, point] = energy, tasks, drops
        sums[3, point], sums[4, point], sums[5, point] = late, fakes, sent + fakes
