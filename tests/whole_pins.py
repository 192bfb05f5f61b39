"""The pins of release d0c03d7: every table, outcome and upload of the scenarios in its fixtures.

The release wrote its figures itself, with its checkout on PYTHONPATH:

    python tests/whole_pins.py pin > tests/fixtures/released-d0c03d7/figures.json

Where the release was wrong, a correction lays today's figures over those that three patterns name.
They are then pinned in their turn. A run that is now refused has the one figure `refused`.

    python tests/whole_pins.py correct NAME "Why it was wrong." SCENARIOS POLICIES FIGURES
    python tests/whole_pins.py correct lifetime "It left out the warm-up." "*" "*" "*lifetime_s"
"""

import hashlib
import json
import runpy
import sys
import warnings
from contextlib import chdir
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import pytest
import yaml
from recording import AIR, FIELDS, LATER_FIELDS

import mecsim

RELEASED = Path(__file__).resolve().parent / "fixtures" / "released-d0c03d7"
CORRECTIONS = RELEASED.parent / "corrections-d0c03d7"
# What the release gave on a processor without AVX-512, where it differs. See CONTRIBUTING.md.
OTHER_ROUNDING = json.loads((RELEASED.parent / "other-rounding-d0c03d7.json").read_text("utf-8"))
TABLES = ("devices", "types", "series", "shares", "latency", "nodes", "paths", "arrays")
LISTED = yaml.safe_load((RELEASED / "scenarios.yaml").read_text("utf-8"))
EPISODES = "episodes"  # stands where a scenario's name does, with these in place of policies
FORMS = ("whole", "devices", "splitting")


def digest(values):
    """Whole numbers and text as a hash, and the others as a sum that weighs each cell its way."""
    if values.dtype.kind != "f":
        return hashlib.sha256(repr(values.ravel().tolist()).encode()).hexdigest()[:10]
    weights = 2 + np.sin(np.arange(values.size))
    return float(weights @ np.nan_to_num(values.ravel(), nan=0, posinf=-1))


def settings_of(own):
    return {key: value for key, value in (LISTED["base"] | own).items() if value is not None}


def label_of(policy):
    return policy.get("label", policy["use"]) if isinstance(policy, dict) else policy


def figures_of_run(settings, policy):
    seen = {name: [] for name in (*FIELDS, *LATER_FIELDS)}
    heard = {name: [] for name in AIR}

    class Recorder(mecsim.Metric):
        def observe(self, outcomes):
            for name, parts in seen.items():
                parts.append(getattr(outcomes, name).copy())

        def result(self):
            return {}

    class Listener(mecsim.Observer):
        def observe(self, uploads):
            for name, parts in heard.items():
                parts.append(getattr(uploads, name).copy())

        def result(self):
            return {}

    own = {"policies": [policy], "metrics": [*settings["metrics"], Recorder, Listener]}
    try:
        results = mecsim.run(mecsim.load({}, settings | own))
    except mecsim.InputError as error:
        return {"refused": str(error)}
    arrays = {f"outcomes.{name}": np.concatenate(parts) for name, parts in seen.items()}
    arrays["outcomes.deadline"][arrays["outcomes.type"] < 0] = 0  # no page says what stands there
    arrays |= {f"air.{name}": np.concatenate(parts) for name, parts in heard.items()}
    for table in TABLES:
        for name, column in getattr(results, table).items():
            if name not in ("policy", "replication"):
                is_text = column.dtype.kind not in "biuf"
                cells = column.fillna("") if is_text else column.astype(float)
                arrays[f"{table}.{name}"] = cells.to_numpy(object if is_text else float)
    row = results.runs.iloc[0]
    return {name: float(row[name]) for name in results.metrics} | {
        name: digest(values) for name, values in arrays.items()
    }


def figures_of_episodes(form):
    episodes = runpy.run_path(str(RELEASED / "agents.py"))["episodes"]
    settings = settings_of(LISTED[EPISODES])
    scenario, figures = mecsim.load({}, settings), {}
    for number, (arrays, row) in enumerate(episodes(form, scenario)):
        figures |= {f"{number}.{name}": digest(values) for name, values in arrays.items()}
        figures |= {f"{number}.{n}": float(v) for n, v in row.items() if isinstance(v, int | float)}
    return figures


def figures_today(scenario, policies="*"):
    """By policy and then by name."""
    with chdir(RELEASED), warnings.catch_warnings():
        warnings.simplefilter("ignore", mecsim.MecsimWarning)
        if scenario == EPISODES:
            runs = {f: figures_of_episodes(f) for f in FORMS if fnmatchcase(f, policies)}
        else:
            settings = settings_of(LISTED["scenarios"][scenario])
            chosen = (p for p in settings["policies"] if fnmatchcase(label_of(p), policies))
            runs = {label_of(policy): figures_of_run(settings, policy) for policy in chosen}
    return {
        policy: {n: as_stored(v) for n, v in figures.items()} for policy, figures in runs.items()
    }


def as_stored(value):
    if isinstance(value, float):
        return None if np.isnan(value) else float(f"{value:.12g}")
    return value


def pinned():
    """By scenario, policy and name: the release's figures, under the corrections in their order."""
    pins = {}
    for scenario, stored in json.loads((RELEASED / "figures.json").read_text("utf-8")).items():
        pins[scenario] = {
            policy: {n: v for n, v in zip(stored["names"], values, strict=True) if v != ""}
            for policy, values in stored["policies"].items()
        }
    for path in sorted(CORRECTIONS.glob("*.json")):
        for scenario, runs in json.loads(path.read_text("utf-8"))["figures"].items():
            for policy, figures in runs.items():
                kept = {} if "refused" in figures else pins[scenario][policy]
                pins[scenario][policy] = kept | figures
    return pins


def changes(then, now):
    """Today's value of each pinned figure that it does not repeat. More figures may be added."""
    if "refused" in now:
        return {} if "refused" in then else now

    def expected(value):
        return pytest.approx(value, rel=1e-9, abs=0) if isinstance(value, float) else value

    today = {name: now.get(name, "gone") for name in then}
    return {name: value for name, value in today.items() if value != expected(then[name])}


def changes_in_either_rounding(run, then, now):
    """A run must repeat one of the release's answers whole."""
    return min(changes(then, now), changes(then | OTHER_ROUNDING.get(run, {}), now), key=len)


def pin():
    lines = []
    for scenario in (*LISTED["scenarios"], EPISODES):
        runs = figures_today(scenario)
        names = list(dict.fromkeys(name for figures in runs.values() for name in figures))
        assert "refused" not in names, (scenario, [run.get("refused") for run in runs.values()])
        rows = {policy: [run.get(name, "") for name in names] for policy, run in runs.items()}
        stored = json.dumps({"names": names, "policies": rows}, separators=(",", ":"))
        lines.append(f'"{scenario}":{stored}')
    print("{\n" + ",\n".join(lines) + "\n}")


def correct(name, why, scenarios, policies, figures):
    corrected = {}
    for scenario, runs in pinned().items():
        if fnmatchcase(scenario, scenarios):
            for policy, now in figures_today(scenario, policies).items():
                changed = changes_in_either_rounding(f"{scenario}, {policy}", runs[policy], now)
                if named := {n: v for n, v in changed.items() if fnmatchcase(n, figures)}:
                    corrected.setdefault(scenario, {})[policy] = named
                    print(f"{scenario}, {policy}: {len(named)} of {len(changed)} changed figures")
    if not corrected:
        sys.exit("No figure that these patterns name has changed.")
    CORRECTIONS.mkdir(exist_ok=True)
    path = CORRECTIONS / f"{len(list(CORRECTIONS.glob('*.json'))) + 1:02}-{name}.json"
    path.write_text(json.dumps({"why": why, "figures": corrected}, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    {"pin": pin, "correct": correct}[sys.argv[1]](*sys.argv[2:])
