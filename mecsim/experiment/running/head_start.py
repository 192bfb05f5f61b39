"""Uses a second core while the checks compile their loops, which no run can start without.

The annealer takes about as long to compile as they do, and needs nothing from the scenario.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

from mecsim.experiment.plan import Plan
from mecsim.experiment.running.pools import in_background
from mecsim.grouping import group
from mecsim.model.jit import compiling


@contextmanager
def head_start(plan: Plan, workers: int) -> Iterator[None]:
    """If anything within has to be compiled, a copy of the process compiles the annealer."""
    methods = (getattr(sample, "grouping", None) for sample in plan.cases.resolver.samples())
    anneals = any(isinstance(method, str) and method == "anneal" for method in methods)

    @cache
    def start_once() -> None:
        if workers > 1 and anneals:
            in_background(_anneal)

    with compiling.heard_by(start_once):
        yield


def _anneal() -> None:
    compiling.listeners.clear()  # the terminal is the coordinator's
    group(np.eye(4), k=2, steps=4)
