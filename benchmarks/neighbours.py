"""What a defence's fakes do to the cells around it, in scenarios/urban.yaml."""

from dataclasses import fields
from pathlib import Path

import numpy as np

import mecsim
from mecsim import policies

SCENARIO = Path(__file__).parent.parent / "scenarios" / "urban.yaml"
COLUMNS = 4  # of its grid
DEFENCES = {
    "none": policies.Greedy,
    "pcosa": policies.Pcosa,
    "cover": lambda: policies.Cover(hide_length=True),
    "unison": policies.Unison,
    "metronome": lambda: policies.Metronome(period=0.07),
    "metronome, no period": policies.Metronome,
}


def stands_by(node):
    """The black squares of a chessboard."""
    return (node + node // COLUMNS) % 2 == 1


class EveryOtherCell(mecsim.Policy):
    """The bystanders are greedy. No group spans two cells, so the others lose no member."""

    windowed = True

    def __init__(self, defence: str):
        self.defence, self.greedy = DEFENCES[defence](), policies.Greedy()

    def setup(self, context):
        self.greedy.setup(context)
        self.defence.setup(context)
        self.bystanders = stands_by(context.node)
        for name in ("groups_in_step", "groups_in_lockstep", "steers_drain"):
            setattr(self, name, getattr(self.defence, name))
        if (groups := self.defence.groups) is not None:
            self.groups = np.where(self.bystanders, len(groups) + np.arange(len(groups)), groups)

    def decide(self, window):
        decision = self.defence.decide(window)
        plain = {"action": self.greedy.decide(window).action, "fake": -1}
        for name in (field.name for field in fields(decision)):
            if (value := getattr(decision, name)) is not None:
                setattr(decision, name, np.where(self.bystanders, plain.get(name, np.nan), value))
        return decision


def far_cells():
    """What is lost by letting only some nodes hear each sender, among 64."""
    city = {"nodes.grid": [8, 8], "area": {"width": 4000, "height": 4000}, "devices.count": 1280}
    settings = city | {"slots": 500, "replications": 1, "policies": ["greedy", "unison"]}
    settings |= {"metrics": [], "sweep": {"channel.interference_reach": [4, 12, 24, 63]}}
    runs = mecsim.run(mecsim.load(SCENARIO, settings)).runs
    print(runs[["policy", *settings["sweep"], "interference_rise_db", "energy_per_task_j"]])


def bystanders():
    entries = [{"use": EveryOtherCell, "defence": name, "label": name} for name in DEFENCES]
    settings = {"policies": entries, "metrics": [], "replications": 10}
    devices = mecsim.run(mecsim.load(SCENARIO, settings)).devices
    devices["bystander"] = stands_by(devices["node"])
    shown = ["interference_rise_db", "energy_per_task_j", "miss_rate", "fake_rate"]
    devices[shown] = devices[shown].mul(devices["tasks"], axis=0)
    sums = devices.groupby(["bystander", "policy", "replication"])[[*shown, "tasks"]].sum()
    means = sums[shown].div(sums["tasks"], axis=0)
    print("| Defence | Its fakes | Its energy | Its misses | Rise | Their energy | Their misses |")
    for name in DEFENCES:
        own, others, before = means.loc[False, name], means.loc[True, name], means.loc[True, "none"]
        dearer = others["energy_per_task_j"] / before["energy_per_task_j"] - 1
        print(
            f"| `{name}` | {own['fake_rate'].mean():.1f}",
            f"{own['energy_per_task_j'].mean() * 1e3:.2f} mJ",
            f"{own['miss_rate'].mean():.1%}",
            f"{others['interference_rise_db'].mean():.2f} dB",
            f"{others['energy_per_task_j'].mean() * 1e3:.3f} mJ, {dearer.mean():+.1%}"
            f" ± {2.26 * dearer.sem():.1%}",
            f"{others['miss_rate'].mean():.2%} |",
            sep=" | ",
        )


if __name__ == "__main__":
    bystanders()
    far_cells()
