"""Tasks a second that the environment steps at 50 devices, against the plain SimPy yardstick.

If mobile-env is installed, its largest scenario is stepped too. It models something else, which
station each user joins, so its figure is users × steps and only gives a sense of scale.
"""

import time
from functools import partial
from importlib.util import find_spec

import gymnasium
import process_per_device
from targets import finish, held
from threadpoolctl import threadpool_limits

import mecsim.gym  # noqa: F401

DEVICES, SLOTS, ROUNDS, TARGET = 50, 3000, 5, 2


def episode(env, devices):
    env.reset(seed=1)
    actions, steps, done = [env.action_space.sample() for _ in range(10)], 0, False
    while not done:
        _, _, terminated, truncated, _ = env.step(actions[steps % 10])
        steps, done = steps + 1, terminated or truncated
    return devices * steps


def yardstick():
    process_per_device.simulate(DEVICES, SLOTS)
    return DEVICES * SLOTS


def main():
    scenario = {"slots": SLOTS, "devices": {"count": DEVICES}}
    contestants = {"plain SimPy": yardstick}
    for name, more in (("mecsim", {}), ("mecsim, finite node", {"edge": {"cores": 3}})):
        env = gymnasium.make("mecsim/Offloading-v0", scenario=scenario | more)
        contestants[name] = partial(episode, env, DEVICES)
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
        target = held(ratio, TARGET) if name == "mecsim" else ""
        print(f"{name:22}{rate:10,.0f} a second{ratio:8.2f} ×", target)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
    finish()
