"""The times to be named. One that a run did not reach is empty, and no mean may pass over it."""

from collections.abc import Collection, Hashable

import pandas as pd

WATCH = "watch_s"
WATCHED = "watched_s"


def watch_column(score_column: str) -> str:
    return f"watch_{score_column.removeprefix('reid_')}_s"


def watch_columns(names: Collection[Hashable]) -> list[str]:
    """A table's times to be named, with the least first. A user's may only look like one."""
    if WATCHED not in names:
        return []
    texts = [name for name in names if isinstance(name, str)]
    times = [WATCH]
    for name in texts:
        label, is_score, observer = name.partition("reid_")
        if is_score and (not label or label.endswith(".")):
            times.append(label + watch_column(observer))
    return [own for name in times if (own := _ours(name, names)) in names]


def watched_column(names: Collection[Hashable]) -> str:
    return _ours(WATCHED, names)


def unwatched(observers: Collection[str], names: Collection[Hashable]) -> list[str]:
    """The scores of the observers that `watch_s` leaves out, in results that have it."""
    return [name for name in observers if watch_columns(names) and watch_column(name) not in names]


def at_least(runs: pd.DataFrame, name: str) -> "pd.Series[float]":
    """Each run's time, or its whole length where that was not enough."""
    return runs[name].fillna(runs[watched_column(runs.columns)])


def _ours(name: str, names: Collection[Hashable]) -> str:
    return f"mecsim.{name}" if f"mecsim.{name}" in names else name
