"""What holds for the three environments alike: their books, their ends, skipping and copies."""

import copy
import os
import pickle

import gymnasium
import numpy as np
import pandas as pd
import pytest
from engine.test_combinations import (
    combination,
    on_the_move,
    with_a_graph,
    with_a_server,
    with_variants,
)
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from recording import SMALL, record, run

import mecsim
from mecsim.gym import EXTRA_FEATURES, AgentPolicy, Hiding, Interface
from mecsim.policies import Greedy

from .playing import (
    CITY,
    FORMS,
    GRAPHS,
    MODEM,
    QUIET,
    SERVER,
    V0,
    V1,
    VARIANTS,
    WAITING,
    environment,
    played,
    scattered,
)

pytestmark = pytest.mark.filterwarnings(*QUIET)
PLACELESS = [n for n in EXTRA_FEATURES if n not in ("position", "speed", "node_distance")]
COUNT = int(os.environ.get("MECSIM_COMBINATIONS", 24))


def assert_same_row(row, results):
    expected = results.runs.iloc[0]
    row = {name: np.nan if value is None else value for name, value in row.items()}
    pd.testing.assert_series_equal(pd.Series(row), expected, check_names=False, rtol=1e-9)


WORLDS = {"paper": {}, "waiting": WAITING, "city": CITY, "variants": VARIANTS, "server": SERVER}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("world", WORLDS)
def test_greedy_gives_its_own_row_and_the_rewards_add_up_to_its_cost(form, world):
    settings = WORLDS[world] | {"slots": 80, "seed": 8}
    results = run(settings | {"policies": [{"use": "greedy", "label": "agent"}]})
    env = environment(form, settings)
    episode = played(env, lambda *_: Greedy().decide(env.window).action[0], seed=8)
    assert_same_row(episode.row, results)
    costs = (results.devices["cost_per_task_j"] * results.devices["tasks"]).to_numpy()
    expected = costs.sum() if form == "single" else costs
    np.testing.assert_allclose(-episode.rewards.sum(axis=0), expected)


CASES = [(on_the_move if seed % 4 == 3 else combination, seed) for seed in range(COUNT)]
CASES += [
    (m, seed) for m in (with_variants, with_a_server, with_a_graph) for seed in range(COUNT // 6)
]


@pytest.mark.parametrize(("mixed", "seed"), CASES)
def test_any_world_and_any_options_give_the_row_of_the_same_rule_as_a_policy(mixed, seed):
    rng, settings = np.random.default_rng([seed, 2]), mixed(seed)
    settings |= {"replications": 1, "policies": ["local"]}
    settings |= {"metrics": ["linking", "length", "leak"], "window": int(rng.choice([7, 1000]))}
    skips, weight = rng.random() < 0.5, rng.choice([0, 1e-4])
    if skips and "tasks.replay.file" not in settings:
        settings.pop("tasks.arrival_probability", None)
        settings["tasks.arrival_rate"] = 60
    features = EXTRA_FEATURES if "nodes" in settings else PLACELESS
    interface = Hiding(features, (0.3, 0.9)) if rng.random() < 0.7 else Interface(features)
    options = {"interface": interface, "skip_idle": skips}
    env = environment(FORMS[seed % 3], settings, privacy_weight=weight, **options)
    episode = played(env, scattered, settings["seed"])

    policy = {"use": AgentPolicy(scattered, **options), "label": "agent"}
    results = run(settings | {"policies": [policy]})
    assert_same_row(episode.row, results)
    assert episode.observations.min() >= 0 and episode.observations.max() <= 1
    if "warmup" not in settings:
        row = results.runs.iloc[0]
        expected = row.cost_per_task_j * row.tasks + weight * row.leak_bits * len(results.devices)
        assert -episode.rewards.sum() == pytest.approx(expected)


def test_a_loss_of_quality_is_paid_for_in_the_slot_of_its_task():
    at_once, in_blocks = (
        played(environment("vector", VARIANTS | {"slots": 40, "window": size}), scattered, seed=1)
        for size in (1, 40)
    )
    assert at_once.row["quality_mean"] < 1
    np.testing.assert_allclose(in_blocks.rewards, at_once.rewards, atol=1e-15)


def test_a_window_of_one_variant_shows_that_variants_size():
    window = environment("single", VARIANTS).window
    assert [window.as_variant(number).size.max() for number in (0, 1)] == [1000, 200]
    np.testing.assert_array_equal(window.size, np.where(window.variant, 200, 1000))


ENDINGS = {
    "variants": VARIANTS,
    "server": SERVER,
    "graphs": GRAPHS,
    "paper": {},
    "queues": WAITING | {"edge.cores": 1, "devices.modem": MODEM, "channel.correlation": 0.9},
    "batteries": WAITING | {"devices.battery.capacity": "2 mJ", "devices.harvest.power": "5 mW"},
    "city": CITY | {"channel.correlation": 0.5},
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("world", ENDINGS)
def test_the_last_observation_is_the_one_that_a_longer_run_shows(form, world):
    features = EXTRA_FEATURES if world == "city" else PLACELESS
    short, long = (
        played(environment(form, settings, interface=Hiding(features)), scattered, seed=3)
        for settings in (ENDINGS[world] | {"slots": slots} for slots in (30, 40))
    )
    assert len(short.rewards) == 30
    assert not np.array_equal(short.observations[-1], short.observations[-2])
    np.testing.assert_allclose(short.observations, long.observations[:31], atol=1e-6)
    np.testing.assert_array_equal(short.masks, long.masks[:31])


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec])
def test_the_first_version_still_terminates_and_repeats_its_last_observation(maker):
    env = maker(V0, scenario=mecsim.load(SMALL, {"slots": 1}))
    first, _ = env.reset(seed=1)
    last, _, terminated, truncated, info = env.step(np.ones(11, int))
    assert np.all(terminated) and not np.any(truncated)
    np.testing.assert_array_equal(last, first)
    assert list(info) == ["results"] and info["results"]["tasks"] == 11


def test_gymnasiums_wrappers_can_take_the_vector_environments_information_apart():
    envs = environment("vector", {"slots": 3}, privacy_weight=1e-3, skip_idle=True)
    envs = DictInfoToList(envs)
    envs.reset(seed=1)
    for _ in range(2):  # the second episode starts by itself
        steps = [envs.step(np.ones(11, int)) for _ in range(4)]
        *_, truncated, infos = steps[2]
        assert truncated.all() and len(infos) == 11
        for info in infos:
            assert (info["results"]["tasks"], info["results"]["policy"]) == (33, "agent")
            assert info["slots"] == 1
        assert len({info["leak_bits"] for info in infos}) > 1


def test_gymnasiums_statistics_count_an_episode_that_is_truncated():
    envs = RecordEpisodeStatistics(environment("vector", {"slots": 3}))
    envs.reset(seed=1)
    steps = [envs.step(np.ones(11, int)) for _ in range(3)]
    np.testing.assert_allclose(steps[-1][-1]["episode"]["r"], sum(step[1] for step in steps))


def test_some_devices_cannot_be_reset_alone():
    old, new = (gymnasium.make_vec(name, scenario=SMALL) for name in (V0, V1))
    some, every = {"reset_mask": np.arange(11) < 3}, {"reset_mask": np.ones(11, bool)}
    new.step(np.ones(11, int))
    with pytest.raises(mecsim.InputError, match="reset_mask cannot reset only some"):
        new.reset(options=some)
    assert new.window.start == 1
    new.reset(options=every)
    assert new.window.start == 0
    with pytest.warns(mecsim.MecsimWarning, match="All are reset"):
        old.reset(options=some)


IDLE = {"tasks.arrival_probability": 0.01, "slots": 400, "window": 64}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("more", [{}, CITY | {"devices.modem": MODEM}], ids=["paper", "city"])
def test_skipping_stops_at_each_task_and_its_rewards_cover_the_slots_between(form, more):
    every, some = (
        played(environment(form, IDLE | more, skip_idle=skips, privacy_weight=1e-5), scattered, 1)
        for skips in (False, True)
    )
    has_task = (record("local", IDLE | more | {"seed": 1}).type >= 0).any(axis=1)
    np.testing.assert_array_equal(some.starts, np.flatnonzero(has_task))
    assert 20 < len(some.starts) < 80 and some.starts[0] > 0
    assert some.slots == np.diff([*some.starts, 400]).tolist()
    np.testing.assert_allclose(
        some.rewards, np.add.reduceat(every.rewards, some.starts), atol=1e-15
    )
    np.testing.assert_allclose(some.observations, every.observations[[*some.starts, -1]], atol=1e-6)


def test_a_run_of_no_tasks_is_one_step_that_sends_nothing_when_skipping():
    env = environment(
        "single", {"tasks.arrival_probability": 0}, interface=Hiding(), skip_idle=True
    )
    episode = played(env, lambda *_: np.full(11, 3), seed=1)
    assert episode.rewards.tolist() == [0] and episode.row["tasks"] == 0


def test_skipping_stops_for_the_tasks_of_a_process():
    def player(run):
        while True:
            yield run.submit(device=2, type=0, deadline="3 ms")
            yield run.env.timeout(20)

    settings = {"tasks.arrival_probability": 0, "processes": [player], "slots": 100}
    episode = played(environment("single", settings, skip_idle=True), scattered, seed=1)
    assert len(episode.starts) == episode.row["tasks"] == 5


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_the_episodes_that_the_original_would(form, copied):
    options = {"interface": Hiding(EXTRA_FEATURES), "privacy_weight": "1 mJ", "skip_idle": True}
    env = environment(form, CITY | {"slots": 12}, **options)
    played(env, scattered, seed=5)
    twin = copied(env)
    one, other = (played(own, scattered, seed=None) for own in (env, twin))
    assert one.row["replication"] == other.row["replication"] == 1
    np.testing.assert_array_equal(one.rewards, other.rewards)
    np.testing.assert_array_equal(one.observations, other.observations)


def test_a_copy_goes_on_from_the_start_of_an_episode_but_not_from_its_middle():
    env, action = gymnasium.make(V1, scenario=SMALL), np.ones(11, int)
    env.reset(seed=4)
    twin = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(twin.step(action)[0], env.step(action)[0])
    twin = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(env))))
    with pytest.raises(mecsim.InputError, match=r"middle of an episode.*Call reset"):
        twin.step(action)
    twin.reset()
    twin.step(action)
