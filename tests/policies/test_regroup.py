"""Under regroup, every pseudonym of a moving device has k − 1 twins, and nothing carries over."""

import numpy as np
import pandas as pd
import pytest
from recording import record, run

import mecsim
from mecsim.engine.devices.modem import Modems
from mecsim.policies.offloading import holding
from mecsim.policies.privacy.nearby_groups import nodes_for_weakest
from mecsim.policies.privacy.together import Together
from mecsim.policies.privacy.weakest import Members
from policies.test_exact_anonymity import FIELDS, Camera

K, DEVICES, PERIOD, PERIODS = 3, 14, 60, 6
MODEMS = [
    {"promotion": promotion, "tail": tail, "promotion_power": 1e-3, "tail_power": 1e-4}
    for promotion, tail in (("1.3 ms", "30 ms"), ("0.4 ms", "80 ms"))
]
CHANNELS = {
    "plain": {},
    "slow": {"channel.correlation": 0.999, "handover.interruption": "3 ms"},
    "modems": {f"devices.classes.{name}.modem": m for name, m in zip("ab", MODEMS, strict=True)},
    "shared": {"channel.sharing": "active", "channel.min_snr": "-6 dB"},
    "interference": {"channel.sharing": "equal", "channel.interference": True},
}
CHANNELS["all"] = {key: value for own in CHANNELS.values() for key, value in own.items()} | {
    "channel.sharing": "active",
    "channel.shadowing": {"sigma": "6 dB", "distance": "20 m"},
}
# A weak member falls below the least ratio while the modems wake.
CHANNELS["drowned"] = CHANNELS["interference"] | {
    "devices.modem": {"promotion": "2.5 ms", "tail": "4 ms"},
    "channel.min_snr": "6 dB",
}
RUSH_HOUR = {
    "slots": PERIOD * PERIODS,
    "replications": 1,
    "area": {"width": 160, "height": 160},
    "nodes": {"grid": [3, 3]},
    "handover": {"step": "10 ms"},
    "devices": {
        "mobility": {"use": "waypoint", "speed": {"min": 200, "max": 600}},
        "classes": {"a": {"count": 8}, "b": {"count": DEVICES - 8, "max_power": 0.3}},
    },
    "privacy": {"k": K},
    "tasks": {
        "types": {"x": {"local": False, "prepare_cycles": 1e6}, "y": {"cycles_per_bit": 2e4}},
        "deadline": "15 ms",
        "arrival_probability": 0.03,
    },
}


def entry(policy, **options):
    usual = {"period": "4 ms"} if policy == "metronome" else {}
    return {"use": policy, "regroup": PERIOD / 1000, **usual, **options}


def log_of(seed):
    rng = np.random.default_rng(seed)
    cells = np.append(np.arange(DEVICES), rng.choice(PERIOD * PERIODS * DEVICES, 150, False))
    slot, user = np.divmod(np.unique(cells), DEVICES)
    tasks = {"task": rng.choice(["x", "y"], len(slot)), "size": rng.uniform(300, 2000, len(slot))}
    return pd.DataFrame({"user": user, "slot": slot, **tasks})


@pytest.fixture
def view(tmp_path, monkeypatch):
    """Gives the air as fields × periods × slots × devices, and the groups as periods × devices."""
    begin, formed = Together._begin, []
    monkeypatch.setattr(Together, "_begin", lambda s, p: formed.append(p.groups) or begin(s, p))

    # The proof takes the profiles as given, but a log's would follow its tasks.
    monkeypatch.setattr(holding, "company_rates", lambda context: np.full((DEVICES, 2), 15.0))

    def viewed(policy, log, settings):
        formed.clear()
        log.assign(time=log["slot"] / 1000).drop(columns="slot").to_csv(
            tmp_path / "log.csv", index=False
        )
        own = {"policies": [policy], "metrics": [Camera], "tasks.arrival_probability": 1}
        row = run(settings | own | {"tasks.replay.file": tmp_path / "log.csv"}, RUSH_HOUR).runs
        assert row["offload_rate"][0] > 0.1 and row["handover_rate"][0] > 1
        air = np.concatenate(Camera.seen, axis=1)
        return air.reshape(len(FIELDS), PERIODS, PERIOD, DEVICES), np.array(formed[1:])

    return viewed


@pytest.mark.parametrize("channel", CHANNELS)
def test_the_members_of_unison_have_one_air_whoever_owns_the_tasks(view, channel):
    log = log_of(1)
    air, groups = view(entry("unison"), log, CHANNELS[channel])
    assert air[FIELDS.index("first")].sum() > 100 and len({tuple(own) for own in groups}) > 3
    next_member = np.empty_like(groups)
    for period, own in enumerate(groups):
        for members in (np.flatnonzero(own == group) for group in np.unique(own)):
            assert K <= len(members) < 2 * K
            assert (air[:, period][..., members] == air[:, period][..., members[:1]]).all()
            next_member[period, members] = np.roll(members, 1)
    dealt = log.assign(user=next_member[log["slot"] // PERIOD, log["user"]])
    dealt = dealt.sort_values(["slot", "user"])
    np.testing.assert_array_equal(
        view(entry("unison"), dealt, CHANNELS[channel] | {"window": 7})[0], air
    )


@pytest.mark.parametrize("channel", CHANNELS)
def test_no_task_before_a_regrouping_shows_after_it(view, channel):
    log, other = log_of(1), log_of(2)
    mixed = pd.concat([other[other["slot"] < 3 * PERIOD], log[log["slot"] >= 3 * PERIOD]])
    air, changed = (view(entry("unison"), own, CHANNELS[channel])[0] for own in (log, mixed))
    assert not np.array_equal(air[:, 2], changed[:, 2])
    np.testing.assert_array_equal(air[:, 3:], changed[:, 3:])


def test_it_would_show_if_an_awake_modem_did_not_wait(view, monkeypatch):
    keep_in_step = Modems.keep_in_step

    def without_waiting(self, firsts):
        keep_in_step(self, firsts)
        self.states["must_wait"] = False

    monkeypatch.setattr(Modems, "keep_in_step", without_waiting)
    with pytest.raises(AssertionError):
        test_the_members_of_unison_have_one_air_whoever_owns_the_tasks(view, "modems")


@pytest.mark.parametrize("channel", ["plain", "modems", "interference"])
def test_under_metronome_no_task_shows_and_all_keep_one_schedule(view, channel):
    air, groups = view(entry("metronome"), log_of(1), CHANNELS[channel])
    types, first, node = (air[FIELDS.index(name)] for name in ("type", "first", "node"))
    for period, own in enumerate(groups):
        heard = [set(node[period, :, device]) - {-1} for device in range(DEVICES)]
        assert all(len(set().union(*np.array(heard)[own == g])) <= 1 for g in np.unique(own))
    assert first.sum() > 300 and set(np.unique(types)) == {-1, 0, 1}
    swapped = log_of(1).assign(user=lambda log: (log["user"] * 5 + 3) % DEVICES)
    swapped = swapped.sort_values(["slot", "user"])
    settings = CHANNELS[channel] | {"window": 7}
    np.testing.assert_array_equal(view(entry("metronome"), swapped, settings)[0], air)


@pytest.mark.parametrize("policy", ["unison", "metronome"])
def test_all_wait_out_the_interruption_and_no_upload_spans_a_regrouping(view, policy):
    air = view(entry(policy), log_of(3), {"handover.interruption": "3 ms"})[0]
    bits, first = air[FIELDS.index("bits")], air[FIELDS.index("first")]
    assert not bits[:, :3].any() and not bits[0, :13].any() and bits[1:, 3:6].any()
    bits, first = bits.swapaxes(1, 2).reshape(-1, PERIOD), first.swapaxes(1, 2).reshape(-1, PERIOD)
    sends = bits.any(axis=1)
    assert first[sends, (bits[sends] > 0).argmax(axis=1)].all()


def test_groups_form_by_place_and_never_by_profile(view):
    groups = [view(entry("unison"), log_of(seed), {})[1] for seed in (1, 2)]
    np.testing.assert_array_equal(*groups)


@pytest.mark.parametrize("seed", range(4))
def test_each_group_takes_the_node_that_suits_its_weakest_member(seed):
    class Asker(mecsim.policies.Greedy):
        def decide(self, window):
            type(self).seen = window.coverage, window.links.position
            return super().decide(window)

    run({"policies": [Asker], "seed": seed, "nodes": {"random": 12}, "devices.count": 60})
    (coverage, places), rng = Asker.seen, np.random.default_rng(seed)
    powers, groups = rng.uniform(0.2, 1, 60), mecsim.group(places, 4, method="mdav")
    chosen = nodes_for_weakest(coverage, places, np.arange(60), powers, Members(groups))
    signals = powers[:, None] / np.linalg.norm(places[:, None] - coverage.sites, axis=2) ** 4
    assert chosen.tolist() == [signals[groups == g].min(axis=0).argmax() for g in range(15)]


def test_the_tasks_that_are_cut_off_are_counted():
    """A task needs 3 ms to prepare and cannot run locally, and 6 ms of each period are silent."""
    settings = {"tasks.types": {"x": {"local": False, "prepare_cycles": 6e6}}, "warmup": "60 ms"}
    settings |= {"slots": 1260, "tasks.arrival_probability": 0.02, "channel.fading": "none"}
    seen = record(entry("unison"), settings, RUSH_HOUR)
    slot = np.nonzero(seen.outcome == mecsim.Outcome.DROP)[0]
    near_the_end = (slot % PERIOD > PERIOD - 15) & (slot < len(seen.outcome) - PERIOD)
    assert seen.row["cut_off_rate"] == pytest.approx(near_the_end.sum() / seen.row["tasks"])
    assert seen.row["cut_off_rate"] == pytest.approx(3 / PERIOD, abs=0.03)


class Leavers(mecsim.Mobility):
    """Device 0 leaves in mid-period, device 1 comes then, and at 240 ms all but two go."""

    def setup(self, terrain):
        self.homes = terrain.homes

    def positions(self, time):
        return self.homes

    def is_present(self, time):
        present = np.arange(DEVICES) < (DEVICES if time < 0.225 else 3)
        present[:2] = time < 0.075, time > 0.075
        return present


@pytest.mark.parametrize("policy", ["unison", "metronome"])
def test_nobody_sends_without_company_when_devices_come_and_go(policy):
    settings = {"devices.mobility": Leavers, "tasks.arrival_probability": 0.2}
    seen = record(entry(policy), settings | {"channel.fading": "none"}, RUSH_HOUR)
    heard = seen.air["node"]
    assert (heard[:80, 0] >= 0).any() and not (heard[:120, 1] >= 0).any()
    assert (heard[120:, 1] >= 0).any()
    for nodes in heard[:240]:
        assert all(count >= K for count in np.unique(nodes[nodes >= 0], return_counts=True)[1])
    assert seen.row["smallest_group"] == 2 and 0 < seen.row["undersized_share"] < 0.1
    assert any("fewer than k = 3 devices were present" in text for text in seen.results.warnings)


def test_the_tasks_of_a_group_that_a_leaver_silences_are_cut_off():
    settings = {"devices.mobility": Leavers, "slots": 120, "warmup": "80 ms"}
    settings |= {"tasks.types": {"x": {"local": False}}, "tasks.arrival_probability": 0.1}
    seen = record(entry("unison"), settings | {"channel.fading": "none"}, RUSH_HOUR)
    is_silent = ~seen.air["first"].any(axis=0)
    had_tasks = seen.type >= 0
    assert had_tasks[:, is_silent].any(axis=0).sum() >= K
    assert seen.row["cut_off_rate"] == pytest.approx(
        had_tasks[:, is_silent].sum() / had_tasks.sum()
    )


def test_urgent_tasks_are_cut_off_when_metronome_stops_early_for_a_long_turn():
    types = {
        "x": {"deadline": "4 ms"},
        "y": {"deadline": "20 ms", "size": "40 kbit", "weight": 0.1},
    }
    settings = {"tasks.types": {name: own | {"local": False} for name, own in types.items()}}
    settings |= {"channel.fading": "none", "tasks.arrival_probability": 0.01, "warmup": "60 ms"}
    seen = record(entry("metronome", period="1 ms"), settings | {"slots": 660}, RUSH_HOUR)
    last_turn = np.flatnonzero(seen.air["first"][:PERIOD].any(axis=1))[-1]
    slot = np.nonzero(seen.outcome[:-PERIOD] == mecsim.Outcome.DROP)[0]
    assert last_turn < PERIOD - 8
    assert seen.row["cut_off_rate"] >= (slot % PERIOD > last_turn).sum() / seen.row["tasks"]


def starting(how):
    class Starting(mecsim.Mobility):
        """Unlike itself for the first two periods."""

        def setup(self, terrain):
            self.homes = terrain.homes

        def positions(self, time):
            return self.homes + 900 * (how == "far" and time < 0.1)

        def is_present(self, time):
            return np.arange(DEVICES) < (1 if how == "alone" and time < 0.1 else DEVICES)

    return Starting


@pytest.mark.parametrize("how", ["far", "alone"])
def test_the_schedule_follows_the_crowd_and_not_how_it_started(how):
    settings = {"channel.fading": "none", "channel.sharing": "equal", "warmup": "120 ms"}
    settings |= {"tasks.size": "4 kbit", "tasks.arrival_probability": 0.1}
    policy = entry("metronome", period=None)
    usual, other = (
        record(policy, settings | {"devices.mobility": starting(own)}, RUSH_HOUR)
        for own in ("as usual", how)
    )
    assert usual.row["offload_rate"] > 0.3
    for name in ("offload_rate", "energy_per_task_j"):
        assert other.row[name] == pytest.approx(usual.row[name], rel=0.1)


@pytest.mark.parametrize("channel", ["plain", "modems"])
def test_every_group_has_turns_in_a_period_that_is_shorter_than_the_deadline(channel):
    settings = {"tasks.deadline": "300 ms", "tasks.arrival_probability": 0.01, "warmup": "60 ms"}
    settings |= CHANNELS[channel] | {"channel.fading": "none", "tasks.drop_cost": 1}
    seen = record(entry("metronome", period=None), settings, RUSH_HOUR)
    assert seen.air["first"].reshape(-1, PERIOD, DEVICES).any(axis=1).all()


@pytest.mark.parametrize(
    ("options", "settings", "message"),
    [
        (
            {"regroup": "25 ms"},
            {},
            r"regroup \(0.025 s\) must be a multiple of handover.step.*0.02 s",
        ),
        ({"regroup": "1 ms"}, {}, "multiple of handover.step, which is 0.01 s"),
        ({"regroup": "20 ms"}, {"handover.interruption": "20 ms"}, "longer than handover.interr"),
        ({"regroup": 0}, {}, "regroup"),
        (entry("metronome", period="61 ms"), {}, "period .* must be at most regroup"),
    ],
)
def test_a_time_that_cannot_work_is_refused(options, settings, message):
    with pytest.raises(mecsim.InputError, match=message):
        run(settings | {"policies": [{"use": "unison", **options}]}, RUSH_HOUR)


def test_it_regroups_devices_that_stand_still_around_one_node():
    still = {"nodes.grid": [1, 1], "devices.mobility": None, "policies": [entry("unison")]}
    whole, stepped = (run(still | {"window": w}, RUSH_HOUR).runs.iloc[0] for w in (None, 10))
    assert whole["offload_rate"] == stepped["offload_rate"] > 0.3


def test_it_needs_places():
    with pytest.raises(mecsim.InputError, match="by place, and nothing has one"):
        run({"policies": [entry("unison")]})


@pytest.mark.parametrize("policy", ["unison", "metronome"])
@pytest.mark.parametrize("channel", ["plain", "slow"])
def test_it_warns_only_where_luck_lasts_without_lockstep(policy, channel):
    said = run(CHANNELS[channel] | {"policies": [entry(policy)], "slots": 20}, RUSH_HOUR).warnings
    assert not any("move apart" in text for text in said)
    assert any("luck lasts" in text for text in said) == (
        (policy, channel) == ("metronome", "slow")
    )


def test_mdav_is_its_default_and_the_annealer_stays_that_of_fixed_groups():
    unison = mecsim.policies.Unison
    assert (unison().grouping, unison(regroup=1).grouping) == ("anneal", "mdav")
    assert unison(regroup=1, grouping="anneal").grouping == "anneal"
