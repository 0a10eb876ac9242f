"""Keeps a command to one core."""

import os


def use_one_blas_thread() -> None:
    """Call before numpy is imported. The matrices are so small that more threads only burn power."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
