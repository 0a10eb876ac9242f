"""A fixed-size history of several channels."""

import numpy as np


class RingBuffer:
    """Holds the newest `length` samples of each row, with zeros before the first.

    The store is several times that long and its tail moves to the front when it fills, so the history is
    always one slice and reading it copies nothing.
    """

    def __init__(self, rows: int, length: int) -> None:
        self._store = np.zeros((rows, 4 * length))
        self._length = length
        self._end = length

    def append(self, block: np.ndarray) -> None:
        """Add a block of shape (rows, n), where n is at most the buffer's length."""
        count = block.shape[1]
        if self._end + count > self._store.shape[1]:
            self._store[:, : self._length] = self.latest(self._length)
            self._end = self._length
        self._store[:, self._end : self._end + count] = block
        self._end += count

    def latest(self, count: int) -> np.ndarray:
        """A view of the newest `count` samples, valid until the next `append`."""
        return self._store[:, self._end - count : self._end]
