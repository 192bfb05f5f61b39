"""Sorts arrival times. They are spread evenly, so buckets are several times quicker than NumPy."""

import math

import numpy as np

from mecsim.model.jit.arrays import Floats, Integers, compiled, in_place

_MOVES_FOR_A_TIME = 4  # on average; more means that the times crowd into a few buckets


def rising_order(times: Floats) -> Integers:
    """What a stable `np.argsort` gives."""
    order = _by_bucket(times)
    return order if _finish(order, times) else np.argsort(times, kind="stable")


@compiled
def _by_bucket(times: Floats) -> Integers:
    earliest, latest = math.inf, -math.inf
    for time in times:
        earliest, latest = min(earliest, time), max(latest, time)
    last = 2 * len(times)
    density = last / (latest - earliest)
    buckets, starts = np.empty(len(times), np.uint32), np.zeros(last + 2, np.uint32)
    for position in range(len(times)):
        place = (times[position] - earliest) * density
        buckets[position] = place if place < last else last
    for bucket in buckets:
        starts[bucket + np.uint32(1)] += 1
    order, before = np.empty(len(times), np.int64), 0
    for position in range(len(starts)):
        starts[position] = before = before + starts[position]
    for position in range(len(times)):
        order[starts[buckets[position]]] = position
        starts[buckets[position]] += 1
    return order


@in_place
def _finish(order: Integers, times: Floats) -> bool:
    """Sort by insertion, and tell whether that was done before it took too long."""
    moves_left, latest = _MOVES_FOR_A_TIME * len(order), -math.inf
    for position in range(len(order)):
        own, place = order[position], position
        time = times[np.uint64(own)]
        if time < latest:
            while place and times[order[place - 1]] > time:
                order[place], place = order[place - 1], place - 1
            order[place], moves_left = own, moves_left - (position - place)
            if moves_left < 0:
                return False
        latest = max(latest, time)
    return True
