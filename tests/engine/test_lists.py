"""Lists against grids: whichever a plug-in takes, it meets the same run."""

import numpy as np
import pandas as pd
import pytest
from recording import AIR, FIELDS, LATER_FIELDS, record, run

import mecsim
from mecsim import Action, Controls, Decision, policies
from mecsim.inputs.schema.channel import Channel
from mecsim.model.jit.arrays import compiled
from mecsim.model.radio.fading import fading_of, relative_gain
from mecsim.model.radio.site_map import SiteMap

IDLE = {"tasks.arrival_probability": 0.08, "tasks.deadline": "6 ms", "channel.mean_gain": "-115 dB"}
MOVING = {
    "nodes.grid": [2, 2],
    "area": {"width": 80, "height": 80},
    "devices.mobility": {"use": "waypoint", "speed": 400},
    "handover": {"step": "9 ms", "interruption": "2 ms"},
    "edge": {"cores": 1},
    "backhaul.latency": "0.3 ms",
}
WORLDS = [
    IDLE,
    IDLE | MOVING | {"warmup": "20 ms"},
    IDLE | MOVING | {"events": [{"at": "50 ms", "set": {"channel.sharing": "equal"}}]},
    IDLE | {"channel": {"fading": "rician", "correlation": 0.8, "sharing": "active"}},
    {"tasks.arrival_probability": 0.3, "tasks.size": {"exponential": 1000}, "window": 17},
]


def assert_same(one, other):
    for name in FIELDS:
        np.testing.assert_allclose(
            getattr(one, name), getattr(other, name), rtol=1e-9, err_msg=name
        )
    for name in AIR:
        np.testing.assert_allclose(one.air[name], other.air[name], rtol=1e-7, err_msg=name)


@pytest.mark.parametrize("settings", WORLDS)
@pytest.mark.parametrize("name", ["Greedy", "Weighted", "Pcosa", "Unison", "Metronome"])
def test_a_built_in_policy_decides_alike_on_lists_and_for_a_subclass_on_grids(name, settings):
    parent, shapes = getattr(policies, name), set()

    class OnGrids(parent):
        windowed = True

        def decide(self, window):
            decision = super().decide(window)
            shapes.add((window.type.ndim, np.ndim(decision.action), decision.controls))
            return decision

    assert_same(record(parent, settings), record(OnGrids, settings))
    assert shapes == {(2, 2, None)}


def test_only_the_class_that_wrote_decide_can_say_that_it_takes_lists():
    seen = {}

    class Noting:
        def decide(self, window):
            seen[type(self).__name__] = len(window.shape)
            return super().decide(window)

    class Mixed(Noting, policies.Greedy):
        pass

    class Willing(Mixed):
        takes_lists = True

    class OneSlot(Willing):
        windowed = False

    run({"policies": [Mixed, Willing, OneSlot]})
    assert seen == {"Mixed": 2, "Willing": 1, "OneSlot": 2}


class Pulsing(mecsim.Policy):
    """Sends a fake in every 25th slot, and lets the radios send only in their better slots."""

    windowed = True

    def decide(self, window):
        action = np.where(np.isfinite(window.offload_energy), Action.OFFLOAD, Action.DROP)
        fake = np.where((window.slot % 25 == 0) & (window.type < 0), window.device % 3, -1)
        decision = Decision(action=action, fake=fake, fake_duration=3e-3)
        decision.max_rate = np.where(window.gain_quantile < 0.3, 0, np.nan)
        return decision


class PulsingOnLists(Pulsing):
    windowed = takes_lists = True

    def decide(self, window):
        slot, device = np.divmod(np.arange(window.start * 11, window.stop * 11), 11)
        assert (window.type >= 0).all()
        window = window.including(slot[slot % 25 == 0], device[slot % 25 == 0])
        decision, poor = super().decide(window), window.gain_quantile_at(slot, device) < 0.3
        decision.max_rate = None
        decision.controls = Controls(slot=slot[poor], device=device[poor], max_rate=0)
        return decision


@pytest.mark.parametrize("settings", WORLDS)
def test_a_users_policy_can_fake_and_steer_where_no_task_arrives(settings):
    seen = record(PulsingOnLists, settings)
    assert seen.row.fake_rate > 0.05
    assert_same(seen, record(Pulsing, settings))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda w: Controls(slot=[3, 2], device=0, power=1), "in order of slot"),
        (
            lambda w: Controls(slot=[w.stop], device=0, power=1),
            "slot must list whole numbers, 0 to",
        ),
        (lambda w: Controls(slot=[0], device=-1, power=1), "device must list whole numbers, 0 to"),
        (lambda w: Controls(slot=[0, 4], device=7, power=[1, 9]), "slot 4, device 7: the power"),
        (lambda w: Controls(slot=[2], device=1, band=0.5), "slot 2, device 1: band needs"),
        (lambda w: w.including([0.5], [0]), "slot must list whole numbers"),
        (lambda w: w.entry_at(0, np.arange(11)), "no entry in one of these cells"),
        (lambda w: w.record("gain", w.gain), "one value for a window of lists"),
    ],
)
def test_cells_that_make_no_sense_are_refused(fault, message):
    class Faulty(mecsim.Policy):
        windowed = takes_lists = True

        def decide(self, window):
            return Decision(action=Action.DROP, controls=fault(window))

    with pytest.raises(mecsim.RunsFailed, match=message):
        record(Faulty, IDLE)


@pytest.mark.parametrize("settings", WORLDS)
@pytest.mark.parametrize("policy", ["unison", "cover"])
def test_the_lists_of_outcomes_and_uploads_are_the_grids_without_their_blanks(policy, settings):
    lists = {}

    def keeper(base, names):
        class Keeper(base):
            takes_lists = True

            def observe(self, seen):
                lists.setdefault(base, []).append({name: getattr(seen, name) for name in names})

            def result(self):
                return {}

        return {"use": Keeper, "label": base.__name__}

    keepers = [
        keeper(mecsim.Metric, ("slot", "device", *FIELDS, *LATER_FIELDS)),
        keeper(mecsim.Observer, ("slot", "pseudonym", *AIR)),
    ]
    run(settings | {"policies": [policy], "metrics": keepers})
    grids = record(policy, settings)
    tasks, air = (pd.concat(map(pd.DataFrame, lists[k])) for k in (mecsim.Metric, mecsim.Observer))
    tasks["slot"] -= 300 - len(grids.type)
    used, heard = (grids.type >= 0) | (grids.fake >= 0), grids.air["type"] >= 0
    # In this order, so that nothing tells whose task an upload carries.
    np.testing.assert_array_equal(air[["slot", "pseudonym"]], np.argwhere(heard))
    np.testing.assert_array_equal(tasks[["slot", "device"]], np.argwhere(used))
    for name in AIR:
        np.testing.assert_array_equal(air[name], grids.air[name][heard])
    for name in (*FIELDS, *LATER_FIELDS):
        np.testing.assert_array_equal(tasks[name], getattr(grids, name)[used])


def test_entries_of_silence_never_show_where_a_task_stayed_on_its_device():
    entries = []

    class Prying(mecsim.Observer):
        takes_lists = True

        def observe(self, uploads):
            entries.extend(uploads.as_list(with_silence=True).slot)

        def result(self):
            return {}

    row = run({"tasks.arrival_probability": 0.2, "policies": ["local"], "metrics": [Prying]}).runs
    assert (row["tasks"][0] > 100, entries) == (True, [])


def test_a_policy_that_wakes_up_after_a_long_silence_gets_short_windows_again():
    lengths = {}

    class Noting(policies.Greedy):
        windowed = takes_lists = True

        def decide(self, window):
            lengths[window.start] = window.stop - window.start
            return super().decide(window)

    events = [{"at": 5000, "set": {"channel.bandwidth": "2 MHz"}}]
    settings = {"tasks.arrival_probability": 0, "slots": 10**7, "events": events}
    run(settings | {"policies": [Noting]})
    assert lengths[5_000_000] == lengths[0] < max(lengths.values()) / 100


@pytest.mark.parametrize("policy", ["greedy", "pcosa", "unison"])
def test_a_trillion_idle_cells_are_never_visited(policy):
    users = np.arange(1000)
    log = pd.DataFrame({"user": users, "task": users % 2, "time": users * 1e3})
    settings = {"tasks": {"replay": {"file": log}, "deadline": "5 ms"}, "edge": {"cores": 1}}
    settings["slots"] = 10**9
    entry = {"use": policy} | ({} if policy == "greedy" else {"grouping": "mdav"})
    row = run(settings | {"policies": [entry]}, {"replications": 1}).runs.iloc[0]
    assert row.tasks == 1000
    assert row.offload_rate > 0.9


@compiled
def one_by_one(constants, quantiles):
    return np.array([relative_gain(constants, quantile) for quantile in quantiles])


@pytest.mark.parametrize("fading", ["rayleigh", "rician", "none"])
@pytest.mark.parametrize(("points", "steps"), [(1, None), (3, None), (2, 50)])
def test_a_gain_that_is_drawn_alone_is_the_one_drawn_among_many(fading, points, steps):
    law = fading_of(
        Channel.model_validate({"fading": fading, "access_points": points, "gain_steps": steps})
    )
    quantiles = np.append(np.random.default_rng(0).random(2000), [0, 2**-53, 1 - 2**-53])
    np.testing.assert_allclose(
        one_by_one(law.constants, quantiles), law.at_quantile(quantiles), rtol=1e-11
    )


@pytest.mark.parametrize("count", [1, 2, 40])
def test_the_map_of_sites_finds_the_nearest_within_the_area_and_beyond(count):
    rng = np.random.default_rng(count)
    sites, places = rng.uniform(0, 500, (count, 2)), rng.uniform(-20, 520, (140_000, 2))
    nearest = ((places[:, None] - sites) ** 2).sum(axis=2).argmin(axis=1)
    found = SiteMap(sites, np.zeros(2), np.full(2, 500)).nearest(places)
    np.testing.assert_array_equal(found, nearest)
