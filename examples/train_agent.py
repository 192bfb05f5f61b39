"""Trains one small agent that all devices share, and then runs it as a policy in a sweep.

It needs the `rl` extra. The method is cross-entropy search over a linear score for each action.
"""

from dataclasses import dataclass
from pathlib import Path

import gymnasium
import numpy as np

import mecsim
from mecsim.gym import FEATURES, AgentPolicy

SCENARIO = Path(__file__).with_name("congested.yaml")
UNSEEN_SEED = 1000  # training uses the seeds below `generations`


@dataclass
class Linear:
    weights: np.ndarray  # features × actions

    def __call__(self, observation, action_masks):
        return np.where(action_masks, observation @ self.weights, -np.inf).argmax(axis=1)


def episode_return(envs, agent, seed):
    observation, total, done = envs.reset(seed=seed)[0], 0.0, False
    while not done:
        observation, rewards, _, ended, _ = envs.step(agent(observation, envs.action_masks()))
        total, done = total + rewards.sum(), ended.all()
    return total


def train(generations=8, population=30, slots=60):
    scenario = mecsim.load(SCENARIO, {"slots": slots, "metrics": []})
    envs, rng = (
        gymnasium.make_vec("mecsim/Offloading-v1", scenario=scenario),
        np.random.default_rng(0),
    )
    mean, spread = np.zeros((len(FEATURES), 3)), 1.0
    for generation in range(generations):
        candidates = mean + spread * rng.standard_normal((population, *mean.shape))
        returns = [episode_return(envs, Linear(weights), generation) for weights in candidates]
        best = candidates[np.argsort(returns)[-population // 5 :]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.05
    return Linear(mean)


if __name__ == "__main__":
    policies = ["greedy", "local", {"use": AgentPolicy(train()), "label": "agent"}]
    scenario = mecsim.load(SCENARIO, {"policies": policies, "seed": UNSEEN_SEED})
    results = mecsim.sweep(scenario, {"edge.cores": [2, 3, 4]})
    print(results, "\n\nCost per task less greedy's, in joules, paired by replication:")
    ends = [f"cost_per_task_j{end}" for end in ("", "_low", "_high")]
    print(results.differences("greedy")[["edge.cores", "policy", *ends]].to_string(index=False))
