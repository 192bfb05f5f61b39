"""The tables of docs/modem.md, and that of lockstep in docs/privacy.md.

Give the folder of the two uplink traces to include those.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd
from targets import finish, held

import mecsim

LTE = Path(__file__).parents[1] / "scenarios" / "lte.yaml"
WAKING = 0.26 * 1.21 + 10.12 * 1.06
BATTERY, OTHER_USES = 3 * 3.8 * 3600, 24 * 3600  # joules, and the seconds that they would last
A_THIRD = {
    "devices.modem.promotion_power": 1.21 / 3,
    "devices.modem.tail_power": 1.06 / 3,
    "devices.modem.bit_energy": 438.39e-9 / 3,
    "devices.circuit_power": 1.2 / 3,
}
POINTS = {
    "as shipped": {},
    **{f"deadline {s} s": {"tasks.deadline": s} for s in (2, 15, 300)},
    "a task in 10 min": {"tasks.arrival_rate": 1 / 600, "slots": 720_000},
    "a task in 10 s": {"tasks.arrival_rate": 1 / 10, "slots": 72_000},
    **{f"k = {k}": {"privacy.k": k} for k in (2, 10, 20)},
    "a third of the draw": A_THIRD,
    "a third, deadline 2 s": A_THIRD | {"tasks.deadline": 2},
    "a tail of 5 s": {"devices.modem.tail": 5},
}
OBSERVERS = ["frequency", "linking", "sequence", "length", "timing", "learned", "continuity"]
FREE = {"use": "unison", "label": "lockstep: false", "lockstep": False}
LOCKED = {"use": "unison", "label": "lockstep: true", "lockstep": True}


def summary(settings, base=LTE):
    return mecsim.run(mecsim.load(base, settings)).summary.set_index("policy")


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.to_string(float_format='{:.3g}'.format)}", flush=True)


def target():
    rows = summary({"metrics": OBSERVERS, "replications": 10})
    energy, unison = rows["energy_per_task_j"], rows.loc["unison"]
    show("lte.yaml", rows[["energy_per_task_j", "miss_rate", "awake_share", "reid_strongest"]].T)
    ratio, ideal = energy["unison"] / energy["bundle"], WAKING / (1 + 60.26 / 60)
    print(f"unison over bundle: {ratio:.2f}", held(ratio, at_most=2))
    print(f"unison misses {unison['miss_rate']:.4f}", held(unison["miss_rate"], at_most=0.01))
    named = unison["reid_strongest"]
    print(f"the strongest observer names {named:.3f}", held(named, at_most=0.2 + 1e-9))
    over = energy["bundle"] / ideal
    print(f"bundle over its formula: {over:.3f}", held(over, 0.9, 1.1))


def prices():
    table = {}
    for name, settings in POINTS.items():
        rows = summary({"metrics": []} | settings)
        energy, rate = rows["energy_per_task_j"], settings.get("tasks.arrival_rate", 1 / 60)
        hours = BATTERY / (BATTERY / OTHER_USES + rate * energy) / 3600
        table[name] = {
            **energy,
            "ratio": energy["unison"] / energy["bundle"],
            "hours": hours["bundle"],
            "hours lost": hours["bundle"] - hours["unison"],
            "missed %": 100 * rows["miss_rate"].max(),
        }
    show("Joules for each task, and hours of battery under bundle and lost to unison", table)


def lockstep(traces):
    waiting = {"cycles_per_bit": 1e6, "deadline": "20 ms", "arrival_probability": 0.05}
    paper = {"slots": 5000, "replications": 20, "tasks": waiting}
    cases = {f"correlation {c}": (paper, {"channel.correlation": c}) for c in (0, 0.99, 0.9999)}
    cases["lte.yaml"] = LTE, {}
    busy = {"types": 10, "size": 2e5, "cycles_per_bit": 1e6, "arrival_rate": 0.1, "deadline": 2}
    for name in ("Verizon-LTE-short", "ATT-LTE-driving") if traces else ():
        trace = {"channel.trace": {"file": traces / f"{name}.up", "packet": "1500 B"}}
        cases[name] = LTE, trace | {"tasks": busy, "slots": 6000, "replications": 20}
        cases[f"lte.yaml on {name}"] = LTE, trace
    observers = [name for name in OBSERVERS if name != "learned"]
    metrics = [*observers, {"use": "continuity", "label": "no gap", "gap": 0}]
    table = {}
    for name, (base, settings) in cases.items():
        policies = ["bundle", FREE, LOCKED, "metronome"]
        rows = summary(settings | {"policies": policies, "metrics": metrics}, base)
        for policy, row in rows.iterrows():
            table[name, policy] = {
                "joules": row["energy_per_task_j"],
                "missed %": 100 * row["miss_rate"],
                "continuity %": 100 * row["reid_continuity"],
                "with no gap %": 100 * row["no gap.reid_continuity"],
                "others %": 100 * max(row[f"reid_{other}"] for other in observers[:-1]),
            }
    show("Lockstep", table)


def the_papers_questions():
    """Its world with a minute in place of a millisecond, so that a promotion fits."""
    tasks = {"types": 10, "size": 2e5, "cycles_per_bit": 3e5, "arrival_rate": 1 / 60}
    tasks["deadline"] = {"min": 0.6, "max": 60, "step": 0.6}
    usual = {"slot": 1, "slots": 300_000, "devices.count": 50, "tasks": tasks}
    usual |= {"policies": ["local", "greedy", "baseline", "pcosa"], "metrics": OBSERVERS[:2]}
    points = {"as usual": {}, "θ = 0.05": {"privacy.tolerance": 0.05}}
    points |= {"200 users": {"devices.count": 200}, "k = 10": {"privacy.k": 10}}
    table = {}
    for modem in (None, "lte-2012"):
        for name, settings in points.items():
            rows = summary(usual | settings | {"devices.modem": modem})
            named = 100 * rows.loc["pcosa", ["reid_frequency", "reid_linking"]]
            staying = {"greedy's local %": 100 * rows["local_rate"]["greedy"]}
            table[modem or "no modem", name] = {**rows["energy_per_task_j"], **staying, **named}
    show("The paper's questions: joules for each task, and the shares named under pcosa", table)
    rows = summary({"devices.modem": "lte-2012", "metrics": []}, LTE.with_name("k5.yaml"))
    show("k5.yaml with the modem", rows[["energy_per_task_j", "offload_rate", "miss_rate"]].T)


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    target()
    prices()
    lockstep(Path(sys.argv[1]).resolve() if sys.argv[1:] else None)
    the_papers_questions()
    finish()
