"""Draws training windows. Where a window lies never depends on what it holds."""

from collections import Counter, defaultdict

import numpy as np

from edge_ppg.pipeline.encoder_input import STEPS_PER_UNIT
from edge_ppg.training.corpus import Split
from edge_ppg.training.encoder.examples import SECOND
from edge_ppg.training.encoder.store import Store

SEQUENCE_S = 40
PAIRS = 24
_FARTHEST = 20.0  # in spreads
_IRREGULAR_WEIGHT = 0.2  # the device shows no forecast there
_PADDING = np.zeros(1, SECOND)
for _name in ("spread", "future", "arrival_s", "scaffolds"):
    _PADDING[_name] = np.nan

Batch = dict[str, np.ndarray]


class Batches:
    """Two windows from each of `PAIRS` people. A small source counts for a little more than its hours."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stretches = store.of(Split.TRAIN)
        source_s: Counter[str] = Counter()
        people = defaultdict(list)
        for index, stretch in enumerate(self._stretches):
            source_s[stretch.source] += stretch.length
            people[stretch.source, stretch.person].append(index)
        shares = np.array([stretch.length / source_s[stretch.source] ** 0.25 for stretch in self._stretches])
        self._shares = shares / shares.sum()
        self._same_person = [people[stretch.source, stretch.person] for stretch in self._stretches]

    def draw(self, rng: np.random.Generator) -> Batch:
        """Patches and targets, with a row per window. A target that is not valid is NaN."""
        firsts = rng.choice(len(self._stretches), PAIRS, p=self._shares).tolist()
        partners = [self._same_person[index][rng.integers(len(self._same_person[index]))] for index in firsts]
        # Plain bytes copy many times faster than records.
        raw = np.tile(_PADDING.view(np.uint8), (2 * PAIRS, SEQUENCE_S))
        for row, index in enumerate(firsts + partners):
            seconds = self._store.seconds(self._stretches[index])
            start = rng.integers(max(1, len(seconds) - SEQUENCE_S + 1))
            window = seconds[start : start + SEQUENCE_S].view(np.uint8)
            raw[row, : len(window)] = window
        windows = raw.view(SECOND)

        residuals = (windows["future"] - windows["median"][:, :, None]) / windows["spread"][:, :, None]
        residuals[~windows["median"].any(axis=-1)] = np.nan  # before the first beat
        return {
            "patches": windows["patch"] * np.float32(1 / STEPS_PER_UNIT),
            "is_present": (windows["time_s"] > 0).astype(np.float32),
            "residuals": residuals.clip(-_FARTHEST, _FARTHEST),
            "weights": np.where(windows["is_regular"], 1, _IRREGULAR_WEIGHT).astype(np.float32),
            "arrival_s": windows["arrival_s"].copy(),
            "scaffolds": windows["scaffolds"].copy(),
            "person": np.array([self._same_person[index][0] for index in firsts], np.int32),
        }
