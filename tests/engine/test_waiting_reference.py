"""Devices with queues agree with a plain SimPy model, task by task and slot by slot on the air."""

import math
from collections import defaultdict

import numpy as np
import pytest
import simpy
from queued_reference import Device, Task
from recording import picker, record
from scipy.optimize import minimize_scalar

import mecsim
from mecsim import Action, Decision, Outcome
from mecsim.engine.streams import stream

SLOT, DEVICES = 1e-3, 4
SEEN = ("type", "deadline", "size", "cycles", "gain")


def scenario(seed):
    rng = np.random.default_rng(seed)
    pick = picker(rng)

    types = {"plain": {}, "asks": {"download_size": 400}, "packs": {"prepare_cycles": 3e5}}
    settings = {
        "seed": seed,
        "slots": 150,
        "devices.count": DEVICES,
        "devices.frequency_levels": pick(None, ["0.5 GHz", "1.2 GHz", "2 GHz"]),
        "devices.circuit_power": pick(0, "20 mW"),
        "channel.mean_gain": pick("-118 dB", "-124 dB"),
        "channel.gain_steps": None,
        "tasks.types": types,
        "tasks.size": pick(2000, {"min": 500, "max": 5000}, {"exponential": 2000}),
        "tasks.deadline": {"min": "0.7 ms", "max": pick("4 ms", "12.5 ms")},
        "tasks.arrival_probability": pick(0.3, 0.8),
    }
    if seed % 2:
        edge = {"cores": 1, "queue_margin": "0.2 ms", "late_jobs": pick("discard", "finish")}
        settings["edge"] = edge
    return settings


def erratic(fields, log):
    """A policy that uses some of the decision's fields at random, and notes all that it did."""

    class Erratic(mecsim.Policy):
        steers_drain = True

        def setup(self, context):
            self.rng = np.random.default_rng(7)

        def decide(self, window):
            def sometimes(name, low, high, chance=0.3):
                values = self.rng.uniform(low, high, window.shape)
                used = (self.rng.random(window.shape) < chance) & (name in fields)
                return np.where(used, values, np.nan)

            duration = window.deadline * sometimes("duration", 0.6, 1)
            share = np.where(window.type == 0, sometimes("share", 0.1, 0.9), np.nan)
            priced = np.fmin(duration, window.deadline)
            local = np.isfinite(window.price_local(priced))
            offload = np.isfinite(window.price_offload(priced, share=share))
            offload &= np.isfinite(window.price_offload(window.deadline, share=share))
            uploads = offload & ((self.rng.random(window.shape) < 0.6) | ~local)
            airtime = sometimes("airtime", 3e-4, 4e-3)
            delay = np.floor(sometimes("airtime", 0, 3, 0.5))
            delay = np.where(np.isfinite(airtime) | (window.deadline > 3e-3), delay, np.nan)
            fake_duration = sometimes("airtime", 3e-4, 4e-3)
            fakes = np.isfinite(fake_duration) & (~uploads | (delay >= 1) | (window.type < 0))
            decision = {
                "action": np.where(
                    uploads, Action.OFFLOAD, np.where(local, Action.LOCAL, Action.DROP)
                ),
                "fake": np.where(fakes, self.rng.integers(0, 3, window.shape), -1),
                "duration": duration,
                "share": share,
                "frequency": sometimes("settings", 0, 2e9),
                "power": sometimes("settings", 0, 1),
                "max_rate": sometimes("settings", 0, 3e6),
                "delay": delay,
                "airtime": airtime,
                "padded_size": np.where(np.isfinite(airtime), 1 + 1.2 * window.size, np.nan),
                "fake_duration": fake_duration,
                "fake_size": sometimes("airtime", 500, 3000, 0.5),
            }
            for name, values in (decision | {n: getattr(window, n) for n in SEEN}).items():
                log[name].append(values[0])
            return Decision(**decision)

    return Erratic


def time_to_prepare(device, cycles, bits, seconds, gain):
    """By search over the split, or at f_max if no split can be counted on."""
    p, quickest = device.p, bits / device.rate(device.p["max_power"], gain)

    def energy(preparing):
        sending = device.power(bits / (seconds - preparing), gain) + p["circuit_power"]
        return p["capacitance"] * cycles**3 / preparing**2 + sending * (seconds - preparing)

    low, high = cycles / p["max_frequency"], seconds - quickest
    if p["levels"] or low > high:
        return min((cycles / f for f in p["levels"] if cycles / f <= high), key=energy, default=low)
    found = minimize_scalar(energy, bounds=(low, high), options={"xatol": 1e-15}).x
    return min(low, high, found, key=energy)


def replay(log, settings, context):
    """Give the reference the same tasks, gains and decisions."""
    env, edge, mean = simpy.Environment(), context.edge, context.mean_gain[0]
    cores = simpy.Resource(env, edge.cores) if edge else None
    tasks, fakes, devices = {}, {}, []
    p = {
        "slot": SLOT,
        "levels": [5e8, 1.2e9, 2e9] if settings["devices.frequency_levels"] else [],
        "circuit_power": context.circuit_power[0],
        "max_frequency": 2e9,
        "capacitance": 1e-28,
        "max_power": 1,
        "receive_power": 0.1,
        "bandwidth": 1e6,
        "noise": 1e-13,
    }

    def served(task, cycles, downloading, empty, phase):
        if edge:
            service = cycles / edge.frequency / SLOT
            yield env.timeout(phase)
            with cores.request() as core:
                yield core
                too_late = (
                    env.now - phase + service + downloading > task.born + task.deadline + 1e-9
                )
                if empty or not too_late or edge.late_jobs == "finish":
                    yield env.timeout(service)
                task.late |= too_late
        task.answered = max(task.answered, env.now - (phase if edge else 0) + downloading)
        task.late |= task.answered > task.born + task.deadline + 1e-9

    def upload(device, task, kind, share, bits, cycles, now, at):
        cost, slot = context.costs[kind], task.born
        preparation, delay = share * cost.prepare_cycles, at("delay", 0)
        if not math.isnan(airtime := at("airtime", math.nan)):
            start = slot + delay + preparation / 2e9 / SLOT
            times = start, start + airtime / SLOT, start + airtime / SLOT
            real = preparation and task.deadline < math.inf
            downloading = share * cost.download_bits / device.rate(1, mean)
            rest = downloading, cycles, real and (preparation, start, start), True
            return device.upload(task, kind, bits, times, *rest)
        duration, now = at("duration", task.deadline * SLOT), mean if delay else now
        downloading = share * cost.download_bits / device.rate(1, mean if duration > SLOT else now)
        aside = downloading + (edge.queue_margin + cycles / edge.frequency if edge else 0)
        times = slot + delay, slot + (duration - aside) / SLOT, slot + task.deadline - aside / SLOT
        if preparation:
            gain = -math.log(0.99) * mean if duration - aside > SLOT else now
            seconds = time_to_prepare(device, preparation, bits, duration - aside, gain)
            preparation = preparation, slot + max(seconds / SLOT, delay), times[2]
        return device.upload(task, kind, bits, times, downloading, cycles, preparation)

    def arrivals(index, device):
        for slot in range(context.slots):

            def at(name, usual=None, slot=slot):
                return usual if math.isnan(value := log[name][slot][index]) else value

            if at("type") >= 0 and at("action") != Action.DROP:
                tasks[slot, index] = task = Task(slot, at("deadline") / SLOT)
                share = at("share", 1) if at("action") == Action.OFFLOAD else 0
                if share:
                    bits = at("padded_size", share * at("size"))
                    upload(
                        device, task, at("type"), share, bits, share * at("cycles"), at("gain"), at
                    )
                if share < 1:
                    target = slot + at("duration", at("deadline")) / SLOT
                    device.compute(task, (1 - share) * at("cycles"), target, slot + task.deadline)
            if (kind := at("fake")) >= 0:
                cost, own = context.costs[kind], {"airtime": at("fake_duration")}
                fakes[slot, index] = fake = Task(slot)
                bits = at("fake_size", cost.upload_bits)
                upload(device, fake, kind, 1, bits, cost.edge_cycles, at("gain"), own.get)
            yield env.timeout(1)

    for index, phase in enumerate(stream(settings["seed"], 0, "phase").random(DEVICES)):

        def logged(name, slot, index=index):
            return log[name][slot][index]

        def node(*job, phase=phase):
            env.process(served(*job, phase))

        devices.append(Device(env, p, lambda slot, of=logged: of("gain", slot), node, logged))
        env.process(arrivals(index, devices[-1]))
    env.run()
    return tasks, fakes, [device.air for device in devices]


FIELDS = [(), ("duration", "share"), ("settings",), ("airtime",)]


@pytest.mark.parametrize("fields", [*FIELDS, sum(FIELDS, ())], ids="-".join)
@pytest.mark.parametrize("seed", range(8))
def test_every_task_and_the_air_agree(seed, fields):
    log, settings = defaultdict(list), scenario(seed)
    seen = record(erratic(fields, log), settings)
    tasks, fakes, air = replay(log, settings, seen.context)

    attempted = (seen.type >= 0) & (seen.outcome != Outcome.DROP)
    assert set(tasks) == set(zip(*np.nonzero(attempted), strict=True))
    assert 0 < (seen.outcome == Outcome.LATE).sum() < 0.9 * len(tasks)
    for cell, task in tasks.items():
        assert (seen.outcome[cell] == Outcome.LATE) == task.late, cell
        assert seen.energy[cell] == pytest.approx(task.energy, rel=1e-4, abs=1e-12), cell
        if not task.late:
            assert seen.latency[cell] == pytest.approx((task.answered - task.born) * SLOT, rel=1e-5)
    for cell, fake in fakes.items():
        assert seen.fake_energy[cell] == pytest.approx(fake.energy, rel=1e-4, abs=1e-12), cell
    for slot, device in np.ndindex(seen.type.shape):
        ours = [seen.air[name][slot, device] for name in ("type", "length", "bits", "first")]
        expected = air[device].get(slot, [-1, 0, 0, False])
        assert ours == pytest.approx(expected, rel=1e-4), (slot, device)
