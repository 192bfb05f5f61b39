"""The table of docs/places.md. Give a file of check-ins to include those."""

import sys
import warnings
from pathlib import Path

import pandas as pd
from targets import finish, held

import mecsim

ROOT = Path(__file__).parents[1]
COMMUTERS = ROOT / "scenarios" / "commuters.yaml"
HOLES = f"{ROOT / 'examples' / 'holes.py'}:Holes"
TALLIES = f"{ROOT / 'examples' / 'tallies.py'}:Tallies"
K, REPLICATIONS = 5, 2
TIME_LAPSE, WEEKS = 60, 2  # of the check-ins, so that an hour of theirs is one regrouping
NAMING = ["frequency", "linking", "sequence", "length", "timing", "places", "sightings"]
NAMING += ["continuity", "learned"]


def defences(metres):
    """`metres` is the fence's radius and the blur's shift."""
    return {
        "None": {"use": "greedy"},
        "Pseudonyms alone": {"use": "greedy", "pseudonym_life": "1 min"},
        "`geofence`": {"use": "geofence", "radius": metres},
        "`blur`, kept": {"use": "blur", "shift": metres},
        "`blur`, fresh": {"use": "blur", "shift": metres, "fresh": True},
        "`unison`, fixed groups": {"use": "unison"},
        "`metronome`, fixed groups": {"use": "metronome"},
        "`unison`, `regroup`": {"use": "unison", "regroup": "1 min"},
        "`metronome`, `regroup`": {"use": "metronome", "regroup": "1 min"},
    }


def real_people(file):
    """Their movements and their shares of each category are real. Their tasks' times are drawn."""
    fixes = pd.read_csv(file)
    fixes["time"] -= fixes["time"].min()
    fixes = fixes[fixes["time"] < WEEKS * 7 * 86_400].assign(time=lambda f: f["time"] / TIME_LAPSE)
    mobility = {"use": "trace", "file": fixes, "between": "stay", "outside": "absent"}
    return {
        "slots": int(2 * fixes["time"].max()),
        "area": None,
        "nodes.grid": [16, 16],
        "channel": {"path_loss_exponent": 3, "reference_gain": "-20 dB"},
        "devices": {"mobility": mobility},
        "tasks.profiles.file": file,
    }


def measured(settings, metres):
    rows = {}
    for name, policy in defences(metres).items():
        metrics = [*NAMING, "usage", TALLIES, "tracking", "home"]
        if policy["use"] == "geofence":  # its radius is no secret
            metrics += [{"use": "home", "label": "told", "radius": metres}]
            metrics += [{"use": HOLES, "radius": metres}]
        own = {"policies": [policy], "metrics": metrics, "replications": REPLICATIONS}
        runs = mecsim.run(mecsim.load(COMMUTERS, settings | own)).runs
        rows[name] = runs.mean(numeric_only=True)
        print(
            name,
            rows[name]
            .filter(regex="^(reid|usage|tally|track|ho|told|cut|under|energy|miss|offload_r)")
            .round(3)
            .to_dict(),
            flush=True,
        )
    return pd.DataFrame(rows).T


def lines(people, rows):
    for name, row in rows.iterrows():
        what = max(row.usage_found, row.tally_found)
        where = row.filter(regex="home_found|hole_found").max()
        secrets = f"{row.reid_strongest:.0%} | {what:.0%} | {where:.0%}"
        price = f"{1e3 * row.energy_per_task_j:,.0f} | {row.miss_rate:.1%} | {row.offload_rate:.0%}"
        yield f"| {people if name == 'None' else ''} | {name} | {secrets} | {price} |"


def check_targets(rows):
    """A blind guess at everybody's commonest type is the yardstick for `usage`."""
    for defence in ("unison", "metronome"):
        fixed, regrouped = (
            rows.loc[f"`{defence}`, {how}"] for how in ("fixed groups", "`regroup`")
        )
        named = regrouped.reid_strongest
        print(f"{defence} with regroup: {named:.3f} are named", held(named, at_most=1 / K))
        named = fixed.reid_strongest
        print(f"{defence} in fixed groups: {named:.3f} are named", held(named, at_least=1 / K))
        gain = regrouped.usage_found - regrouped.usage_blind
        bound = {"at_least": 0.2} if defence == "unison" else {"at_most": 0.05}
        print(f"{defence} with regroup: usage gains {gain:.3f} on a guess", held(gain, **bound))
    offloaded = rows.loc["`unison`, `regroup`"].offload_rate
    print(f"unison with regroup offloads {offloaded:.3f}", held(offloaded, at_least=0.9))


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    tables = {"Commuters": measured({}, 200)}
    if sys.argv[1:]:
        tables["Check-ins"] = measured(real_people(Path(sys.argv[1]).resolve()), 2000)
    print("\n| People | Defence | Who | What | Where | mJ a task | Missed | Offloaded |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for people, rows in tables.items():
        print(*lines(people, rows), sep="\n")
    check_targets(tables["Commuters"])
    finish()
