"""The figures of docs/pseudonyms.md. Give the folder that holds checkins.csv for the real ones."""

import sys
import warnings
from pathlib import Path

from targets import finish, held

import mecsim

CITY = {
    "slot": "500 ms",
    "replications": 1,
    "area": {"width": "1 km", "height": "1 km"},
    "nodes": {"grid": [4, 4]},
    "handover": {"step": "5 s"},
    "channel": {"reference_gain": "-30 dB"},
    "devices": {"count": 200, "mobility": {"use": "waypoint", "speed": "5 m/s"}},
    "tasks": {"size": "200 kbit", "cycles_per_bit": 5e4, "deadline": "10 s", "arrival_rate": 0.05},
}
COMMUTERS = {
    "slot": "10 s",
    "slots": 2 * 8640,
    "replications": 3,
    "area": {"width": "4 km", "height": "4 km"},
    "nodes": {"grid": [8, 8]},
    "handover": {"step": "10 s", "hysteresis": "0 dB"},
    "channel": {"fading": "none", "reference_gain": "-30 dB"},
    "devices": {"count": 100, "mobility": "commute"},
    "tasks": {"deadline": "10 s", "cycles_per_bit": 1e9, "arrival_probability": 0.5},
}
# By a separate prototype, in per cent.
CHECK_INS = {None: 91, 604_800: 81, 86_400: 57, 3600: 37, "upload": 34}
SLOTS_IN_A_MINUTE = 120


def means(scenario, policy, metrics):
    runs = mecsim.run(scenario | {"policies": [policy], "metrics": metrics}).runs
    return runs.mean(numeric_only=True)


def check_ins(file):
    scenario = COMMUTERS | {
        "slot": "60 s",
        "replications": 1,
        "nodes": {"grid": [16, 16]},
        "handover": {"step": "60 s", "hysteresis": "0 dB"},
        "devices": {"mobility": {"use": "trace", "file": file, "between": "stay"}},
        "tasks": {"replay": {"file": file}, "deadline": "60 s", "cycles_per_bit": 1e9},
    }
    del scenario["slots"], scenario["area"]
    hourly = {"use": "sightings", "resolution": "1 h"}
    for life, expected in CHECK_INS.items():
        policy = {"use": "greedy", "pseudonym_life": life}
        row = 100 * means(scenario, policy, ["places", hourly, "tracking", "home"])
        print(
            f"check-ins, life {life}: places {row['reid_places']:.0f}%",
            held(row["reid_places"], expected - 7, expected + 7),
            *(
                f"{name} {row[name]:.0f}%"
                for name in ("reid_sightings", "tracked_share", "home_found")
            ),
        )


def homes():
    for radius in (50, 250, 500, 1000):
        told = {"use": "home", "label": "told", "radius": radius}
        row = means(COMMUTERS, {"use": "geofence", "radius": radius}, ["home", told])
        print(f"geofence of {radius} m: {found(row)}, and told the radius {found(row, 'told.')}")
    print(f"greedy: {found(means(COMMUTERS, 'greedy', ['home']))}")
    for fresh in (False, True):
        row = means(COMMUTERS, {"use": "blur", "shift": 500, "fresh": fresh}, ["home"])
        print(f"blur of 500 m, fresh {fresh}: {found(row)}")


def found(row, label=""):
    return f"{row[label + 'home_found']:.0%} at {row[label + 'home_error_m']:.0f} m"


def luck():
    policies = {
        "unison": {"use": "unison"},
        "unison in lockstep": {"use": "unison", "lockstep": True},
        "metronome": {"use": "metronome"},
    }
    fine = {"use": "sightings", "label": "fine", "resolution": "500 ms"}
    for name, policy in policies.items():
        scenario = CITY | {"slots": 30 * SLOTS_IN_A_MINUTE}
        row = means(scenario, policy | {"regroup": "1 min"}, ["sightings", fine])
        usual, to_the_slot = row[["reid_sightings", "fine.reid_sightings"]]
        print(f"{name}: sightings {usual:.0%}, and to the slot {to_the_slot:.0%}")


def usage():
    for minutes in (30, 300, 3000):
        scenario = CITY | {"slots": minutes * SLOTS_IN_A_MINUTE}
        row = means(scenario, {"use": "unison", "regroup": "1 min"}, ["usage"])
        print(
            f"{minutes} regroupings: usage {row['usage_found']:.0%}, blind {row['usage_blind']:.0%}"
        )
    fixed = means(CITY | {"slots": 300 * SLOTS_IN_A_MINUTE}, "unison", ["usage"])
    print(f"fixed groups, 300 minutes: usage {fixed['usage_found']:.0%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", mecsim.MecsimWarning)
    for folder in sys.argv[1:]:
        check_ins(str(Path(folder, "checkins.csv")))
    homes()
    luck()
    usage()
    finish()
