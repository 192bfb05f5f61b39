"""Writes the reference tables from the code that defines them: `make reference`."""

import json
import re
from pathlib import Path

import yaml

from mecsim.api.schema import schema_text
from mecsim.engine.accounting.columns import COLUMNS
from mecsim.engine.accounting.trace_columns import TASK_COLUMNS
from mecsim.experiment.analysis.glossary import PRIVACY_COLUMNS
from mecsim.experiment.plugins.resolver import built_in_columns

DOCS = Path(__file__).parent
SCHEMA = json.loads(schema_text())
SECTIONS = {
    "Scenario": "The top level",
    "Devices": "`devices`",
    "DeviceClass": "`devices.classes.<name>`",
    "Distances": "A `distance` range",
    "Modem": "`devices.modem`",
    "Battery": "`devices.battery`",
    "Harvest": "`devices.harvest`",
    "HarvestColumns": "`devices.harvest.columns`",
    "Channel": "`channel`",
    "Shadowing": "`channel.shadowing`",
    "UplinkTrace": "`channel.trace`",
    "UplinkColumns": "`channel.trace.columns`",
    "Tasks": "`tasks`",
    "Deadlines": "A `deadline` range",
    "SizeLaw": "A `size` law",
    "Law": "A `cycles_per_bit` law",
    "Replay": "`tasks.replay`",
    "ReplayColumns": "`tasks.replay.columns`",
    "PlainType": "`tasks.types.<name>`",
    "Variant": "An entry of a type's `variants`",
    "WorkloadType": "`tasks.types.<name>`, with a workload",
    "GraphType": "`tasks.types.<name>`, with a graph",
    "Step": "A step of a `graph`",
    "GraphFile": "A `graph` from a table",
    "GraphColumns": "`graph.columns`",
    "Profiles": "`tasks.profiles`",
    "LogColumns": "`tasks.profiles.columns`",
    "Privacy": "`privacy`",
    "Edge": "`edge`",
    "Area": "`area`",
    "Sites": "`nodes`",
    "Capacity": "`nodes.<number>`",
    "Site": "An entry of a list of `nodes`",
    "PointFile": "`devices.positions`",
    "PointColumns": "`nodes.columns` and `devices.positions.columns`",
    "Box": "A `within` box",
    "Handover": "`handover`",
    "Backhaul": "`backhaul`",
    "CloudNode": "`cloud`",
    "Choice": "`routing`, `server`, `devices.mobility` and `channel.propagation`",
    "PolicyEntry": "An entry of `policies`",
    "Entry": "An entry of `metrics` or `processes`",
    "Event": "An entry of `events`",
    "Figure": "An entry of `figures`",
}


def default_of(key):
    if "default" not in key:
        return "required"
    if key["default"] in (None, "", {}, []):
        return ""
    return f"`{yaml.safe_dump([key['default']], default_flow_style=True, sort_keys=False)[1:-2]}`"


def keys():
    models = SCHEMA["$defs"] | {"Scenario": SCHEMA}
    assert set(models) == set(SECTIONS), "every section needs a heading"
    for name, heading in SECTIONS.items():
        yield f"\n## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|"
        for key, schema in models[name]["properties"].items():
            yield f"| `{key}` | {default_of(schema)} | {schema['description']} |"


def columns(meanings):
    yield "\n| Column | Meaning |\n|---|---|"
    for name, meaning in meanings.items():
        yield f"| `{name}` | {meaning} |"


def pages():
    """Each page's path and its text, with the part between the markers made anew."""
    results = {
        name: column.meaning
        for name, column in (COLUMNS | built_in_columns() | PRIVACY_COLUMNS).items()
    }
    tables = {"keys.md": keys(), "results.md": columns(results), "trace.md": columns(TASK_COLUMNS)}
    for name, lines in tables.items():
        before, _, after = re.split(r"<!-- (?:generated|end) -->", (DOCS / name).read_text("utf-8"))
        table = "\n".join(lines)
        yield DOCS / name, f"{before}<!-- generated -->\n{table}\n\n<!-- end -->{after}"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text, "utf-8")
