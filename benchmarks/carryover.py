"""An observer of our own against regroup: can anything link a pseudonym to the one before?

It is told far more than a node knows: who was behind every pseudonym so far, and who is in each new
group. It learns from the first half of the run, and must then name the members of each new group.
"""

import warnings

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.ensemble import HistGradientBoostingClassifier

import mecsim
from mecsim.policies import Metronome, Unison

PERIOD = 100  # slots
COMMUTERS = {
    "slot": "100 ms",
    "slots": 30_000,
    "replications": 1,
    "area": {"width": 600, "height": 600},
    "nodes": {"grid": [4, 4]},
    "handover": {"step": "1 s", "interruption": "200 ms"},
    "devices": {"count": 150, "mobility": {"use": "commute", "day": "1000 s"}},
    "channel": {"reference_gain": "-30 dB"},
    "tasks": {
        "types": {name: {"local": False} for name in ("map", "photo")},
        "size": "30 kbit",
        "deadline": "3 s",
        "arrival_rate": 0.1,
    },
}
CHANNELS = {
    "Independent fading": {},
    "A modem": {"devices.modem": {"preset": "lte-2012"}, "tasks.drop_cost": "1 kJ"},
    "`correlation: 0.999`": {"channel.correlation": 0.999},
    "Interference": {"channel.sharing": "active", "channel.interference": True},
}
formed = []  # each period's groups


def telling(defence):
    class Telling(defence):
        windowed = takes_lists = True

        def decide(self, window):
            decision = super().decide(window)
            if window.start % PERIOD == 0 and window.start < COMMUTERS["slots"]:
                formed.append(self.groups)
            return decision

    return Telling


class Carryover(mecsim.Observer):
    """It sees through the pseudonyms, but only to learn and to mark its guesses."""

    def setup(self, knowledge):
        self.rng, self.air = knowledge.rng, []

    def observe(self, uploads):
        self.air.append(np.float32([uploads.bits, uploads.length, uploads.node]))

    def result(self):
        air = np.concatenate(self.air, axis=1)
        air = air.reshape(3, -1, PERIOD, air.shape[-1])
        endings, openings = traits(air[:, :, ::-1]), traits(air)
        groups = [
            (period, self.rng.permutation(np.flatnonzero(own == group)))
            for period, own in enumerate(formed)
            for group in np.unique(own)
            if period and air[0, period][:, own == group].any()
        ]
        pairs = [paired(endings[p - 1, own], openings[p, own]) for p, own in groups]
        half = len(pairs) // 2
        truths = [np.eye(len(own)).ravel() for _, own in groups[:half]]
        model = HistGradientBoostingClassifier(random_state=0)
        model.fit(np.vstack(pairs[:half]), np.concatenate(truths))
        ends = np.cumsum([len(rows) for rows in pairs[half:]])[:-1]
        named = members = 0
        for odds in np.split(model.decision_function(np.vstack(pairs[half:])), ends):
            size = round(len(odds) ** 0.5)
            dice = self.rng.random((size, size)) * 1e-6  # or ties would go by position
            old, new = linear_sum_assignment(odds.reshape(size, size) + dice, maximize=True)
            named, members = named + (old == new).sum(), members + size
        return {"linked": named / members, "chance": (len(pairs) - half) / members}


def traits(air):
    """Periods × devices × traits of how each period begins."""
    bits, length, node = air
    first = (bits > 0).argmax(axis=1)[:, None]
    at_first = [np.take_along_axis(own, first, axis=1)[:, 0] for own in (bits, length, node)]
    soon = [own[:, : PERIOD // 3].sum(axis=1) for own in (bits, length)]
    rate = at_first[0] / at_first[1].clip(1e-12)
    return np.stack([first[:, 0], rate, *at_first, *soon, bits.sum(1), length.sum(1)], axis=-1)


def paired(before, after):
    """A row for each old and new pseudonym of one group, with how each differs from its fellows."""
    old, new = np.indices((len(before), len(after))).reshape(2, -1)
    before, after = (np.hstack([own, own - own.mean(axis=0)]) for own in (before, after))
    return np.hstack([before[old], after[new]])


def main():
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    defences = [
        {"use": telling(Unison)},
        {"use": telling(Unison), "lockstep": False},
        {"use": telling(Metronome), "period": "1 s"},
    ]
    print("| Channel | `unison` | Without lockstep | `metronome` | Chance |")
    for name, settings in CHANNELS.items():
        rows = []
        for defence in defences:
            formed.clear()
            own = {"policies": [defence | {"regroup": PERIOD / 10}], "metrics": [Carryover]}
            rows.append(mecsim.run(mecsim.load(COMMUTERS, settings | own)).runs.iloc[0])
        shares = [f"{row['linked']:.1%}" for row in rows]
        assert min(row["offload_rate"] for row in rows) > 0.3, "too little was sent to judge by"
        print(f"| {name}", *shares, f"{rows[0]['chance']:.1%} |", sep=" | ", flush=True)


if __name__ == "__main__":
    main()
