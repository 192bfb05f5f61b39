"""Tasks a second that the environments step at 50 devices, against the plain SimPy yardstick, and
the steps that skipping leaves of an hour of idle phones.

If mobile-env is installed, its largest scenario is stepped too. It models something else, which
station each user joins, so its figure is users × steps and only gives a sense of scale.
"""

import time
from functools import partial
from importlib.util import find_spec

import gymnasium
import numpy as np
import process_per_device
from targets import finish, held
from threadpoolctl import threadpool_limits

from mecsim import Action
from mecsim.gym import Hiding, parallel_env

NAME, DEVICES, SLOTS, ROUNDS = "mecsim/Offloading-v1", 50, 3000, 7
BUSY = {"slots": SLOTS, "devices": {"count": DEVICES}}
IDLE_HOUR = {
    "slot": "50 ms",
    "slots": 72_000,
    "devices": {"count": 200, "modem": {"preset": "lte-2012"}},
    "channel": {"bandwidth": "10 MHz"},
    "tasks": {
        "arrival_rate": 1 / 60,
        "deadline": "2 s",
        "types": {"photo": {"size": "200 kbit", "local": False}},
    },
}


def episode(env, devices):
    env.reset(seed=1)
    actions, steps, done = [env.action_space.sample() for _ in range(10)], 0, False
    while not done:
        _, _, terminated, truncated, _ = env.step(actions[steps % 10])
        steps, done = steps + 1, terminated or truncated
    return devices * steps


def parallel_episode(env):
    env.reset(seed=1)
    actions = [{agent: env.action_space(agent).sample() for agent in env.agents} for _ in range(10)]
    steps = 0
    while env.agents:
        env.step(actions[steps % 10])
        steps += 1
    return DEVICES * steps


def yardstick():
    process_per_device.simulate(DEVICES, SLOTS)
    return DEVICES * SLOTS


def busy_devices():
    hiding = {"interface": Hiding(["recent_uploads"]), "privacy_weight": "1 uJ"}
    contestants = {"plain SimPy": yardstick}
    for name, options in {
        "Gymnasium": {"scenario": BUSY},
        "Gymnasium, finite node": {"scenario": BUSY | {"edge": {"cores": 3}}},
        "Gymnasium, hiding": {"scenario": BUSY, **hiding},
    }.items():
        contestants[name] = partial(episode, gymnasium.make(NAME, **options), DEVICES)
    contestants["PettingZoo"] = partial(parallel_episode, parallel_env(BUSY))
    if find_spec("mobile_env"):
        env = gymnasium.make("mobile_env:mobile-large-central-v0")
        contestants["mobile-env"] = partial(episode, env, env.unwrapped.NUM_USERS)
    rates = dict.fromkeys(contestants, 0.0)
    for _ in range(ROUNDS):
        for name, simulate in contestants.items():
            start = time.process_time()
            rates[name] = max(rates[name], simulate() / (time.process_time() - start))
    for name, rate in rates.items():
        ratio = rate / rates["plain SimPy"]
        target = held(ratio, 2) if name == "Gymnasium" else ""
        print(f"{name:24}{rate:10,.0f} a second{ratio:8.2f} ×", target)
    kept = rates["PettingZoo"] / rates["Gymnasium"]
    print(f"PettingZoo keeps {kept:.2f} of Gymnasium's rate", held(kept, 0.25))


def idle_hour(*, skip_idle):
    env = gymnasium.make(NAME, scenario=IDLE_HOUR, skip_idle=skip_idle)
    start, offload = time.process_time(), np.full(env.action_space.shape, Action.OFFLOAD)
    env.reset(seed=1)
    steps, over = 0, False
    while not over:
        *_, over, info = env.step(offload)
        steps += 1
    seconds, cost = time.process_time() - start, info["results"]["cost_per_task_j"]
    print(f"skip_idle={skip_idle!s:6}{steps:8,} steps{seconds:6.1f} s, at {cost:.4f} J a task")
    return steps


if __name__ == "__main__":
    with threadpool_limits(1):
        busy_devices()
        print("\nAn hour of 200 phones with a task a minute:")
        every_slot = idle_hour(skip_idle=False)
        share = idle_hour(skip_idle=True) / every_slot
        print(f"Skipping leaves {share:.3f} of the steps", held(share, at_most=0.2))
    finish()
