"""Plays a rule through any of the environments, and shows what each gave in one form."""

from types import SimpleNamespace

import gymnasium
import numpy as np
from recording import SMALL

import mecsim
from mecsim.gym import parallel_env

V0, V1 = "mecsim/Offloading-v0", "mecsim/Offloading-v1"
FORMS = ("single", "vector", "parallel")
QUIET = ("ignore::mecsim.MecsimWarning", "ignore:.*is out of date")
WAITING = {"tasks.deadline": {"min": "0.5 ms", "max": "6 ms"}, "tasks.latency_weight": 0.1}
CITY = {
    "area": {"width": 300, "height": 200},
    "nodes": {"grid": [2, 2]},
    "edge": {"cores": 2, "frequency": "2 GHz", "queue_margin": "1 ms"},
    "handover.step": "7 ms",
    "channel.reference_gain": "-20 dB",
    "devices.mobility": {"use": "waypoint", "speed": {"min": 200, "max": 900}},
    "tasks.deadline": "5 ms",
}
SHRUNK = {"size_ratio": 0.2, "prepare_cycles": 5e4, "quality": 0.8}
VARIANTS = {
    "tasks.types": {name: {"variants": [{}, SHRUNK]} for name in "ab"},
    "tasks.quality_weight": "10 uJ",
}
STEPS = {
    "read": {"cycles": 2e5, "pinned": True},
    "think": {"cycles": 4e6, "after": {"read": 900}},
    "check": {"cycles": 1e6, "after": {"think": 300}},
}
GRAPHS = {
    "tasks.types": {"a": {"graph": STEPS, "deadline": "12 ms"}, "b": {"deadline": "4 ms"}},
    "tasks.arrival_probability": 0.2,
    "policies": ["greedy"],
    "edge": {"cores": 2, "queue_margin": "1 ms"},
}
SERVER = CITY | {"server": {"use": "cache", "fetch": "1 ms"}}
MODEM = {"promotion": 2e-4, "promotion_power": 0.02, "tail": 4e-3, "tail_power": 0.005}


def environment(form, settings=None, **options):
    scenario = mecsim.load(SMALL, settings)
    if form == "parallel":
        return parallel_env(scenario, **options)
    maker = gymnasium.make if form == "single" else gymnasium.make_vec
    return maker(V1, scenario=scenario, **options).unwrapped


def scattered(observation, action_masks):
    """A fixed rule that takes every possible action now and then, by all that it sees."""
    numbers = np.floor(observation * 997).sum(axis=1, keepdims=True).astype(int)
    scores = (numbers + 1) * np.arange(3, 3 + action_masks.shape[1]) ** 2 % 101
    return np.where(action_masks, scores, -1).argmax(axis=1)


def played(env, rule, seed):
    """Arrays by step, the rewards in joules, and the last information as one agent has it."""
    is_parallel = hasattr(env, "possible_agents")

    def arrays(seen):
        if not is_parallel:
            return seen, env.action_masks()
        rows, masks = (
            [own[key] for own in seen.values()] for key in ("observation", "action_mask")
        )
        return np.array(rows), np.array(masks, bool)

    views, steps, starts, over = [arrays(env.reset(seed=seed)[0])], [], [], False
    while not over:
        starts.append(env.window.start)
        action = rule(*views[-1])
        seen, *rest, info = env.step(
            dict(zip(env.agents, action, strict=True)) if is_parallel else action
        )
        reward, terminated, truncated = ([*own.values()] if is_parallel else own for own in rest)
        assert not np.any(terminated) and np.all(truncated) == np.any(truncated)
        views.append(arrays(seen))
        steps.append((reward, _of_one_agent(info)))
        over = np.all(truncated)
    (rewards, infos), (observations, masks) = zip(*steps, strict=True), zip(*views, strict=True)
    return SimpleNamespace(
        observations=np.array(observations),
        masks=np.array(masks),
        rewards=np.array(rewards) * env.reward_scale,
        starts=np.array(starts),
        slots=[info.get("slots") for info in infos],
        row=infos[-1]["results"],
        leak_bits=infos[-1].get("leak_bits"),
    )


def _of_one_agent(info):
    if "device_0" in info:
        leaks = [own.get("leak_bits") for own in info.values()]
        return info["device_0"] | {"leak_bits": np.array(leaks)}
    if "_results" in info:
        row = {name: values[0] for name, values in info["results"].items() if name[0] != "_"}
        info = info | {"results": row}
    return info | {"slots": info["slots"][0]} if "_slots" in info else info
