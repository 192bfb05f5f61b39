"""Worker processes on this machine: copies of this process where that is safe, or fresh ones.

A fresh worker takes longer to import its libraries than a small experiment takes to run. A copy has
them already, but it also inherits every lock and every library's state. So copies are made only of
a process that has run nothing but mecsim.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.context import BaseContext
from typing import Any, TypeVar

Done = TypeVar("Done")

_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

_runs_only_mecsim = False
_tasks: list[Callable[[], Any]] = []  # in a copy, those that are shared out


def allow_copies(*, allowed: bool) -> None:
    """The command allows them as it starts, and forbids them as it loads anyone else's code."""
    global _runs_only_mecsim
    _runs_only_mecsim = allowed


def can_copy() -> bool:
    """Windows cannot fork, and the system libraries of macOS do not survive it."""
    return _runs_only_mecsim and sys.platform == "linux" and threading.active_count() == 1


def core_count() -> int:
    """The cores that this process may use, minding containers' limits."""
    import loky

    return int(loky.cpu_count())


def context() -> BaseContext:
    """What makes the locks that the next pool's workers can share."""
    from loky.backend import get_context

    fresh: BaseContext = get_context("loky")
    return multiprocessing.get_context("fork") if can_copy() else fresh


def pool(workers: int, prepare: Callable[[], object]) -> AbstractContextManager[Executor]:
    """Each worker first calls `prepare`, which a copy gets as it is, with no pickling."""
    return (_copies if can_copy() else _fresh)(workers, prepare)


@contextmanager
def shared_out(tasks: Sequence[Callable[[], Done]], workers: int) -> Iterator[Iterator[Done]]:
    """The tasks' results, in order. They are too short for fresh workers, so may be done here."""
    if workers == 1 or not can_copy():
        yield (task() for task in tasks)
        return
    with _copies(workers, lambda: _tasks.extend(tasks)) as copies:
        yield copies.map(_do_task, range(len(tasks)))


def in_background(task: Callable[[], object]) -> None:
    """Leave a task that nobody waits for to a copy, or else undone."""
    if can_copy():
        forking = multiprocessing.get_context("fork")
        forking.Process(target=_start, args=(os.getpid(), task), daemon=True).start()


def _do_task(number: int) -> Any:
    return _tasks[number]()


@contextmanager
def _copies(workers: int, prepare: Callable[[], object]) -> Iterator[Executor]:
    from threadpoolctl import threadpool_limits

    others, forking = multiprocessing.active_children(), multiprocessing.get_context("fork")
    copies = ProcessPoolExecutor(workers, forking, _start, (os.getpid(), prepare))
    with threadpool_limits(1), copies:
        try:
            yield copies
        except BaseException:
            for worker in {*multiprocessing.active_children()} - {*others}:
                worker.kill()
            raise


@contextmanager
def _fresh(workers: int, prepare: Callable[[], object]) -> Iterator[Executor]:
    # Unlike the standard pool, loky's needs no `__main__` guard in the user's script.
    import loky

    fresh = loky.ProcessPoolExecutor(
        workers, initializer=_start, initargs=(os.getpid(), prepare), env=_ONE_THREAD
    )
    try:
        yield fresh
    except BaseException:
        fresh.shutdown(kill_workers=True)  # loky finds their own children through psutil
        raise
    fresh.shutdown()


def _start(coordinator: int, prepare: Callable[[], object]) -> None:
    """Leave Ctrl-C to the coordinator, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(_ONE_THREAD)  # for the libraries that a copy has yet to load

    def watch() -> None:
        while os.getppid() == coordinator:
            time.sleep(0.5)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()
    prepare()
