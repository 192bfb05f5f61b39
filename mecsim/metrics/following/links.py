"""Joins pseudonyms into one track for each device, by least-cost assignment."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mecsim.metrics.following.costs import extend, habits_of, link_costs
from mecsim.metrics.following.dossiers import Files
from mecsim.model.jit.arrays import Floats, Integers
from mecsim.model.plugins.uploads import Knowledge
from mecsim.model.pricing.prices import NONE

MOST_PAIRS = 512**2  # in one assignment. A larger one is split, so that the time stays linear


class Links(NamedTuple):
    """By pseudonym."""

    before: Integers  # the one that it is taken to continue, or NONE
    track: Integers


def link(files: Files, knowledge: Knowledge) -> Links:
    """Those that are issued together are assigned together, to the tracks as they then stand."""
    count, devices = len(files.dossiers), knowledge.device_count
    links = Links(np.full(count, NONE), np.arange(count))
    if not (count and knowledge.lives.change):
        return links
    from scipy.optimize import linear_sum_assignment

    sites = np.array(knowledge.sites if len(knowledge.sites) else np.zeros((1, 2)))
    habits, everybody = tuple(habits_of(files, knowledge, sites)), np.arange(devices)
    lasts, memory = np.full(devices, NONE), np.zeros((devices, files.types.shape[1] + 1))
    state = files.dossiers, files.types, lasts, memory
    for news in _rounds(files.dossiers["born"], devices):
        if len(news) * devices <= MOST_PAIRS or len(news) == 1:
            parts = iter([(news, everybody)])
        else:
            parts = _halved(news, everybody, *_traits(files, sites, news, lasts, memory))
        for own, tracks in parts:
            chosen = tracks[linear_sum_assignment(link_costs(own, tracks, state, sites, habits))[1]]
            links.track[own] = chosen
            extend(own, chosen, state, links.before)
    return links


def _rounds(births: Integers, most: int) -> Iterator[Integers]:
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(births)) + 1, len(births)]):
        for first in range(start, stop, most):
            yield np.arange(first, min(first + most, stop))


def _traits(
    files: Files, sites: Floats, news: Integers, lasts: Integers, memory: Floats
) -> tuple[Floats, Floats]:
    """Rows of x, y and the roots of the types' shares, for the new pseudonyms and the tracks."""
    counts, dossiers = files.types[news], files.dossiers
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True).clip(1))
    of_news = np.hstack([sites[dossiers["first_node"][news]], roots])
    of_tracks = np.hstack([sites[dossiers["last_node"][lasts]], memory[:, :-1]])
    unseen = np.flatnonzero(lasts == NONE)  # they are spread as the new ones are
    of_tracks[unseen] = of_news[np.arange(len(unseen)) % len(news)]
    return of_news, of_tracks


def _halved(
    news: Integers, tracks: Integers, of_news: Floats, of_tracks: Floats
) -> Iterator[tuple[Integers, Integers]]:
    """Split between nodes while there are several, and then by the type that varies most."""
    if len(news) * len(tracks) <= MOST_PAIRS or len(news) == 1:
        yield news, tracks
        return
    spread = of_news.std(axis=0) * (np.ptp(of_news, axis=0) > 0)
    by_place = spread[:2].any()
    axis = spread[:2].argmax() if by_place else spread.argmax()
    values = np.sort(of_news[:, axis])
    cuts = np.flatnonzero(np.diff(values)) + 1 if by_place else np.array([len(news) // 2])
    cut = cuts[np.abs(cuts - len(news) / 2).argmin()]
    below = np.count_nonzero(of_tracks[:, axis] < (values[cut - 1] + values[cut]) / 2)
    sides = (
        np.split(np.argsort(traits[:, axis], kind="stable"), [place])
        for traits, place in (
            (of_news, cut),
            (of_tracks, np.clip(below, cut, len(tracks) - len(news) + cut)),
        )
    )
    for some, others in zip(*sides, strict=True):
        yield from _halved(news[some], tracks[others], of_news[some], of_tracks[others])
