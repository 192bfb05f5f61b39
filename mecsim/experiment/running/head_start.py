"""Uses a second core to compile the loops that would otherwise hold the first run up.

The annealer takes about as long to compile as the checks' loops, which no run can start without.
The devices' queues take longest of all, and a policy that steers them reaches them only once its
own loop is compiled.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache, partial

import numpy as np

from mecsim.experiment.plan import Plan
from mecsim.experiment.running.job import Trial
from mecsim.experiment.running.pools import in_background
from mecsim.grouping import group
from mecsim.model.jit import compiling
from mecsim.model.plugins.decision import DROP, Decision


@contextmanager
def head_start(plan: Plan, workers: int) -> Iterator[None]:
    """If anything within has to be compiled, a copy of the process starts on those."""
    samples = plan.cases.resolver.samples()
    methods = (getattr(sample, "grouping", None) for sample in samples)
    anneals = any(isinstance(method, str) and method == "anneal" for method in methods)
    steers = any(getattr(sample, "steers_drain", False) for sample in samples)

    @cache
    def start_once() -> None:
        if workers > 1 and (anneals or steers):
            in_background(partial(_compile, plan, anneals=anneals, steers=steers))

    with compiling.heard_by(start_once):
        yield


def _compile(plan: Plan, *, anneals: bool, steers: bool) -> None:
    compiling.listeners.clear()  # the terminal is the coordinator's
    if anneals:
        group(np.eye(4), k=2, steps=4)
    # A workload may not be fitted yet. Any other fault is for the real runs to report.
    with suppress(Exception):
        if steers:
            _take_a_slot_through_the_queues(plan)


def _take_a_slot_through_the_queues(plan: Plan) -> None:
    job = next(plan.jobs())
    simulation = Trial(replace(job, case=replace(job.case, metrics=()))).simulation
    simulation.expect(simulation.context.slot)
    simulation.observe()
    simulation.apply(Decision(action=DROP), drain=False)
    simulation.settle()
