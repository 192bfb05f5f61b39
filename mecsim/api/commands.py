"""What the commands that take a scenario do."""

import shutil
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mecsim.errors import InputError, RunsFailed
from mecsim.inputs.loading import as_sweep, load, parse_assignments
from mecsim.inputs.schema.scenario import Scenario
from mecsim.outputs import file_name, require_writable_folder
from mecsim.report.console import complain, progress_bar, say


def _scenarios(path: Path, settings: Sequence[str], varied: Sequence[str] = ()) -> list[Scenario]:
    fixed, swept = parse_assignments(settings), parse_assignments(varied, lists=True)
    if both := sorted(fixed.keys() & swept.keys()):
        raise InputError(f"'{both[0]}' is given to both --set and --vary. Keep one.")
    overrides = fixed | as_sweep(swept)
    files = sorted(path.glob("*.yaml")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: this folder holds no .yaml file.")
    scenarios = [load(file, overrides) for file in files]
    firsts: dict[str, Path] = {}
    for file, scenario in zip(files, scenarios, strict=True):
        if (first := firsts.setdefault(file_name(scenario.name).casefold(), file)) != file:
            raise InputError(f"{first} and {file} would share a results folder. Change one's name.")
    return scenarios


def run_scenarios(
    path: Path,
    settings: Sequence[str],
    varied: Sequence[str] | None,
    out: Path | None,
    **options: Any,
) -> None:
    """Run a file, or each file of a folder. With `varied`, even if empty, each must be a sweep."""
    from mecsim.api.simulation import run
    from mecsim.experiment.plan import Plan
    from mecsim.experiment.storage.folder import DEFAULT
    from mecsim.report.tables.terminal import print_results

    scenarios = _scenarios(path, settings, varied or ())
    if path.is_dir():
        require_writable_folder(out or DEFAULT.parent)
        with progress_bar() as progress:
            for scenario in scenarios:
                Plan(scenario, progress)
    elif varied is not None and not scenarios[0].has_sweep:
        raise InputError(f"{path}: nothing to sweep. Add --vary KEY=V1,V2 or a sweep: section.")
    for scenario in scenarios:
        folder = out / file_name(scenario.name) if out and path.is_dir() else out
        failure = None
        try:
            with progress_bar() as progress:
                results = run(scenario, out=folder or DEFAULT, progress=progress, **options)
        except RunsFailed as error:
            results, failure = error.results, error
        except KeyboardInterrupt as stop:
            complain("stopped", " ".join(getattr(stop, "__notes__", ["Nothing was written."])))
            raise
        try:
            if results and results.folder:
                print_results(results)
                page = ", with report.html" * (results.folder / "report.html").exists()
                gap = "\n" * (scenario is not scenarios[-1])
                say(f"Results are in {results.folder}{page}{gap}")
        finally:
            if failure:  # whatever else goes wrong, this is what the user must see
                raise failure


def validate(path: Path, settings: Sequence[str]) -> None:
    from mecsim.experiment.plan import Plan

    for scenario in _scenarios(path, settings):
        with progress_bar() as progress:
            plan = Plan(scenario, progress)
            plan.prepare(progress)
        for file, usage in plan.cases.worlds.usage.items():
            types = textwrap.shorten(", ".join(usage.types), 400, placeholder=" …")
            say(f"{file}: {len(usage.users):,} users, and the types {types}")
        for warning in plan.warnings:
            complain("warning", warning)
        say(
            f"{scenario.name} is valid: {plan.runs:,} runs, with up to {plan.tasks:,} tasks in all."
        )


def copy_examples(destination: Path) -> None:
    """Copy the shipped scenarios and plug-ins, leaving any file that is already there."""
    package = Path(__file__).parent.parent
    # A wheel carries them inside the package, and a checkout keeps them beside it.
    root = package / "shipped" if (package / "shipped").is_dir() else package.parent
    for source in sorted([*root.glob("scenarios/**/*.*"), *root.glob("examples/**/*.*")]):
        if source.suffix == ".pyc":
            continue
        target = destination / source.relative_to(root)
        if target.exists():
            same = target.read_bytes() == source.read_bytes()
            say(str(target) if same else f"{target} (yours differs, and was kept)")
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            say(str(target))
    say(f"\nTry: mecsim run {destination / 'scenarios' / 'k5.yaml'}")
