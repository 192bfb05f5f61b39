"""Holds figures to their targets, so that a benchmark that misses one exits with status 1."""

import math
import sys

_missed = []


def held(value, at_least=-math.inf, at_most=math.inf):
    """Return a few words on the target, and remember a miss."""
    bounds = [f"{sign} {b:g}" for sign, b in (("≥", at_least), ("≤", at_most)) if math.isfinite(b)]
    if not at_least <= value <= at_most:
        _missed.append(value)
        bounds.append("MISSED")
    return f"(target {', '.join(bounds)})" if bounds else ""


def finish():
    sys.exit(f"{len(_missed)} of the targets missed." if _missed else 0)
