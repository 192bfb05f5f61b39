"""Describes the public interface of whichever mecsim is imported.

To pin a release, run this with its checkout on PYTHONPATH and store what it prints:

    python tests/public_names.py CHECKOUT > tests/fixtures/released-VERSION/names.json
"""

import enum
import inspect
import json
import re
import sys
from importlib import import_module
from pathlib import Path

import typer

import mecsim
from mecsim import diagnosis, projection
from mecsim.cli import app

PACKAGES = ("", ".diagnosis", ".projection", ".grouping", ".policies", ".gym")
PATHS = (
    "mecsim.errors:InputError",
    *(f"mecsim.plot:{name}" for name in ("tradeoff", "metric", "heatmap", "series", "latency")),
    "mecsim.plot:exposure",
    "mecsim.plot:headline",
    "mecsim.plot:map",
    "mecsim.plot:panels",
    "mecsim.plot:variants",
    "mecsim.workloads.diagnosis:Diagnosis",
    "mecsim.workloads.projection:Projection",
)
# Only mecsim makes these, so their constructors are its own affair.
HANDED_OUT = re.compile(
    "Context|Job|Knowledge|Loads|Model|Moments|Network|Outcomes|Outline|Request|Results|Run"
    "|Scenario|Terrain|Uploads|Window"
)
# Private members whose names the pages use for something else.
NAMESAKES = {
    "mecsim:Scenario": {"locate"},
    "mecsim.policies:Random": {"rng"},
    "mecsim.workloads.projection:Projection": {"load"},
}


def exported():
    packages = (import_module(f"mecsim{name}") for name in PACKAGES)
    return [*(f"{p.__name__}:{name}" for p in packages for name in p.__all__), *PATHS]


def resolve(path):
    module, name = path.split(":")
    return getattr(import_module(module), name)


def returned():
    """The classes that users meet only as what a function returns."""
    cases = diagnosis.sample_cases()
    tree = diagnosis.train(cases, seed=0)
    patient = {symptom.name: symptom.low for symptom in tree.index.symptoms}
    data = projection.synthetic_data(people=3, windows=12, features=7)
    scores = projection.evaluate(data, projection.Setting())
    return {
        "diagnosis.sample_cases()": type(cases),
        "diagnosis.train().index": type(tree.index),
        "diagnosis.query()": type(diagnosis.query(tree, patient, protocol="plain")),
        "projection.evaluate()": type(scores),
        "projection.fit_model()": type(scores.model),
    }


def parameters(function):
    """Each parameter's position, if it has one, and its default, if that is a plain value."""
    described = {}
    for position, p in enumerate(inspect.signature(function).parameters.values()):
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD):
            described[p.name] = facts = {"required": p.default is p.empty}
            if p.kind is not p.KEYWORD_ONLY:
                facts["position"] = position
            if isinstance(p.default, int | float | str):
                facts["default"] = repr(p.default)
    return described


def members(kind):
    """Attributes, fields, methods and whatever methods set on self."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("mecsim"):
            assigned = re.findall(r"\bself\.(\w+)[^=\n(\[]* = ", inspect.getsource(base))
            for name in (*assigned, *vars(base), *inspect.get_annotations(base)):
                value = getattr(kind, name, None)
                found[name] = {"parameters": parameters(value)} if callable(value) else {}
                if isinstance(value, enum.Enum):
                    found[name] = {"value": value.value}
    return {name: facts for name, facts in sorted(found.items()) if not name.startswith("_")}


def describe(value, *, constructed=True):
    if inspect.isfunction(value):
        return {"parameters": parameters(value)}
    if not inspect.isclass(value):
        return {}
    bases = [b.__name__ for b in value.__mro__[1:] if b.__name__ in (*mecsim.__all__, "ValueError")]
    facts = {"members": members(value), "bases": {name: {} for name in bases}}
    is_plain = not issubclass(value, enum.Enum | BaseException)
    if constructed and is_plain and not HANDED_OUT.fullmatch(value.__name__):
        facts["parameters"] = parameters(value)
    return facts


def commands(command=None, name="mecsim"):
    command = command or typer.main.get_command(app)
    described = {}
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    for p in command.params:
        spellings = [f"argument {arguments.index(p)}"] if p in arguments else p.opts
        for spelling in (*spellings, *p.secondary_opts):
            described[spelling] = {"required": p.required, "flag": getattr(p, "is_flag", False)}
    found = {name: {"parameters": described}}
    for word, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{name} {word}")
    return found


def scenario_keys():
    """Dotted keys. `*` stands for a name or a position."""
    schema = mecsim.Scenario.model_json_schema()

    def keys(node, at):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rpartition("/")[2]]
        for branch in (*node.get("anyOf", ()), *node.get("oneOf", ())):
            yield from keys(branch, at)
        for name, inner in node.get("properties", {}).items():
            yield at + name
            yield from keys(inner, f"{at}{name}.")
        for inner in (node.get("items"), node.get("additionalProperties")):
            if isinstance(inner, dict):
                yield from keys(inner, f"{at}*.")

    return {key: {} for key in sorted(keys(schema, ""))}


def interface():
    return {
        "names": {path: describe(resolve(path)) for path in exported()},
        "returned": {name: describe(kind, constructed=False) for name, kind in returned().items()},
        "commands": commands(),
        "keys": scenario_keys(),
    }


def documented(checkout):
    """The interface, less the members that no page or example of the checkout names."""
    pages = "\n".join(page.read_text("utf-8") for page in checkout.glob("docs/*.md"))
    code = re.findall(r"```.*?```|`[^`]+`", pages, re.DOTALL)
    code += [example.read_text("utf-8") for example in checkout.glob("examples/*.py")]
    words = set(re.findall(r"\w+", " ".join(code)))
    whole = interface()
    for path, facts in (whole["names"] | whole["returned"]).items():
        if "members" in facts:
            named = words - NAMESAKES.get(path, set())
            facts["members"] = {n: member for n, member in facts["members"].items() if n in named}
    return whole


if __name__ == "__main__":
    print(json.dumps(documented(Path(sys.argv[1])), indent=1))
