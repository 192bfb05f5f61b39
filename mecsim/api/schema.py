"""The JSON Schema of scenario files."""

import json

from mecsim.inputs.schema.scenario import Scenario


def schema_text() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(schema | Scenario.model_json_schema(), indent=2)
