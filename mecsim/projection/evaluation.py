"""How useful uploads stay, and how much they give away to the strongest classifier."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.preprocessing import StandardScaler

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.projection.attackers import KnownUploads, attacks, fit_svm
from mecsim.projection.data import Dataset
from mecsim.projection.methods import fit_model
from mecsim.projection.model import FittedProjection
from mecsim.projection.setting import Setting, effective
from mecsim.projection.splits import Split, SplitName, split_rows

LINKED_UPLOADS = (5, 20, 50)
_LINKING_TRIALS = 40  # for each sensitive class


def privacy_index(accuracy: float, sensitive_accuracy: float) -> float:
    """PI: the harmonic mean of the intended accuracy and one minus the sensitive accuracy."""
    hidden = 1 - sensitive_accuracy
    return 2 * accuracy * hidden / (accuracy + hidden) if accuracy and hidden else 0.0


@dataclass(frozen=True, eq=False, kw_only=True)
class Evaluation:
    """Scores on the test rows, each a share."""

    setting: Setting
    model: FittedProjection
    split: Split
    accuracy: float
    chance: float  # what always guessing the commonest intended class scores
    attackers: Mapping[str, float]  # each classifier's sensitive accuracy
    sensitive_chance: float
    linked: Mapping[int, float]  # the best sensitive accuracy from this many uploads of one sender
    upload_bits: int
    support_vectors: int  # of the receiver's classifier for the intended label

    @property
    def attacker(self) -> str:
        """The strongest classifier's name."""
        return max(self.attackers, key=self.attackers.__getitem__)

    @property
    def sensitive_accuracy(self) -> float:
        """The strongest classifier's accuracy."""
        return self.attackers[self.attacker]

    @property
    def sensitive_advantage(self) -> float:
        """How far the strongest classifier gets from chance (0) towards always being right (1)."""
        return max(
            0.0, (self.sensitive_accuracy - self.sensitive_chance) / (1 - self.sensitive_chance)
        )

    @property
    def privacy_index(self) -> float:
        """PI against the strongest classifier."""
        return privacy_index(self.accuracy, self.sensitive_accuracy)


def evaluate(data: Dataset, setting: Setting, *, split: SplitName = "blocks") -> Evaluation:
    """Fit a method on one part of the rows, train classifiers on the next, and test on the last."""
    setting = effective(setting)
    rows = split_rows(data, split, setting.seed)
    return score(data, setting, fit_model(data.take(rows.fit), setting), rows)


def score(data: Dataset, setting: Setting, model: FittedProjection, split: Split) -> Evaluation:
    """Train and test the classifiers on what a fitted model uploads."""
    intended, sensitive = data.codes()
    train, test = (model.transform(data.features[rows]) for rows in (split.train, split.test))
    if model.classes:
        answers = np.array(model.classes)[test[:, 0].astype(int)]
        right, support_vectors = answers == data.intended[split.test].astype(str), 0
        train, test = (np.eye(len(model.classes))[sent[:, 0].astype(int)] for sent in (train, test))
    scaler = StandardScaler().fit(train)
    train, test = scaler.transform(train), scaler.transform(test)
    if not model.classes:
        # One classifier named in advance: the best of a panel on the test rows would flatter us.
        svm = fit_svm(train, intended[split.train])
        right, support_vectors = svm.predict(test) == intended[split.test], len(svm.support_)

    suspects, known_senders = np.unique(sensitive[split.train], return_inverse=True)
    known, senders = (
        KnownUploads(train, intended[split.train], known_senders),
        sensitive[split.test],
    )
    attackers, linked = {}, dict.fromkeys(LINKED_UPLOADS, 0.0)
    for name, evidence in attacks(known, test, discrete=bool(model.bits or model.classes)):
        attackers[name] = float(np.mean(suspects[evidence.argmax(axis=1)] == senders))
        for count in linked:
            found = identify_linked(evidence, known.log_prior, suspects, senders, count)
            linked[count] = max(linked[count], found)
    return Evaluation(
        setting=setting,
        model=model,
        split=split,
        accuracy=float(right.mean()),
        chance=_commonest_share(intended[split.test]),
        attackers=attackers,
        sensitive_chance=_commonest_share(senders),
        linked=linked,
        upload_bits=len(model.encode(data.features[split.test[0]])),
        support_vectors=support_vectors,
    )


def identify_linked(
    evidence: Floats, log_prior: Floats, suspects: Integers, senders: Integers, count: int
) -> float:
    """Return how often `count` of a sender's uploads name them. One with fewer shows them all."""
    rng = np.random.default_rng(count)
    hits = []
    for sender in np.unique(senders):
        ratios = evidence[senders == sender] - log_prior
        orders = rng.permuted(np.tile(np.arange(len(ratios)), (_LINKING_TRIALS, 1)), axis=1)
        guesses = (ratios[orders[:, :count]].sum(axis=1) + log_prior).argmax(axis=1)
        hits.append(suspects[guesses] == sender)
    return float(np.mean(hits))


def _commonest_share(labels: Integers) -> float:
    return float(np.bincount(labels).max() / len(labels))
