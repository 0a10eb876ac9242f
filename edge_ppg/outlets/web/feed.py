"""The last few minutes of messages, which every viewer reads at its own pace."""

import threading
from collections import defaultdict, deque
from itertools import takewhile

_KEPT_PER_SOURCE = 300  # the page's trends span five minutes


class Feed:
    """There is no queue for each viewer: one that falls behind misses messages, and costs no memory."""

    def __init__(self) -> None:
        self._kept: defaultdict[int, deque[tuple[int, bytes]]] = defaultdict(
            lambda: deque(maxlen=_KEPT_PER_SOURCE)
        )
        self._count = 0
        self._changed = threading.Condition()
        self.has_ended = False
        self.failure = ""
        """Why the run ended, if it failed."""

    def add(self, source_index: int, line: bytes) -> None:
        with self._changed:
            self._count += 1
            self._kept[source_index].append((self._count, line))
            self._changed.notify_all()

    def end(self) -> None:
        with self._changed:
            self.has_ended = True
            self._changed.notify_all()

    def after(self, seen: int, timeout_s: float) -> tuple[int, list[bytes]]:
        """Wait for lines beyond the first `seen`. Return how many there have been, and the new ones."""
        with self._changed:
            self._changed.wait_for(lambda: self._count > seen or self.has_ended, timeout_s)
            new = [
                entry
                for kept in self._kept.values()
                for entry in takewhile(lambda entry: entry[0] > seen, reversed(kept))
            ]
            return self._count, [line for _, line in sorted(new)]
