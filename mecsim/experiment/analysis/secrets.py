"""The secrets besides *who*, which the `reid_` columns measure. No table mixes the three."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Secret(NamedTuple):
    title: str
    meaning: str
    columns: Sequence[str]


_SECRETS = (
    Secret(
        "What people use",
        "Type found is the share of devices whose commonest type the observer usage finds. A blind "
        "guess names the type that is commonest over all.",
        ("usage_found", "usage_blind"),
    ),
    Secret(
        "Where people go",
        "The observer tracking links each pseudonym to the next, until it errs. The observer home "
        "follows those links from one sighting to the node where a device spends most time.",
        ("tracked_share", "tracked_s", "home_found", "home_error_m"),
    ),
)


def measured(metrics: Sequence[str]) -> Iterator[Secret]:
    """Each that these results measure, with its columns. A repeated one has a label in front."""
    for secret in _SECRETS:
        if own := [name for name in metrics if name.rpartition(".")[2] in secret.columns]:
            yield secret._replace(columns=own)


def others(metrics: Sequence[str]) -> list[str]:
    taken = {name for secret in measured(metrics) for name in secret.columns}
    return [name for name in metrics if name not in taken]
