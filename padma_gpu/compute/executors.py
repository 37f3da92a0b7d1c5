"""Where tasks run: here, or on a Dask cluster, behind `concurrent.futures.Executor`."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from padma_gpu.compute.devices import Machine, cores
from padma_gpu.errors import PadmaError, SetupError
from padma_gpu.options import require

T = TypeVar("T")
R = TypeVar("R")
_CONNECT = 10  # seconds


class InlineExecutor(Executor):
    """Runs each task at once, in the caller's thread, where Ctrl-C reaches it."""

    def submit(self, fn: Callable[..., R], /, *args: Any, **kwargs: Any) -> Future[R]:
        future: Future[R] = Future()
        future.set_result(fn(*args, **kwargs))
        return future


@dataclass(frozen=True)
class Pool:
    executor: Executor
    width: Callable[[], int]
    """How many tasks to keep submitted. A cluster's changes as its workers come and go."""

    def spread(
        self,
        function: Callable[..., R],
        tasks: Iterable[tuple[Any, ...]],
        tick: Callable[[], None] = lambda: None,
    ) -> Iterator[tuple[int, R]]:
        """Each task's number and result, as it ends. `tick` is called while waiting."""
        waiting = enumerate(tasks)
        running: dict[Future[R], int] = {}
        while True:
            for n, task in itertools.islice(waiting, max(0, self.width() - len(running))):
                running[self.executor.submit(function, *task)] = n
            if not running:
                return
            for future in wait(running, 0.1, FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
            tick()


@contextmanager
def open_pool(scheduler: str | None, threads: int = 0) -> Iterator[Pool]:
    """The cluster at `scheduler`; or else `threads` threads, or with none the caller's own."""
    if scheduler is None:
        with ThreadPoolExecutor(threads) if threads else InlineExecutor() as executor:
            yield Pool(executor, lambda: max(1, threads))
        return
    require("cluster")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    try:
        if not client.nthreads():
            logging.getLogger("padma_gpu").info(f"Waiting for workers to join {scheduler}")
        yield Pool(client.get_executor(pure=False), lambda: 2 + 2 * len(client.nthreads()))
    except PadmaError:
        raise
    except Exception as error:  # Dask has many ways of saying that its scheduler or a task is gone
        raise SetupError(f"the cluster at {scheduler} failed: {error!r}") from error
    finally:
        with suppress(OSError):
            client.close(timeout=1)


def run_tasks(
    machine: Machine, function: Callable[..., R], tasks: Iterable[tuple[Any, ...]]
) -> Iterator[tuple[int, R]]:
    """Each task's number and result, as it ends. `function`'s last argument is where it runs."""
    with open_pool(machine.scheduler) as pool:
        there = partial(_on_all_cores, function) if machine.scheduler else function
        yield from pool.spread(on_machine, ((machine, there, *task) for task in tasks))


def _on_all_cores(function: Callable[..., R], *arguments: Any) -> R:
    """Dask starts its workers with one thread for each numeric library."""
    from padma_gpu.compute.threads import use_cores

    use_cores(arguments[-1].cores)
    return function(*arguments)


def on_machine(machine: Machine, function: Callable[..., R], *arguments: Any) -> R:
    """A Dask worker uses its own device. Its cores are shared out among its threads."""
    if machine.scheduler:
        from distributed import get_worker

        share = max(1, cores() // get_worker().state.nthreads)
        machine = Machine.resolve(machine.request, machine.workers or share)
    return function(*arguments, machine)


def thread_map(function: Callable[[T], R], items: Iterable[T], threads: int) -> list[R]:
    """`map` over threads, for work that runs without the GIL. An error drops what has not begun."""
    if threads <= 1:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, items))
