"""What leaves the provider: a partition and its noisy counts, and their file format."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from mecsim.diagnosis.attributes import Attribute, Categorical, Numeric
from mecsim.diagnosis.cases import Cases
from mecsim.diagnosis.index import Index, pack
from mecsim.errors import InputError
from mecsim.inputs.files import read_text
from mecsim.model.jit.arrays import Integers
from mecsim.outputs import write_text

FORMAT = "mecsim-diagnosis"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Training:
    """How a model was made. None of it says more about the cases than the model does."""

    epsilon: float
    utility: str
    refinement_budgets: tuple[float, ...]
    count_budget: float
    seeded: bool
    read_off_data: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tree flattened into a table with a cell for every combination of symptoms."""

    index: Index
    counts: Integers  # cells × outcomes, with noise
    training: Training

    def __repr__(self) -> str:
        return f"<diagnosis model of {self.index.cells:,} cells, ε = {self.training.epsilon:g}>"

    def __str__(self) -> str:
        return "\n".join(self.tree_lines())

    @cached_property
    def table(self) -> Integers:
        """Each cell's answer: the outcome with the largest noisy count."""
        return np.asarray(self.counts.argmax(axis=1))

    def lookup(self, symptoms: Mapping[str, object]) -> dict[str, str]:
        """Return a patient's diagnoses straight from the table, with no protocol."""
        return self.index.diagnosis(int(self.table[self.index.locate(symptoms)]))

    def accuracy(self, cases: Cases) -> float:
        """Return the share of cases with every diagnosis right. This figure is not private."""
        check_alike(self.index, cases.index)
        answers = self.table[pack(self.index.symptoms, cases.symptoms)]
        return float(np.mean(answers == cases.outcomes))

    def tree_lines(self) -> Iterator[str]:
        """Draw the tree, merging branches that give the same answers."""
        asked = self.index.asked
        answers = self.table.reshape([len(symptom) for symptom in asked], order="F")
        if answers.min() == answers.max():
            yield f"every patient → {self._verdict(answers)}"
        else:
            yield from self._branches(asked, answers, "")

    def _verdict(self, answers: Integers) -> str:
        diagnosis = self.index.diagnosis(int(answers.flat[0]))
        return ", ".join(f"{name}: {value}" for name, value in diagnosis.items())

    def _branches(
        self, asked: Sequence[Attribute], answers: Integers, indent: str
    ) -> Iterator[str]:
        branches = _merge_equal(asked[0], answers)
        if len(branches) == 1:
            yield from self._branches(asked[1:], answers[0], indent)
            return
        for numbers in branches:
            fork, trunk = ("└─ ", "   ") if numbers is branches[-1] else ("├─ ", "│  ")
            line, below = indent + fork + asked[0].describe(numbers), answers[numbers[0]]
            if below.min() == below.max():
                yield f"{line} → {self._verdict(below)}"
            else:
                yield line
                yield from self._branches(asked[1:], below, indent + trunk)

    def save(self, path: Path | str, *, overwrite: bool = False) -> None:
        """Write the model as JSON."""
        if Path(path).exists() and not overwrite:
            raise InputError(f"{path} exists already. Choose another name, or ask to overwrite it.")
        document = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "training": asdict(self.training),
            "index": asdict(self.index),
            "counts": self.counts.tolist(),
        }
        lines = (f' "{key}": {json.dumps(v, ensure_ascii=False)}' for key, v in document.items())
        write_text(Path(path), "{\n" + ",\n".join(lines) + "\n}\n")

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Read a model that this or an earlier release saved."""
        text = read_text(Path(path), max_megabytes=200, encoding="utf-8")
        try:
            version = TypeAdapter(_Stamp).validate_json(text).format_version
            saved = TypeAdapter(_Saved).validate_json(text) if version <= FORMAT_VERSION else None
        except ValidationError as error:
            first = error.errors()[0]
            problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
            raise InputError(f"{path}: not a diagnosis model, or damaged ({problem}).") from None
        if saved is None:
            raise InputError(
                f"{path}: the model has format version {version}, but this mecsim reads up to "
                f"{FORMAT_VERSION}. Upgrade mecsim."
            )
        return cls(saved.index, np.array(saved.counts, dtype=np.int64), saved.training)


@dataclass(frozen=True)
class _Stamp:
    format: Annotated[str, Field(pattern=f"^{FORMAT}$")]
    format_version: Annotated[int, Field(ge=1)]


@dataclass(frozen=True)
class _Saved:
    training: Training
    index: Index
    counts: list[list[Annotated[int, Field(gt=-(2**63), lt=2**63)]]]

    def __post_init__(self) -> None:
        cells, outcomes = self.index.cells, self.index.outcomes
        if outcomes < 2 or not self.training.count_budget >= 1e-9:
            raise ValueError("it needs two or more outcomes, and a budget for the counts")
        if len(self.counts) != cells or any(len(row) != outcomes for row in self.counts):
            raise ValueError(f"the index needs {cells} rows of {outcomes} counts")


def check_alike(trained: Index, tested: Index) -> None:
    """Refuse test cases whose columns or categories are numbered in another way."""

    def coding(index: Index) -> list[object]:
        attributes = (*index.symptoms, *index.diagnoses)
        return [(a.name, isinstance(a, Categorical) and a.values) for a in attributes]

    if coding(trained) != coding(tested):
        raise InputError(
            "the test cases have other columns or categories than the training cases. "
            "Read them with read_cases(path, like=model.index)."
        )


def _merge_equal(symptom: Attribute, answers: Integers) -> list[list[int]]:
    """Gather the values that lead to the same answers. Intervals must also be neighbours."""
    branches: dict[object, list[int]] = {}
    run = 0
    for number, below in enumerate(answers):
        if isinstance(symptom, Numeric) and not np.array_equal(below, answers[max(number - 1, 0)]):
            run += 1
        branches.setdefault((run, below.tobytes()), []).append(number)
    return list(branches.values())
