"""The provider's table of past cases, encoded against what is public about its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from mecsim.diagnosis.attributes import Attribute, Categorical, Numeric, by_spelling
from mecsim.diagnosis.domains import Domains, around, read_domains
from mecsim.diagnosis.index import Index, pack
from mecsim.errors import InputError
from mecsim.inputs.datasets.frames import TableSource
from mecsim.inputs.tables import MISSING, NO_CATEGORY, Table, read_table
from mecsim.inputs.tables.gaps import complete_rows
from mecsim.model.jit.arrays import Floats, Integers, read_only

MAX_OUTCOMES = 1024
MAX_UNLISTED_VALUES = 100
TEST_SHARE = 1 / 6  # the paper tests on 100 rows of 600


@dataclass(frozen=True, eq=False, repr=False)
class Cases:
    """Complete rows of symptoms, each with its outcome. This is the private data."""

    source: str
    index: Index  # every attribute at its finest
    symptoms: Floats  # rows × symptoms, encoded
    outcomes: Integers
    read_off_data: tuple[str, ...] = ()  # the columns whose domains are not public
    caveats: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.outcomes)

    def __repr__(self) -> str:
        return f"<{len(self):,} cases of {len(self.index.symptoms)} symptoms from {self.source}>"

    def split(self, rng: np.random.Generator, test_share: float) -> tuple["Cases", "Cases"]:
        """Deal the rows at random into training and test cases."""
        held = round(len(self) * test_share) if 0 < test_share < 1 else 0
        if not 0 < held < len(self):
            raise InputError(
                f"a test share of {test_share:.3g} of {len(self)} rows leaves none to train "
                "or none to test on."
            )
        test, training = (
            replace(self, symptoms=self.symptoms[rows], outcomes=self.outcomes[rows])
            for rows in np.split(rng.permutation(len(self)), [held])
        )
        return training, test


@cache
def sample_cases() -> Cases:
    """Return the Wisconsin breast-cancer cases that scikit-learn ships.

    Its description publishes each column's range, so the bounds count as public.
    """
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    symptoms = tuple(
        around(str(name).replace(" ", "_"), column.min(), column.max())
        for name, column in zip(data.feature_names, data.data.T, strict=True)
    )
    index = Index(symptoms, (Categorical.of("tumour", ["benign", "malignant"]),))
    malignant = (data.target_names[data.target] == "malignant").astype(np.int64)
    source = "scikit-learn's breast-cancer data"
    return Cases(source, index, read_only(data.data), read_only(malignant))


def read_cases(
    path: TableSource,
    *,
    labels: Sequence[str] | str = (),
    domains: Domains | None = None,
    like: Index | None = None,
    names: Sequence[str] | None = None,
    ignore: Sequence[str] | str = (),
    encoding: str | None = None,
    decimal: str | None = None,
    skip: int = 0,
    skip_footer: int = 0,
) -> Cases:
    """Read a table or a DataFrame with a row for each patient. Rows with a gap are left out.

    `labels` are the diagnosis columns, and the others are symptoms unless in `ignore`. `domains`
    gives their public bounds and categories. For test rows, pass the `index` of the training
    cases or of a model as `like` instead. `names` are the columns of a file with no header,
    and `skip` and `skip_footer` count its lines of notes.
    """
    labels, ignore = ([given] if isinstance(given, str) else given for given in (labels, ignore))
    if like is None:
        public = [] if domains is None else read_domains(domains)
    else:
        public = [*like.symptoms, *like.diagnoses]
        labels = [diagnosis.name for diagnosis in like.diagnoses]
    table = read_table(
        path,
        names=names,
        expect=labels,
        encoding=encoding,
        decimal=decimal,
        skip=skip,
        skip_footer=skip_footer,
    )
    listed = {table.require(attribute.name): attribute for attribute in public}
    columns = list(listed) if like else _columns(table, labels, ignore)

    caveats: list[str] = []
    first_label = len(columns) - len(labels)
    numeric = {
        name
        for name in columns[:first_label]
        if (isinstance(listed[name], Numeric) if name in listed else table.is_numeric(name))
    }
    table = _complete_rows(table, columns, numeric, listed, caveats)
    attributes = [
        listed.get(name) or _read_off(table, name, name in numeric, caveats) for name in columns
    ]
    index = Index(tuple(attributes[:first_label]), _diagnoses(attributes[first_label:]))
    read_off = tuple(name for name in columns if name not in listed)
    if read_off:
        caveats.append(
            f"The bounds or categories of {', '.join(read_off)} were read off the data, and "
            "differential privacy does not cover them. Give public ones with the option domains."
        )
    rows = np.column_stack([_encode(table, attribute) for attribute in attributes])
    symptoms, diagnoses = np.split(rows, [first_label], axis=1)
    outcomes = pack(index.diagnoses, diagnoses)
    return Cases(table.path.name, index, symptoms, outcomes, read_off, tuple(caveats))


def load_cases(path: TableSource | None, **options: Any) -> Cases:
    """Read a user's table, or return the sample if there is none."""
    if path is not None:
        return read_cases(path, **options)
    if given := [name for name, value in options.items() if value]:
        raise InputError(f"the option {given[0]} describes a table, but no data file is given.")
    return sample_cases()


def _columns(table: Table, labels: Sequence[str], ignore: Sequence[str]) -> list[str]:
    """List the symptoms, then the diagnoses, as the file spells them."""
    if not labels:
        raise InputError(
            f"{table.path}: name the diagnosis columns with the option labels. "
            f"The columns are: {', '.join(table.columns)}."
        )
    diagnoses = list(dict.fromkeys(map(table.require, labels)))
    if len(diagnoses) < len(labels):
        raise InputError(f"labels names a column twice: {', '.join(labels)}.")
    others = {*table.index_columns, *diagnoses, *map(table.require, ignore)}
    symptoms = [name for name in table.columns if name not in others]
    if not symptoms:
        raise InputError(f"{table.path}: no column is left to be a symptom.")
    return symptoms + diagnoses


def _diagnoses(attributes: Sequence[Attribute]) -> tuple[Categorical, ...]:
    diagnoses = []
    for attribute in attributes:
        if not isinstance(attribute, Categorical) or len(attribute) < 2:
            raise InputError(
                f"the diagnosis '{attribute.name}' needs a list of two or more values, "
                f"but has: {attribute.domain}."
            )
        diagnoses.append(Categorical.of(attribute.name, attribute.values))
    if (outcomes := Index((), tuple(diagnoses)).outcomes) > MAX_OUTCOMES:
        raise InputError(
            f"the diagnoses combine in {outcomes:,} ways, past the limit of {MAX_OUTCOMES:,}."
        )
    return tuple(diagnoses)


def _complete_rows(
    table: Table,
    columns: list[str],
    numeric: set[str],
    listed: dict[str, Attribute],
    caveats: list[str],
) -> Table:
    markers = {}
    for name in columns:
        attribute = listed.get(name)
        real = attribute.values if isinstance(attribute, Categorical) else ()
        usual = MISSING if name in numeric else NO_CATEGORY
        markers[name] = usual - {*real, *map(str.casefold, real)}
    table, left_out = complete_rows(table, markers, "Name it in ignore.")
    if left_out:
        caveats.append(f"{table.path.name}: {left_out}")
    return table


def _read_off(table: Table, name: str, is_numeric: bool, caveats: list[str]) -> Attribute:
    """Take a column's domain from its values, in a way that does not depend on their order."""
    if is_numeric:
        if table.looks_like_ids(name):
            caveats.append(
                f"'{name}' is used as a symptom, but looks like an id. Name it in ignore."
            )
        numbers = table.numbers(name)
        return around(name, numbers.min(), numbers.max())
    spellings = by_spelling(sorted(set(table.text(name)), reverse=True))
    # Categories go into the saved model, so a column of names or record numbers must not.
    if len(spellings) > min(MAX_UNLISTED_VALUES, max(len(table) // 2, 5)):
        raise InputError(
            f"{table.path}: the column '{name}' has {len(spellings):,} different values, and may "
            "identify patients. Name it in ignore, or list its values in domains."
        )
    if merged := [" = ".join(same) for same in spellings.values() if len(same) > 1]:
        caveats.append(f"In '{name}', spellings were read as one value: {'; '.join(merged)}.")
    plainest = [min(spellings[key], key=lambda s: len(s.encode())) for key in sorted(spellings)]
    return Categorical.of(name, plainest)


def _encode(table: Table, attribute: Attribute) -> Floats:
    """Return a column as the attribute encodes it."""
    name = attribute.name
    if isinstance(attribute, Numeric):
        numbers = table.numbers(name)
        if len(outside := np.flatnonzero((numbers < attribute.low) | (numbers > attribute.high))):
            problem = f"{numbers[outside[0]]:.12g} is out of bounds. It takes {attribute.domain}."
            raise table.error(outside[0], name, problem)
        return numbers
    cells = table.text(name).tolist()
    positions = {}
    for cell in dict.fromkeys(cells):
        try:
            positions[cell] = attribute.encode(cell)
        except InputError as error:
            problem = str(error).removeprefix(f"{name}: ")
            raise table.error(cells.index(cell), name, problem) from None
    return np.array([positions[cell] for cell in cells], dtype=np.float64)
