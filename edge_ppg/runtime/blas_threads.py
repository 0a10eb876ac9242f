"""Keeps numpy's matrix products on the calling thread."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from threadpoolctl import LibController, ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """After each product, BLAS workers spin for far longer than a second of signal takes to process.

    threadpoolctl's own context manager gathers a full report on entry, which is too slow for every second.
    """
    limited = [(library, count) for library in _libraries() if (count := library.get_num_threads()) > 1]
    for library, _ in limited:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in limited:
            library.set_num_threads(count)


@cache
def _libraries() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers
