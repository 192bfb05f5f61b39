"""Trains agents that are paid for privacy, and sets them beside greedy, cover and unison.

    python examples/learn_to_hide.py [FIGURE]

It needs the `rl` extra. All devices share one agent, which gives each action a linear score.
Cross-entropy search finds the scores' few weights. docs/learning.md tells what comes of it.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np
from matplotlib.figure import Figure

import mecsim
from mecsim.gym import FEATURES, AgentPolicy, Hiding

SCENARIO = Path(__file__).with_name("hiding.yaml")
PRIVACY_WEIGHTS = ["0 µJ", "1 µJ", "100 µJ"]  # for each bit that leaks
UNSEEN_SEED = 1000  # training uses the seeds below `generations`
LOCAL_ENERGY, OFFLOAD_ENERGY, CAN_COMPUTE, TASK, LUCK = map(
    FEATURES.index, ["local_energy", "offload_energy", "can_compute", "task", "gain_quantile"]
)


def interface():
    return Hiding(["task_type", "upload_excess"], holds=[])  # these tasks cannot wait


@dataclass
class Hider:
    weights: np.ndarray

    def __call__(self, observation, action_masks):
        """The actions are to compute, offload or drop, and then a fake of each type."""
        to_compute, to_offload, to_fake, energy, excess, luck, loss = self.weights
        own_type, own_excess = np.hsplit(observation[:, len(FEATURES) :], 2)
        # An upload is scored by how much more of its type this device has sent than the others.
        for_showing = excess * np.log(own_excess / (1 - own_excess))
        seen = observation.T
        computed = to_compute + energy * seen[LOCAL_ENERGY]
        offloaded = to_offload + energy * seen[OFFLOAD_ENERGY] + (own_type * for_showing).sum(1)
        dropped = loss * seen[TASK]
        beside_fake = np.where(seen[CAN_COMPUTE], computed, dropped)
        faked = (beside_fake + to_fake + luck * seen[LUCK])[:, None] + for_showing
        scores = np.column_stack([computed, offloaded, dropped, faked])
        return np.where(action_masks, scores, -np.inf).argmax(axis=1)


def episode_return(envs, agent, seed):
    observation, total, over = envs.reset(seed=seed)[0], 0.0, False
    while not over:
        observation, rewards, _, truncated, _ = envs.step(agent(observation, envs.action_masks()))
        total, over = total + rewards.sum(), truncated.all()
    return total


def train(privacy_weight, generations=12, population=30, slots=300):
    envs = gymnasium.make_vec(
        "mecsim/Offloading-v1",
        scenario=mecsim.load(SCENARIO, {"slots": slots, "metrics": []}),
        interface=interface(),
        privacy_weight=privacy_weight,
    )
    rng, mean, spread = np.random.default_rng(0), np.zeros(7), 1.0
    for generation in range(generations):
        candidates = mean + spread * rng.standard_normal((population, len(mean)))
        returns = [episode_return(envs, Hider(weights), generation) for weights in candidates]
        best = candidates[np.argsort(returns)[-population // 5 :]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
    return Hider(mean)


def draw(results, path):
    """Above is an observer that counts types, as the reward does, and below the best of all."""
    figure = Figure(figsize=(9, 7.5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    above.set_xscale("log")
    mecsim.plot.tradeoff(results, above, y="reid_linking")
    mecsim.plot.tradeoff(results, below, y="reid_strongest")
    below.get_legend().remove()
    below.set_xticks(ticks := [2, 5, 10, 20, 50], map(str, ticks))
    below.minorticks_off()
    figure.savefig(path, dpi=150)


def table(results):
    means = results.summary.set_index("policy")
    named = 100 * means[results.runs.filter(like="reid_").columns]
    prices = {"µJ": 1e6 * means["energy_per_task_j"], "missed %": 100 * means["miss_rate"]}
    named = named.rename(columns=lambda name: name.removeprefix("reid_") + " %")
    return means[["leak_bits"]].assign(**prices).join(named).round(2).to_string()


if __name__ == "__main__":
    # The reward sets a device against all 20, and so does cover with one group.
    policies = ["greedy", "cover", {"use": "cover", "label": "cover, k = 20", "k": 20}, "unison"]
    for weight in PRIVACY_WEIGHTS:
        start, agent = time.process_time(), train(weight)
        print(f"Trained at {weight} a bit in {time.process_time() - start:.0f} s of CPU time.")
        policies.append({"use": AgentPolicy(agent, interface()), "label": f"agent, {weight}/bit"})
    results = mecsim.run(mecsim.load(SCENARIO, {"policies": policies, "seed": UNSEEN_SEED}))
    print(results, table(results), sep="\n\n")
    draw(results, sys.argv[1] if len(sys.argv) > 1 else "learn_to_hide.png")
