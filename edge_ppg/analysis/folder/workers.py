"""Runs a function on many items, each in a process of its own, so that even a crash costs only one."""

import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Sequence
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import Any, NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_STOPS = {signal.SIGINT, signal.SIGTERM}


class Crash(NamedTuple):
    """Stands for the result of a process that ended without one. A negative status is a signal."""

    status: int | None


def core_count() -> int:
    """Those that this process may use, so `taskset` is obeyed."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], on_done: Callable[[], object] = lambda: None
) -> Generator[Result | Crash, None, None]:
    """The results in the order of the items. Closing the iterator kills the work that is under way."""
    # A fork starts with everything imported, in a few milliseconds.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    running: dict[Any, tuple[int, BaseProcess]] = {}
    results: dict[int, Result | Crash] = {}
    started = 0
    try:
        for due in range(len(items)):
            while due not in results:
                while started < len(items) and len(running) < core_count():
                    ours, theirs = context.Pipe(duplex=False)
                    process = context.Process(target=_serve, args=(work, items[started], theirs), daemon=True)
                    # Held back until the child has its own handlers, and is on the list of those to kill.
                    signal.pthread_sigmask(signal.SIG_BLOCK, _STOPS)
                    try:
                        process.start()
                        running[ours] = started, process
                    finally:
                        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
                    theirs.close()
                    started += 1
                for ready in wait(list(running)):
                    index, process = running[ready]
                    results[index] = _collect(ready, process)
                    del running[ready]
                    on_done()
            yield results.pop(due)
    finally:
        for _, process in running.values():
            process.kill()
            process.join()


def _serve(work: Callable[[Item], Result], item: Item, results: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to all, and the parent acts on it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOPS)
    results.send(work(item))


def _collect(results: Any, process: BaseProcess) -> Any:
    try:
        return results.recv()
    except (EOFError, OSError):
        process.join()
        return Crash(process.exitcode)
    finally:
        results.close()
        process.join()
