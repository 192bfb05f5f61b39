"""Trains an agent for each of five devices with skrl's MAPPO, through PettingZoo.

mecsim does not depend on skrl, so first: pip install skrl. This was run with version 2.1.1.
"""

from pathlib import Path

import numpy as np
import torch
from skrl.envs.wrappers.torch import wrap_env
from skrl.memories.torch import RandomMemory
from skrl.models.torch import CategoricalMixin, DeterministicMixin, Model
from skrl.multi_agents.torch.mappo import MAPPO
from skrl.trainers.torch import SequentialTrainer
from skrl.utils import set_seed

import mecsim
from mecsim.gym import AgentPolicy, parallel_env

FEW = {"devices.count": 5, "edge": {"cores": 1, "frequency": "3 GHz"}, "slots": 200}
SCENARIO = mecsim.load(Path(__file__).with_name("congested.yaml"), FEW)
SPACES = "observation_space", "state_space", "action_space"
UNSEEN_SEED = 1000


def network(inputs, outputs):
    layers = torch.nn.Linear(inputs, 64), torch.nn.Tanh(), torch.nn.Linear(64, outputs)
    return torch.nn.Sequential(*layers)


class Actor(CategoricalMixin, Model):
    """Sees only its own device, and never picks an impossible action."""

    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        CategoricalMixin.__init__(self)
        self.net = network(self.num_observations - self.num_actions, self.num_actions)

    def scores(self, observation, mask):
        return self.net(observation).masked_fill(mask == 0, -1e9)

    def compute(self, inputs, role):
        # skrl joins the two parts of an observation in one row, with the mask first.
        mask, observation = inputs["observations"].tensor_split([self.num_actions], dim=-1)
        return self.scores(observation, mask), {}


class Critic(DeterministicMixin, Model):
    """Sees the environment's `state()`, and is needed only in training."""

    def __init__(self, **spaces):
        Model.__init__(self, **spaces)
        DeterministicMixin.__init__(self)
        self.net = network(self.num_states, 1)

    def compute(self, inputs, role):
        return self.net(inputs["states"]), {}


def train(steps=20_000):
    set_seed(0)
    env = wrap_env(parallel_env(SCENARIO), "pettingzoo")
    agents, models = env.possible_agents, {}
    for agent in agents:
        spaces = {kind: getattr(env, kind)(agent) for kind in SPACES}
        models[agent] = {"policy": Actor(**spaces), "value": Critic(**spaces)}
    settings = {"rollouts": 200, "discount_factor": 0.5, "time_limit_bootstrap": True}
    settings["experiment"] = {"write_interval": 0, "checkpoint_interval": 0}  # write no files
    unused = "observation_preprocessor", "state_preprocessor", "value_preprocessor"
    for part in (*unused, "learning_rate_scheduler"):  # skrl refuses its own empty defaults
        settings[f"{part}_kwargs"] = {agent: {} for agent in agents}
    mappo = MAPPO(
        possible_agents=agents,
        models=models,
        memories={agent: RandomMemory(memory_size=settings["rollouts"]) for agent in agents},
        cfg=settings,
        **{f"{kind}s": getattr(env, f"{kind}s") for kind in SPACES},
    )
    SequentialTrainer(env=env, agents=mappo, cfg={"timesteps": steps, "headless": True}).train()
    return [models[agent]["policy"].cpu() for agent in agents]


if __name__ == "__main__":
    actors = train()

    def team(observation, action_masks):
        rows = zip(actors, torch.tensor(observation), torch.tensor(action_masks), strict=True)
        return np.array([actor.scores(row, mask).argmax() for actor, row, mask in rows])

    policies = ["greedy", "local", {"use": AgentPolicy(team), "label": "mappo"}]
    print(mecsim.run(mecsim.load(SCENARIO, {"policies": policies, "seed": UNSEEN_SEED})))
