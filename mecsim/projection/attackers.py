"""The panel of classifiers that try to recover the sensitive label.

Each learns from labelled uploads, and returns log P(s | y) up to a constant for each test upload
and sensitive class, so that the evidence of several uploads can be added.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from mecsim.model.jit.arrays import Floats, Integers
from mecsim.projection.kernels import whitener
from mecsim.projection.scatter import pairs_of

_QUADRATIC_ROWS = 10_000  # the SVM and the neighbours learn from at most about this many rows
_NEIGHBOURS = 15


@dataclass(frozen=True)
class KnownUploads:
    """What the receiver learns from: standardised uploads with both their labels."""

    uploads: Floats
    intended: Integers
    sensitive: Integers  # numbered from 0, with no class absent

    @property
    def classes(self) -> int:
        return int(self.sensitive.max()) + 1

    @property
    def log_prior(self) -> Floats:
        return np.log(np.bincount(self.sensitive) / len(self.sensitive))


def attacks(
    known: KnownUploads, uploads: Floats, *, discrete: bool
) -> Iterator[tuple[str, Floats]]:
    """Yield each classifier's name and evidence."""
    yield "svm", _svm(known, uploads)
    yield "neighbours", _neighbours(known, uploads)
    yield "gaussian", _gaussians(known, uploads)
    if discrete:
        yield "lookup", _lookup(known, uploads)


def fit_svm(uploads: Floats, labels: Integers) -> SVC:
    """Return an RBF SVM whose width follows the data's spread."""
    sample = _sample(labels)
    return SVC(C=10, gamma="scale").fit(uploads[sample], labels[sample])


def _sample(labels: Integers) -> Integers:
    """Thin the rows evenly, but keep one of every class."""
    spread = np.linspace(0, len(labels) - 1, min(len(labels), _QUADRATIC_ROWS)).round()
    by_class = np.argsort(labels, kind="stable")
    return np.union1d(by_class[spread.astype(int)], np.unique(labels, return_index=True)[1])


def _from_votes(shares: Floats) -> Floats:
    # One upload that gives a class no vote must not rule it out.
    return np.asarray(np.log(shares + 0.1 / shares.shape[1]))


def _svm(known: KnownUploads, uploads: Floats) -> Floats:
    guesses = fit_svm(known.uploads, known.sensitive).predict(uploads)
    return _from_votes(np.eye(known.classes)[guesses])


def _neighbours(known: KnownUploads, uploads: Floats) -> Floats:
    sample = _sample(known.sensitive)
    classifier = KNeighborsClassifier(min(_NEIGHBOURS, len(sample)), weights="distance")
    classifier.fit(known.uploads[sample], known.sensitive[sample])
    return _from_votes(classifier.predict_proba(uploads))


def _gaussians(known: KnownUploads, uploads: Floats) -> Floats:
    """One Gaussian for each (t, s) pair, its covariance shrunk towards the pooled one."""
    pairs = pairs_of(known.intended, known.sensitive)
    members = [np.flatnonzero(pairs == pair) for pair in range(pairs.max() + 1)]
    means = np.array([known.uploads[rows].mean(axis=0) for rows in members])
    residuals = known.uploads - means[pairs]
    width = uploads.shape[1]
    # The floor is for quantised uploads, which may not vary within any pair.
    whiten = whitener(ledoit_wolf(residuals, assume_centered=True)[0] + 1e-6 * np.eye(width))
    uploads, means, residuals = uploads @ whiten, means @ whiten, residuals @ whiten
    pooled_rows = width + 2
    evidence = np.full((len(uploads), known.classes), -np.inf)
    for rows, mean in zip(members, means, strict=True):
        # The covariance is floor·I plus a part whose rank is at most the pair's rows, so a thin
        # SVD inverts it, however wide the uploads are.
        _, singular, axes = np.linalg.svd(residuals[rows], full_matrices=False)
        floor = pooled_rows / (pooled_rows + len(rows))
        stretch = 1 + singular**2 / pooled_rows
        away = uploads - mean
        distance = np.einsum("ij,ij->i", away, away) - (away @ axes.T) ** 2 @ (1 - 1 / stretch)
        volume = width * np.log(floor) + np.log(stretch).sum()
        column = evidence[:, known.sensitive[rows[0]]]
        np.logaddexp(column, np.log(len(rows)) - (distance / floor + volume) / 2, out=column)
    return evidence


def _lookup(known: KnownUploads, uploads: Floats) -> Floats:
    """Count who sent each distinct message."""
    messages = np.unique(np.vstack([known.uploads, uploads]), axis=0, return_inverse=True)[1]
    seen, asked = np.split(messages.ravel(), [len(known.uploads)])
    counts = np.zeros((messages.max() + 1, known.classes))
    np.add.at(counts, (seen, known.sensitive), 1)
    return np.log(counts[asked] + known.classes / 2 * np.exp(known.log_prior))
