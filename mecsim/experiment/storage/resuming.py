"""Whether a folder's finished runs belong to the experiment that is to be resumed."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mecsim.errors import InputError
from mecsim.experiment.storage.manifest import Manifest
from mecsim.inputs.loading import load, plain


def stamp_of(manifest: Manifest) -> int:
    """A number that is the same for experiments whose runs are the same."""
    return zlib.crc32(repr((_settings(manifest), manifest.inputs)).encode())


def require_same(path: Path, old: Manifest, new: Manifest) -> None:
    before, now = _settings(old), _settings(new)
    with suppress(InputError):  # a key that did not exist then stood at its default
        usual = _leaves(_scenario(plain(load(old.scenario).model_dump())), "")
        # A plug-in that was given as a class is stored with `use`, and loads as a bare name.
        before = {key: value for key, value in usual if f"{key}.use" not in before} | before
    changes = [
        f"{key} was {before.get(key, 'absent')} and is now {now.get(key, 'absent')}"
        for key in before | now
        if before.get(key, "absent") != now.get(key, "absent")
    ]
    changes += [
        f"{n} has changed" for n, sha in new.inputs.items() if old.inputs.get(n, sha) != sha
    ]
    if changes:
        raise InputError(f"{path}: cannot resume, because {'; '.join(changes[:5])}.")


def _settings(manifest: Manifest) -> dict[str, Any]:
    scenario = _scenario(manifest.scenario)
    types, classes = scenario["tasks"]["types"], scenario["devices"].get("classes", {})
    return dict(_leaves(scenario, "")) | {
        "the order of swept keys": list(manifest.axes),
        "the order of types": list(types) if isinstance(types, dict) else None,
        "the order of classes": list(classes),
        "--trace": manifest.trace,
        "mecsim's version": manifest.versions["mecsim"],
    }


def _scenario(document: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key != "inputs"}


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and any(isinstance(item, Mapping) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        yield key, value
        return
    for name, item in value.items():
        yield from _leaves(item, f"{key}.{name}" if key else name)
