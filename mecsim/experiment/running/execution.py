"""Runs jobs here, on this machine's cores, or on any executor, with few in flight at once."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager
from functools import partial
from itertools import islice
from multiprocessing.synchronize import Semaphore

from mecsim.errors import InputError
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.running import pools
from mecsim.experiment.running.job import FinishedRun, Job, perform
from mecsim.experiment.running.transport import pack, perform_parcel
from mecsim.model.jit import compiling

Finished = tuple[Job, FinishedRun | Failure]
Running = dict[Future[FinishedRun | Failure], Job]

_REMOTE_JOBS_IN_FLIGHT = 256
_JOBS_REORDERED = 64
_SECONDS_BETWEEN_LOOKS = 0.2
_WORKER_DIED = Failure("Its worker process died, perhaps for lack of memory.")


def execute(
    jobs: Iterator[Job], workers: int | None, executor: Executor | None
) -> Generator[Finished, None, None]:
    """Yield each job with its record or failure, in the order in which they finish."""
    if executor:
        in_flight = 2 * workers if workers else _REMOTE_JOBS_IN_FLIGHT
        yield from _on_executor(jobs, executor, in_flight)
    elif workers == 1:
        yield from ((job, perform(job)) for job in jobs)
    else:
        yield from _on_local_pool(_unlike_first(jobs), workers or pools.core_count())


def _unlike_first(jobs: Iterator[Job]) -> Iterator[Job]:
    """Start with one run of each policy, so that the workers compile different loops.

    The last policy goes first. It is usually the most elaborate, and has least in common with the
    first.
    """
    early = list(islice(jobs, _JOBS_REORDERED))
    firsts: dict[str, int] = {}
    for place, job in enumerate(early):
        firsts.setdefault(job.case.policy.label, place)
    places = list(firsts.values())
    order = dict.fromkeys([*places[-1:], *places, *range(len(early))])
    early = [early[place] for place in reversed(order)]
    while early:
        yield early.pop()
    yield from jobs


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("a scheduler needs Dask. Install mecsim's `cluster` extra.") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def _stream(
    executor: Executor,
    jobs: Iterable[Job],
    in_flight: int,
    running: Running,
    *,
    local: bool,
    meanwhile: Callable[[], None] = lambda: None,
) -> Iterator[Finished]:
    """Stops early if the executor breaks, leaving the jobs that it has not taken."""
    waiting, broken = iter(jobs), False
    while True:
        while not broken and len(running) < in_flight and (job := next(waiting, None)):
            try:
                running[executor.submit(perform_parcel, *pack(job, shared_disk=local))] = job
            except BrokenExecutor:
                broken = True
                yield job, _WORKER_DIED
        if not running:
            return
        done = wait(running, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED).done
        meanwhile()
        for future in done:
            try:
                outcome = future.result()
            except BrokenExecutor:
                broken, outcome = True, _WORKER_DIED
            except Exception as error:
                outcome = Failure(f"The executor lost it: {error!r}")
            yield running.pop(future), outcome


def _on_executor(jobs: Iterator[Job], executor: Executor, in_flight: int) -> Iterator[Finished]:
    running: Running = {}
    try:
        yield from _stream(executor, jobs, in_flight, running, local=False)
    finally:
        for future in running:
            future.cancel()
    for job in jobs:
        yield job, Failure("The executor broke before this run.")


def _on_local_pool(jobs: Iterator[Job], workers: int) -> Iterator[Finished]:
    while True:
        suspects = []
        with _local_stream(jobs, workers) as outcomes:
            for job, outcome in outcomes:
                if outcome is _WORKER_DIED:
                    suspects.append(job)
                else:
                    yield job, outcome
        if not suspects:
            return
        # One death fails every job in flight. Run alone, only the culprit fails again.
        for suspect in suspects:
            with _local_stream([suspect], 1) as outcomes:
                yield from outcomes


@contextmanager
def _local_stream(jobs: Iterable[Job], workers: int) -> Iterator[Iterator[Finished]]:
    compiled = pools.context().Semaphore(0)  # counts the workers' loops that are yet to be told of

    def pass_on() -> None:
        while compiled.acquire(False):
            compiling.announce()

    with pools.pool(workers, partial(_count_compiling_in, compiled)) as pool:
        yield _stream(pool, jobs, 2 * workers, {}, local=True, meanwhile=pass_on)


def _count_compiling_in(compiled: Semaphore) -> None:
    compiling.listeners[:] = [compiled.release]
