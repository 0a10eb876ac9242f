"""One biomarker's segments, each with its nearest lab result, and the folds that they are split into."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from edge_ppg.io.files.dates import DAY_S
from edge_ppg.pipeline.outputs.biomarkers import SEGMENT_S
from edge_ppg.training.biomarker.cache import Embedded
from edge_ppg.training.biomarker.cohort import Lab
from edge_ppg.training.biomarker.embedding import SEGMENT, read_segments

FOLDS = 5
MOST_SEGMENTS = 100_000
"""For one biomarker, shared equally among its people, so that memory does not grow with the cohort."""

MATCH = np.dtype(
    [
        ("person", "i4"),
        ("recording", "i4"),
        ("lab", "i4"),
        ("value", "f8"),
        ("gap_days", "f8"),
        ("rank", "f8"),
    ]
)


class Labelled(NamedTuple):
    """Rows of `Examples` whose lab value is in the top or the bottom quartile."""

    rows: np.ndarray
    is_high: np.ndarray


class Split(NamedTuple):
    """The quartiles and the cap come from the training people alone."""

    train: Labelled
    test: Labelled
    quartiles: tuple[float, float]


@dataclass(frozen=True)
class Examples:
    """Rows are grouped by person, and within a person they are in random order."""

    subjects: list[str]
    matches: np.ndarray
    """`person` indexes `subjects`, `recording` the embedded recordings, and `lab` that person's results."""
    segments: np.ndarray

    def folds(self, seed: int) -> Iterator[Split]:
        """People are ranked by their values and dealt out, so that every fold has high and low ones."""
        rng, person = np.random.default_rng(seed), self.matches["person"]
        count = len(self.subjects)
        means = np.bincount(person, self.matches["value"]) / np.bincount(person)
        deals = rng.permuted(np.tile(np.arange(FOLDS), (count // FOLDS + 1, 1)), axis=1).ravel()
        fold = np.empty(count, int)
        fold[np.lexsort([rng.random(count), means])] = deals[:count]
        return (self.split(fold[person] == index) for index in range(FOLDS))

    def split(self, is_test: np.ndarray | None = None) -> Split:
        """Without `is_test`, everybody is trained on."""
        person, value = self.matches["person"], self.matches["value"]
        is_train = np.ones(len(person), bool) if is_test is None else ~is_test
        _, results = np.unique(
            (person.astype(np.int64) << 32 | self.matches["lab"])[is_train], return_index=True
        )
        low, high = np.percentile(value[is_train][results], [25, 75]).tolist()
        is_high, is_low = (value >= high) & (value > low), (value <= low) & (value < high)
        if low == high:  # most results are the same, so they join the side that would be empty
            is_high, is_low = (
                is_high | ((value == high) & ~is_high[is_train].any()),
                is_low | ((value == low) & ~is_low[is_train].any()),
            )
        rows = np.flatnonzero(is_high ^ is_low)
        counts = np.bincount(person[rows[is_train[rows]]])
        cap = np.median(counts[counts > 0]) if counts.any() else 0
        rows = rows[np.arange(len(rows)) - np.searchsorted(person[rows], person[rows]) < cap]
        train, test = rows[is_train[rows]], rows[~is_train[rows]]
        return Split(Labelled(train, is_high[train]), Labelled(test, is_high[test]), (low, high))


def gather(
    embedded: Sequence[Embedded], labs: Mapping[str, Sequence[Lab]], window_days: float, seed: int
) -> Examples:
    """Match every segment to its nearest result, and draw each person's share evenly from all of theirs."""
    rng = np.random.default_rng(seed)
    share = max(1, MOST_SEGMENTS // len(labs))
    subjects: list[str] = []
    all_matches, all_segments = [np.zeros(0, MATCH)], [np.zeros(0, SEGMENT)]
    for subject, recordings in groupby(enumerate(embedded), lambda item: item[1].recording.subject):
        if subject not in labs:
            continue
        lab_days, values = np.array(labs[subject]).T
        midpoints = (lab_days[1:] + lab_days[:-1]) / 2
        matches, segments = all_matches[0], all_segments[0]
        for index, (recording, path) in recordings:
            stored = read_segments(path)
            days = recording.start_day + (stored["end_s"] - SEGMENT_S / 2) / DAY_S
            found = np.empty(len(stored), MATCH)
            found["person"], found["recording"], found["rank"] = len(subjects), index, rng.random(len(stored))
            found["lab"] = nearest = np.searchsorted(midpoints, days)
            found["value"], found["gap_days"] = values[nearest], np.abs(days - lab_days[nearest])
            rows = np.flatnonzero(found["gap_days"] <= window_days)
            rows = rows[found["rank"][rows].argsort()[:share]]
            matches, segments = (
                np.concatenate([matches, found[rows]]),
                np.concatenate([segments, stored[rows]]),
            )
            kept = matches["rank"].argsort()[:share]
            matches, segments = matches[kept], segments[kept]
        if len(matches):
            subjects.append(subject)
            all_matches.append(matches)
            all_segments.append(segments)
    return Examples(subjects, np.concatenate(all_matches), np.concatenate(all_segments))
