"""The PettingZoo environment."""

import subprocess
import sys

import numpy as np
import pytest
from engine.test_combinations import DEVICES, Visitors
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test

import mecsim
from mecsim import Action, Decision
from mecsim.gym import EXTRA_FEATURES, Hiding, Interface, parallel_env

from .playing import CITY, QUIET, environment
from .test_gym import Shares

pytestmark = pytest.mark.filterwarnings(*QUIET)
VISITED = CITY | {"devices.count": DEVICES, "devices.mobility": Visitors}
ALL = {"privacy_weight": "1 uJ", "skip_idle": True}
MAKERS = {
    "paper": lambda: environment("parallel", {"slots": 40}),
    "city": lambda: environment("parallel", CITY | {"slots": 40}),
    "hiding visitors": lambda: environment(
        "parallel", VISITED | {"slots": 40}, interface=Hiding(EXTRA_FEATURES), **ALL
    ),
    "shares": lambda: environment("parallel", {"slots": 40}, interface=Shares()),
}


@pytest.mark.filterwarnings("error::UserWarning:pettingzoo")
@pytest.mark.parametrize("world", MAKERS)
def test_pettingzoo_accepts_it(world):
    env = MAKERS[world]()
    assert isinstance(env, ParallelEnv)
    parallel_api_test(env, num_cycles=100)
    parallel_seed_test(MAKERS[world])


@pytest.mark.parametrize("world", MAKERS)
def test_all_that_it_shows_is_in_its_spaces_to_the_last(world):
    env = MAKERS[world]()
    env.reset(seed=2)
    while env.agents:
        seen = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[0]
        assert all(seen[agent] in env.observation_space(agent) for agent in env.possible_agents)
        assert env.state() in env.state_space
    with pytest.raises(mecsim.InputError, match="episode is over"):
        env.step({})


def test_the_mask_has_the_space_that_pettingzoos_own_games_give_it():
    shown = environment("parallel").observation_space("device_0")
    assert shown["action_mask"] == spaces.Box(0, 1, (3,), np.int8)


def test_the_state_is_every_observation_and_every_nodes_load():
    env = environment("parallel", CITY | {"slots": 20, "cloud": {"latency": "1 ms"}})
    env.reset(seed=2)
    while env.agents:
        seen = env.step(dict.fromkeys(env.agents, 1))[0]
        rows, loads = np.split(env.state(), [-5])
        np.testing.assert_array_equal(
            rows.reshape(11, -1), [o["observation"] for o in seen.values()]
        )
        work = env.window.node_backlogs[:4]
        np.testing.assert_allclose(loads, [*work / (work + 2 * 5e-3), 0], rtol=1e-6)
    assert loads.max() > 0


def test_a_mistake_in_the_actions_is_named_and_leaves_the_episode_as_it_was():
    env = environment("parallel")
    env.reset(seed=1)
    good = dict.fromkeys(env.agents, 2)
    for actions, message in [
        ({a: 2 for a in env.agents if a != "device_3"}, "no action for 'device_3'. Every"),
        ({}, "'device_4' and 6 more"),
        (good | {"device_11": 0}, "no agent 'device_11'. The agents are 'device_0' to 'device_10'"),
        (dict.fromkeys(range(11), 2), "no agent 0, 1"),
        ([2] * 11, "a dict with an action for each agent, not a list"),
        *(
            (good | {"device_7": bad}, "'device_7' is .*, but must be an integer from 0 to 2")
            for bad in (3, -1, 1.0, np.nan, None, "local", [0, 1], np.array([1]), 2**70)
        ),
    ]:
        with pytest.raises(mecsim.InputError, match=message):
            env.step(actions)
    for space in (env.action_space, env.observation_space):
        with pytest.raises(mecsim.InputError, match="no agent 'phone'"):
            space("phone")
    env.step(good | {"device_0": np.array(1), "device_1": 0, "device_2": np.int8(1)})
    assert env.window.start == 1


def test_an_action_of_ones_own_is_held_to_its_space():
    env = environment("parallel", interface=Shares())
    env.reset(seed=1)
    env.step(good := dict.fromkeys(env.agents, np.float64(0.5)))
    with pytest.raises(mecsim.InputError, match=r"'device_2' is 1.5, but must be in Box\(0.0, 1.0"):
        env.step(good | {"device_2": 1.5})


def test_spaces_of_ones_own_are_taken_apart_by_agent():
    class Binary(Interface):
        observation_space = spaces.Dict(luck=spaces.Box(0, 1, (1,)), type=spaces.Discrete(10))
        action_space = spaces.Discrete(2)

        def observation(self, window):
            return {"luck": window.gain_quantile.T.astype(np.float32), "type": window.type[0] + 0}

        def decision(self, window, action):
            leaves = (action == 1) & np.isfinite(window.offload_energy)
            return Decision(action=np.where(leaves, Action.OFFLOAD, Action.DROP))

    env = environment("parallel", {"slots": 5}, interface=Binary())
    parallel_api_test(env)
    seen = env.reset(seed=1)[0]["device_4"]
    assert seen["observation"]["type"] == env.window.type[0, 4]
    assert seen["action_mask"].tolist() == [1, 1]
    assert env.state() in env.state_space


def test_it_draws_nothing():
    assert parallel_env(render_mode=None).render() is None
    with pytest.raises(TypeError, match="draws nothing"):
        parallel_env(render_mode="human")


def test_without_pettingzoo_gymnasium_still_works_and_the_rest_says_what_to_install():
    program = (
        "import sys; sys.modules['pettingzoo'] = None\n"
        "from mecsim.gym import *; print(len(FEATURES)); parallel_env()"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "15\n"
    assert "needs PettingZoo" in done.stderr and "pip install '.[rl]'" in done.stderr
