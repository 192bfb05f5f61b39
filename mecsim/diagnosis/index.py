"""The public index: how symptoms become a cell's number, and a number becomes diagnoses."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mecsim.diagnosis.attributes import Attribute, Categorical
from mecsim.errors import InputError, suggestion
from mecsim.inputs.tables import folded
from mecsim.model.jit.arrays import Floats, Integers


def pack(attributes: Sequence[Attribute], rows: Floats) -> Integers:
    """Number each row of encoded values in mixed radix, the first attribute least significant."""
    packed = np.zeros(len(rows), dtype=np.int64)
    radix = 1
    for attribute, column in zip(attributes, rows.T, strict=True):
        if len(attribute) > 1:
            packed += radix * attribute.numbers(column)
            radix *= len(attribute)
    return packed


@dataclass(frozen=True)
class Index:
    """All that a client knows of a model."""

    symptoms: tuple[Attribute, ...]
    diagnoses: tuple[Categorical, ...]

    @property
    def cells(self) -> int:
        """The number of entries in the table."""
        return math.prod(map(len, self.symptoms))

    @property
    def outcomes(self) -> int:
        """The number of combinations of diagnoses, which are the tree's classes."""
        return math.prod(map(len, self.diagnoses))

    @property
    def asked(self) -> list[Attribute]:
        """The symptoms that the answer can depend on."""
        return [symptom for symptom in self.symptoms if len(symptom) > 1]

    def locate(self, symptoms: Mapping[str, object]) -> int:
        """Return a patient's cell. Symptoms that the tree does not use may be left out."""
        known = {folded(symptom.name): symptom for symptom in self.symptoms}
        encoded: dict[str, float] = {}
        for name, value in symptoms.items():
            symptom = known.get(folded(name))
            if symptom is None:
                hint = suggestion(name, (symptom.name for symptom in self.symptoms))
                raise InputError(f"unknown symptom '{name}'. {hint}")
            if symptom.name in encoded:
                raise InputError(f"the symptom '{symptom.name}' is given twice.")
            encoded[symptom.name] = symptom.encode(value)
        asked = self.asked
        if missing := [f"{s.name} ({s.domain})" for s in asked if s.name not in encoded]:
            raise InputError(f"missing symptom{'s' * (len(missing) > 1)}: {'; '.join(missing)}.")
        return int(pack(asked, np.array([[encoded[symptom.name] for symptom in asked]]))[0])

    def diagnosis(self, outcome: int) -> dict[str, str]:
        """Unpack an entry of the table into a value for each diagnosis."""
        if not 0 <= outcome < self.outcomes:
            raise InputError(f"the answer {outcome} is not one of the {self.outcomes} outcomes.")
        unpacked = {}
        for diagnosis in self.diagnoses:
            outcome, number = divmod(outcome, len(diagnosis))
            unpacked[diagnosis.name] = diagnosis.groups[number].name
        return unpacked
