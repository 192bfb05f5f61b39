"""The Gymnasium environments step the very engine that `mecsim.run` does."""

import importlib
import runpy
import sys
import threading

import gymnasium
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from experiment.test_plugins import Free
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from recording import SMALL, random_settings, record, run

import mecsim
from mecsim import Action, Decision
from mecsim.gym import FEATURES, AgentPolicy, Interface
from mecsim.policies import Greedy

from .playing import QUIET, V0, V1, WAITING

WORLDS = {
    "paper": {},
    "node": {"edge": {"cores": 1, "late_jobs": "finish"}, "window": 40},
    "waiting": WAITING | {"edge.cores": 1, "events": [{"at": 0.1, "set": {"edge.cores": 0}}]},
    "batteries": {"devices.battery.capacity": "0.2 mJ", "devices.harvest.power": "1 mW"},
    "workload": {"tasks.types": {"free": {"workload": Free, "due": 1e-3}, "plain": {}}},
}
pytestmark = pytest.mark.filterwarnings(*QUIET)


def made(settings=None, maker=gymnasium.make, name=V0, **options):
    return maker(name, scenario=mecsim.load(SMALL, settings), **options)


def play_greedy(env, seed):
    env.reset(seed=seed)
    rewards, done = [], False
    while not np.all(done):
        action = Greedy().decide(env.unwrapped.window).action[0]
        observation, reward, done, _, info = env.step(action)
        assert observation in env.observation_space
        rewards.append(reward)
    return np.array(rewards) * env.unwrapped.reward_scale, info["results"]


@pytest.mark.filterwarnings("error", "ignore:.*v0 is out of date")
@pytest.mark.parametrize("name", [V0, V1])
@pytest.mark.parametrize("world", ["paper", "waiting"])
def test_gymnasium_accepts_it(world, name):
    check_env(made(WORLDS[world], name=name).unwrapped)


@pytest.mark.parametrize("world", WORLDS)
def test_playing_greedy_gives_the_runs_row_and_the_rewards_add_up_to_its_cost(world):
    results = run(WORLDS[world] | {"seed": 8, "policies": [{"use": "greedy", "label": "agent"}]})
    expected = results.runs.iloc[0]
    rewards, row = play_greedy(made(WORLDS[world]), seed=8)
    pd.testing.assert_series_equal(pd.Series(row), expected, check_names=False, rtol=1e-9)
    assert len(rewards) == 300
    assert -rewards.sum() == pytest.approx(expected.cost_per_task_j * expected.tasks)

    rewards, _ = play_greedy(made(WORLDS[world], gymnasium.make_vec), seed=8)
    costs = results.devices["cost_per_task_j"] * results.devices["tasks"]
    np.testing.assert_allclose(-rewards.sum(axis=0), costs)


def test_a_one_slot_task_is_booked_in_its_own_slot_and_an_impossible_action_drops_it():
    env = made()
    env.reset(seed=3)
    for _ in range(20):
        window, masks = env.unwrapped.window, env.unwrapped.action_masks()
        np.testing.assert_array_equal(masks[:, Action.LOCAL], window.deadline[0] >= 5e-4 - 1e-12)
        cost = np.nan_to_num(window.local_energy, posinf=4e-3).sum()
        assert env.step(np.zeros(11, int))[1] == pytest.approx(-cost / 4e-3)
    for action in (np.zeros(3, int), np.full(11, 3), np.zeros(11)):
        with pytest.raises(mecsim.InputError, match="action is"):
            env.step(action)
    with pytest.raises(mecsim.InputError, match="that of device 4 is -1"):
        env.step(-(np.arange(11) == 4).astype(int))


def test_an_impossible_decision_of_ones_own_is_refused_in_its_own_step():
    class Reckless(Interface):
        def decision(self, window, action):
            return Decision(action=Action.LOCAL if window.start == 5 else Action.DROP)

    env = made(interface=Reckless())
    env.reset(seed=1)
    for _ in range(5):
        env.step(np.zeros(11, int))
    with pytest.raises(mecsim.PluginError, match=r"slot 5, device .*cannot be computed"):
        env.step(np.zeros(11, int))


@pytest.mark.parametrize("seed", [0, 2, 4, 6])
def test_each_slots_reward_is_what_a_metric_is_told_of_that_slot(seed):
    """In these worlds most slots are charged at their quotes, and settled later."""
    settings = random_settings(seed) | {"window": 50, "devices.count": None}
    seen = record("greedy", settings)
    lost = seen.context.drop_cost[np.arange(seen.type.shape[1]), seen.type]
    costs = seen.energy + lost * (seen.outcome == Action.DROP)
    rewards, _ = play_greedy(made(settings, gymnasium.make_vec), seed)
    np.testing.assert_allclose(-rewards, costs, rtol=1e-12)


def test_the_episodes_after_a_seeded_one_are_the_next_replications():
    envs = made({"slots": 20}, gymnasium.make_vec)
    rows = [play_greedy(envs, seed)[1]["energy_per_task_j"] for seed in (1, None, None)]
    expected = run({"slots": 20, "replications": 3, "policies": ["greedy"]}).runs
    assert rows == pytest.approx(list(expected["energy_per_task_j"]))
    _, rewards, ended, _, _ = envs.step(envs.action_space.sample())
    assert envs.window.start == 0 and not rewards.any() and not ended.any()


def first_gains(env, resets=3):
    return [env.reset() and tuple(env.unwrapped.window.gain_quantile[0]) for _ in range(resets)]


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec])
def test_episodes_with_no_seed_draw_their_luck_on_np_random(maker):
    one, other = made(maker=maker), made(maker=maker)
    assert len({*first_gains(one), *first_gains(other)}) == 6
    one.reset(seed=4)
    for env in (one, other):
        env.unwrapped.np_random = np.random.default_rng(9)
    assert first_gains(one) == first_gains(other)


def test_side_by_side_environments_meet_their_own_luck_in_every_episode():
    envs = made({"slots": 2}, gymnasium.make_vec, num_envs=2, vectorization_mode="sync")
    seen = [envs.reset()[0], *(envs.step(envs.action_space.sample())[0] for _ in range(3))]
    assert len({rows.tobytes() for start in (seen[0], seen[3]) for rows in start}) == 4


@pytest.mark.parametrize("space", ["action_space", "observation_space"])
@pytest.mark.parametrize("prefix", ["", "single_"])
def test_each_environments_spaces_sample_by_themselves(space, prefix):
    one, other = (getattr(made(maker=gymnasium.make_vec), prefix + space) for _ in range(2))

    def samples(space):
        return np.array([space.sample() for _ in range(40)]).tolist()

    assert samples(one) != samples(other)
    one.seed(1), other.seed(1)
    assert samples(one) == samples(other)


def test_environments_that_are_given_one_interface_each_keep_what_it_set_up():
    class Distances(Interface):
        def observation(self, window):
            return np.repeat(self.context.mean_gain[:, None], len(FEATURES), 1).astype(np.float32)

    interface, far = Distances(), {"devices.distance": {"min": 5, "max": 50}}
    envs = [made(far, interface=interface) for _ in range(2)]
    for seed in (1, 3):
        starts = [env.reset(seed=seed + number)[0] for number, env in enumerate(envs)]
        assert not np.array_equal(*starts)
        for env, start in zip(envs, starts, strict=True):
            np.testing.assert_array_equal(env.step(np.zeros(11, int))[0], start)
        np.testing.assert_array_equal(interface.observation(None), starts[1])


def test_environments_that_are_given_one_interface_each_keep_what_it_changes_in_place():
    class Averaging(Interface):
        def __init__(self):
            super().__init__(["recent_uploads"])
            self.history, self.lock = [], threading.Lock()

        def setup(self, context):
            super().setup(context)
            self.history.clear()

        def observation(self, window):
            self.history.append(super().observation(window))
            return np.mean(self.history, axis=0)

    def seen_in_turn(interfaces):
        envs = [made(interface=interface) for interface in interfaces]
        seen = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
        for step in range(12):
            seen += [env.step(np.ones(11, int))[0] for env in envs]
            seen.append(envs[step % 3].reset()[0] if step % 5 == 4 else seen[-1])
        return seen

    apart = seen_in_turn([Averaging() for _ in range(3)])
    np.testing.assert_array_equal(seen_in_turn([Averaging()] * 3), apart)


@pytest.mark.parametrize("maker", [gymnasium.make, gymnasium.make_vec])
@pytest.mark.filterwarnings("ignore:.*render_mode")
def test_the_only_render_mode_is_none(maker):
    env = made(maker=maker, render_mode=None)
    env.reset()
    assert (env.render_mode, env.render()) == (None, None)
    with pytest.raises(TypeError, match="draws nothing"):
        made(maker=maker, render_mode="rgb_array")


class Shares(Interface):
    """Uploads a share of each task, and is paid for its devices' thrift alone."""

    observation_space = spaces.Box(0, 1, (1,))
    action_space = spaces.Box(0, 1, ())

    def observation(self, window):
        return window.gain_quantile.T.astype(np.float32)

    def decision(self, window, action):
        possible = np.isfinite(window.price_offload(window.deadline, share=action))
        return Decision(action=np.where(possible, Action.OFFLOAD, Action.DROP), share=action)

    def reward(self, cost, window):
        return 1 - cost


def test_an_interface_of_ones_own_serves_the_environment_and_the_policy_alike():
    def agent(observation):
        return observation[:, 0]

    env = made(interface=Shares(), reward_scale=1)
    observation, total, done = env.reset(seed=1)[0], 0, False
    while not done:
        observation, reward, done, _, info = env.step(agent(observation))
        total += reward
    row = run({"policies": [AgentPolicy(agent, Shares())]}).runs.iloc[0]
    assert 0.3 < row.offload_share == pytest.approx(info["results"]["offload_share"])
    assert total == pytest.approx(row.tasks * (1 - row.cost_per_task_j))


def test_the_features_say_what_their_names_do():
    env = made(WAITING | {"devices.battery": {"capacity": 1, "initial": 0.25}, "edge.cores": 0})
    env.reset(seed=1)
    for _ in range(8):
        observation = env.step(np.arange(11) % 2)[0]
    seen, window = dict(zip(FEATURES, observation.T, strict=True)), env.unwrapped.window
    for name, expected in {
        "type": window.type / 9,
        "deadline": window.deadline / 6e-3,
        "gain_quantile": window.gain_quantile,
        "local_energy": np.minimum(1 + np.log10(window.local_energy / 4e-3) / 8, 1),
        "cpu_backlog": window.cpu_backlog / (window.cpu_backlog + 1e6),
        "radio_backlog": window.radio_backlog / (window.radio_backlog + 1e3),
        "battery": window.battery,
        "node_backlog": np.full(window.shape, window.backlog / (window.backlog + 6e-3)),
    }.items():
        np.testing.assert_allclose(seen[name], expected[0], atol=1e-6, err_msg=name)


def test_the_examples_agent_beats_greedy_on_seeds_that_it_never_met():
    example = runpy.run_path(ROOT / "examples" / "train_agent.py")
    agent = AgentPolicy(example["train"](generations=3, population=15, slots=40))
    settings = {"policies": ["greedy", agent], "seed": example["UNSEEN_SEED"], "slots": 200}
    assert run(settings, example["SCENARIO"]).differences()["cost_per_task_j_high"].item() < 0


def test_what_cannot_be_an_environment_is_refused():
    with pytest.raises(mecsim.InputError, match="one point"):
        made({"sweep": {"slots": [5, 6]}})
    with pytest.raises(mecsim.InputError, match="each of the 11 devices"):
        made(maker=gymnasium.make_vec, num_envs=4)


def test_without_the_extra_the_import_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    monkeypatch.delitem(sys.modules, "mecsim.gym")
    with pytest.raises(ImportError, match=r"\[rl\]"):
        importlib.import_module("mecsim.gym")
