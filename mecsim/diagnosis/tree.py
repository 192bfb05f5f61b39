"""DT-Diff: generalise everything, refine a few values privately, then count with noise."""

import math
import warnings
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mecsim.diagnosis.attributes import Attribute, Edges
from mecsim.diagnosis.cases import Cases
from mecsim.diagnosis.index import Index, pack
from mecsim.diagnosis.mechanisms import exponential_choice, noisy_counts
from mecsim.diagnosis.model import Model, Training
from mecsim.diagnosis.scores import UTILITIES, UtilityName
from mecsim.errors import InputError, MecsimWarning, suggestion
from mecsim.model.jit.arrays import Floats, Integers

MAX_CELLS = 100_000
MAX_COUNTS = 10_000_000
MAX_SPECIALIZATIONS = 1000
# Below this, the noise would approach the range of an integer.
MIN_EPSILON, MAX_EPSILON = 1e-6, 1e9


class TableTooLargeError(InputError):
    """The refinements chosen give a table past the cap."""


@dataclass(frozen=True)
class TreeSetting:
    """One choice of DT-Diff's parameters."""

    epsilon: float
    specializations: int  # h
    utility: UtilityName
    max_cells: int

    def __post_init__(self) -> None:
        if not MIN_EPSILON <= self.epsilon <= MAX_EPSILON:
            raise InputError(
                f"epsilon must be from {MIN_EPSILON:g} to {MAX_EPSILON:g}, not {self.epsilon}."
            )
        if self.specializations not in range(MAX_SPECIALIZATIONS + 1):
            raise InputError(
                f"specializations must be a whole number from 0 to {MAX_SPECIALIZATIONS}, "
                f"not {self.specializations}."
            )
        if self.utility not in UTILITIES:
            hint = suggestion(self.utility, UTILITIES)
            raise InputError(f"unknown utility '{self.utility}'. {hint}")


def train(
    cases: Cases,
    *,
    epsilon: float = 1.0,
    specializations: int = 4,
    utility: UtilityName = "maxfs",
    max_cells: int = MAX_CELLS,
    seed: int | None = None,
) -> Model:
    """Build a tree that is ε-differentially private for adding or removing one case.

    Whoever knows a `seed` can take the noise off again, so give one only in simulations.
    """
    setting = TreeSetting(epsilon, specializations, utility, max_cells)
    warn_of_caveats(cases)
    return grow(cases, setting, np.random.default_rng(seed), seeded=seed is not None)


def warn_of_caveats(cases: Cases) -> None:
    """Tell the caller of a public function what reading the cases assumed."""
    for caveat in cases.caveats:
        warnings.warn(caveat, MecsimWarning, stacklevel=3)


@dataclass(frozen=True)
class _Value:
    """A generalised value of one symptom, with each way to refine it."""

    symptom: int
    refinements: list[Edges]
    utilities: Floats


def grow(
    cases: Cases, setting: TreeSetting, rng: np.random.Generator, *, seeded: bool = True
) -> Model:
    """Run DT-Diff: ε/(2h) on each of h refinements, and the rest on the counts."""
    finest, classes = cases.index.symptoms, cases.index.outcomes
    score, sensitivity = UTILITIES[setting.utility]
    running = [
        _running_counts(symptom, column, cases.outcomes, classes)
        for symptom, column in zip(finest, cases.symptoms.T, strict=True)
    ]

    def refinable(symptom: int, edges: Edges) -> list[_Value]:
        options = (finest[symptom].refinements(start, stop) for start, stop in pairwise(edges))
        return [
            _Value(symptom, ways, score(np.diff(running[symptom][np.array(ways)], axis=1)))
            for ways in options
            if ways
        ]

    partition = [{0, len(symptom)} for symptom in finest]
    values = [
        value for i, symptom in enumerate(finest) for value in refinable(i, (0, len(symptom)))
    ]
    spent: list[float] = []
    while values and len(spent) < setting.specializations:
        spent.append(setting.epsilon / (2 * setting.specializations))
        position, way = _choose(values, spent[-1], sensitivity(classes), rng)
        chosen = values.pop(position)
        partition[chosen.symptom].update(chosen.refinements[way])
        values += refinable(chosen.symptom, chosen.refinements[way])
        cells = math.prod(len(edges) - 1 for edges in partition)
        _check_size(cells, min(setting.max_cells, MAX_COUNTS // classes), len(spent))

    symptoms = tuple(s.generalised(sorted(e)) for s, e in zip(finest, partition, strict=True))
    index = Index(symptoms, cases.index.diagnoses)
    counts = _count(pack(symptoms, cases.symptoms), index.cells, cases.outcomes, classes)
    # Whether the refinements ran out follows from the choices alone, so their budget can move on.
    remaining = setting.epsilon - math.fsum(spent)
    training = Training(
        float(setting.epsilon),
        setting.utility,
        tuple(spent),
        remaining,
        seeded,
        cases.read_off_data,
    )
    return Model(index, noisy_counts(counts, epsilon=remaining, rng=rng), training)


def _choose(
    values: list[_Value], epsilon: float, sensitivity: float, rng: np.random.Generator
) -> tuple[int, int]:
    """Pick a value and a way to refine it. Each value's ways share one unit of weight."""
    ways = np.array([len(value.refinements) for value in values])
    choice = exponential_choice(
        np.concatenate([value.utilities for value in values]),
        np.repeat(1 / ways, ways),
        epsilon=epsilon,
        sensitivity=sensitivity,
        rng=rng,
    )
    position = int(np.searchsorted(ways.cumsum(), choice, side="right"))
    return position, choice - int(ways[:position].sum())


def _check_size(cells: int, cap: int, rounds: int) -> None:
    if cells > cap:
        raise TableTooLargeError(
            f"after {rounds} specializations the table has {cells:,} cells, past the cap of "
            f"{cap:,} (max_cells, and at most {MAX_COUNTS:,} counts). Use fewer specializations, "
            "or group categories in a taxonomy."
        )


def _count(cell_of_row: Integers, cells: int, outcomes: Integers, classes: int) -> Integers:
    counts = np.bincount(cell_of_row * classes + outcomes, minlength=cells * classes)
    return counts.reshape(cells, classes)


def _running_counts(
    symptom: Attribute, column: Floats, outcomes: Integers, classes: int
) -> Integers:
    """The class counts below each edge, so that any run's are one subtraction."""
    return _count(symptom.numbers(column) + 1, len(symptom) + 1, outcomes, classes).cumsum(axis=0)
