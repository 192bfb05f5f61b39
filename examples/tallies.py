"""An observer that finds what each person uses by counting the types under each pseudonym.

mecsim run scenarios/commuters.yaml --set "metrics=[usage, examples/tallies.py:Tallies]"
"""

from collections import defaultdict
from typing import ClassVar

import numpy as np

import mecsim


class Tallies(mecsim.Observer):
    """Knows which node every person is attached to, as `usage` does, but follows the pseudonyms.

    A pseudonym's suspects are the people who were at its node whenever it started an upload.
    They share its counts evenly, and each person's highest count is the guess.
    """

    takes_lists = honours_pseudonyms = True
    columns: ClassVar = {"tally_found": mecsim.Column("Commonest types found by counting", "%")}

    def setup(self, knowledge):
        self.knowledge = knowledge
        self.suspects = defaultdict(lambda: np.ones(knowledge.device_count, bool))
        self.counts = defaultdict(lambda: np.zeros(knowledge.type_count))

    def observe(self, uploads):
        starts, attached = self.knowledge.truth.attachments()
        steps = starts.searchsorted(uploads.slot, "right") - 1
        for entry in np.flatnonzero(uploads.first):
            pseudonym = int(uploads.pseudonym[entry])
            self.suspects[pseudonym] &= attached[steps[entry]] == uploads.node[entry]
            self.counts[pseudonym][uploads.type[entry]] += 1

    def result(self):
        profiles = self.knowledge.truth.profiles
        tallies = np.zeros(profiles.shape)
        for pseudonym, suspects in self.suspects.items():
            tallies[suspects] += self.counts[pseudonym] / suspects.sum()
        guessed, commonest = (
            np.isclose(table, table.max(axis=1, keepdims=True)) for table in (tallies, profiles)
        )
        return {"tally_found": np.mean((guessed & commonest).sum(axis=1) / guessed.sum(axis=1))}
