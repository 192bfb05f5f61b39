"""Runs jobs here, on this machine's cores, or on any executor, with few in flight at once."""

import os
import signal
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager

from mecsim.errors import InputError
from mecsim.experiment.plugins.tracebacks import Failure
from mecsim.experiment.running.job import FinishedRun, Job, perform
from mecsim.experiment.running.transport import pack, perform_parcel

Finished = tuple[Job, FinishedRun | Failure]
Running = dict[Future[FinishedRun | Failure], Job]

_REMOTE_JOBS_IN_FLIGHT = 256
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
        yield from _on_local_pool(jobs, workers or core_count())


def core_count() -> int:
    """The cores that this process may use, minding containers' limits."""
    import loky

    return int(loky.cpu_count())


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
    executor: Executor, jobs: Iterable[Job], in_flight: int, running: Running, *, local: bool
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
        for future in wait(running, return_when=FIRST_COMPLETED).done:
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
        with _pool(workers) as pool:
            for job, outcome in _stream(pool, jobs, 2 * workers, {}, local=True):
                if outcome is _WORKER_DIED:
                    suspects.append(job)
                else:
                    yield job, outcome
        if not suspects:
            return
        # One death fails every job in flight. Run alone, only the culprit fails again.
        for suspect in suspects:
            with _pool(1) as pool:
                yield from _stream(pool, [suspect], 1, {}, local=True)


@contextmanager
def _pool(workers: int) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `__main__` guard in the user's script.
    import loky

    one_thread = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
    pool = loky.ProcessPoolExecutor(
        workers, initializer=_follow, initargs=(os.getpid(),), env=one_thread
    )
    try:
        yield pool
    except BaseException:
        pool.shutdown(kill_workers=True)  # loky finds their own children through psutil
        raise
    pool.shutdown()


def _follow(coordinator: int) -> None:
    """Leave Ctrl-C to the coordinator, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == coordinator:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
