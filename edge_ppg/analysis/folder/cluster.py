"""Runs a function on many items on a Dask cluster, whose workers must see the same files."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from edge_ppg.analysis.folder.workers import Crash, Item, Result
from edge_ppg.errors import InputError, MissingExtraError
from edge_ppg.io.files.messages import some_of

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S = 15


@contextmanager
def dask_client(scheduler: str, shared: Path) -> Iterator[Any]:
    """Once the scheduler has a worker, and all of them see the folder `shared`."""
    if not find_spec("distributed"):
        raise MissingExtraError("--scheduler", "cluster")
    from distributed import Client

    try:
        client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        if not client.nthreads():
            log.warning(f"waiting for a worker to join {scheduler}")
            client.wait_for_workers(1)
        if blind := [worker for worker, sees in client.run(shared.is_dir).items() if not sees]:
            raise InputError(f"{some_of(blind)} cannot see {shared}; it must be on shared storage")
        yield client


def on_cluster(
    client: Any, work: Callable[[Item], Result], items: Sequence[Item], on_done: Callable[[], object]
) -> Generator[Result | Crash, None, None]:
    """Like `in_processes`. Closing the client cancels what is left."""
    for future in client.map(work, items, pure=False):
        if error := future.exception():
            log.warning(f"a worker failed: {error!r}")
        on_done()
        yield Crash(None) if error else future.result()
