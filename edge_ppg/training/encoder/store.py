"""The examples of a whole corpus on disk, from which training draws windows without loading it."""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from edge_ppg.errors import InputError
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.corpus import Recording, Split
from edge_ppg.training.encoder.examples import SECOND, SHORTEST_TAUGHT_S, stretches

log = logging.getLogger(__name__)


class Stretch(NamedTuple):
    """Consecutive seconds without a restart."""

    source: str
    person: str
    split: str
    start: int
    length: int


class Store:
    """Built in `folder` on first use. A build that was interrupted goes on from its last whole recording."""

    def __init__(self, folder: Path, recordings: Sequence[Recording], bundle: Bundle) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        seconds_path, index_path = folder / "seconds.bin", folder / "stretches.jsonl"
        lines = index_path.read_text().splitlines() if index_path.exists() else []
        self.stretches = [Stretch(*entry) for line in lines for entry in json.loads(line)]
        with seconds_path.open("ab") as seconds_file, index_path.open("a") as index_file:
            count = sum(stretch.length for stretch in self.stretches)
            seconds_file.truncate(count * SECOND.itemsize)
            for recording in tqdm(recordings[len(lines) :], "reading", unit="recording"):
                added = []
                for seconds in _usable_stretches(recording, bundle):
                    seconds_file.write(seconds.tobytes())
                    added.append(
                        Stretch(recording.source, recording.person, recording.split, count, len(seconds))
                    )
                    count += len(seconds)
                seconds_file.flush()
                print(json.dumps(added), file=index_file, flush=True)
                self.stretches += added
        if not self.of(Split.TRAIN):
            raise InputError(f"no recording to train on holds {SHORTEST_TAUGHT_S} s of unbroken signal")
        self._seconds = np.memmap(seconds_path, SECOND, "r")

    def of(self, split: Split) -> list[Stretch]:
        """The stretches of the people in one part of the split."""
        return [stretch for stretch in self.stretches if stretch.split == split]

    def seconds(self, stretch: Stretch) -> np.ndarray:
        """A view of the file."""
        return np.asarray(self._seconds[stretch.start : stretch.start + stretch.length])


def _usable_stretches(recording: Recording, bundle: Bundle) -> Iterator[np.ndarray]:
    try:
        yield from stretches(recording.open(), bundle, recording)
    except InputError as error:
        log.warning("skipping what is left of %s: %s", recording.name, error)
