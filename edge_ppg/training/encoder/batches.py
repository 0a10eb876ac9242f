"""Draws training windows. Where a window lies never depends on what it holds."""

from collections import Counter, defaultdict

import numpy as np

from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, INTERVAL
from edge_ppg.pipeline.encoder_input import STEPS_PER_UNIT, TRUNK_VIEWS
from edge_ppg.training.corpus import Split
from edge_ppg.training.encoder.examples import SECOND, SETTLED_S
from edge_ppg.training.encoder.store import Store

SEQUENCE_S = 2 * SETTLED_S
PAIRS = 16
RESTARTS = 8
_FARTHEST = 20.0  # in spreads
_IRREGULAR_WEIGHT = 0.1  # the device shows no forecast there
_LEAST_WEIGHTS = np.where(np.arange(len(DESCRIPTORS)) == INTERVAL, 1.2, 0.2).astype(np.float32)
_USUAL_SPREAD = 0.07
_PADDING = np.zeros(1, SECOND)
for _name in ("spread", "future", "arrival_s", "scaffolds"):
    _PADDING[_name] = np.nan

Batch = dict[str, np.ndarray]


class Batches:
    """Two windows from each of `PAIRS` people. A small source counts for more than its hours.

    After them come `RESTARTS` more. Each starts cold, `SETTLED_S` into one of the first windows.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stretches = store.of(Split.TRAIN)
        source_s: Counter[str] = Counter()
        people = defaultdict(list)
        for index, stretch in enumerate(self._stretches):
            source_s[stretch.source] += stretch.length
            people[stretch.source, stretch.person].append(index)
        shares = np.array([stretch.length / source_s[stretch.source] ** 0.3 for stretch in self._stretches])
        self._shares = shares / shares.sum()
        self._same_person = [people[stretch.source, stretch.person] for stretch in self._stretches]

    def draw(self, rng: np.random.Generator) -> Batch:
        """Patches and targets, with a row per window. A target that is not valid is NaN."""
        firsts = rng.choice(len(self._stretches), PAIRS, p=self._shares).tolist()
        partners = [self._same_person[index][rng.integers(len(self._same_person[index]))] for index in firsts]
        chosen = [self._store.seconds(self._stretches[index]) for index in firsts + partners]
        cuts = [seconds[rng.integers(max(1, len(seconds) - SEQUENCE_S + 1)) :] for seconds in chosen]
        for row, seconds in enumerate(chosen[:RESTARTS]):
            starts = np.flatnonzero(seconds["replay_age_s"] == 1)
            start = rng.choice(starts) if len(starts) else len(seconds)
            cuts[row] = seconds[start - SETTLED_S :] if len(starts) else cuts[row]
            cuts.append(seconds[start:])
        # Plain bytes copy many times faster than records.
        raw = np.tile(_PADDING.view(np.uint8), (len(cuts), SEQUENCE_S))
        for row, seconds in zip(raw, cuts, strict=True):
            window = seconds[:SEQUENCE_S].view(np.uint8)
            row[: len(window)] = window
        windows = raw.view(SECOND)
        cold = windows[-RESTARTS:]
        for part in TRUNK_VIEWS:
            np.copyto(
                cold["patch"][..., part], cold["replay"][..., part], where=cold["replay_age_s"][..., None] > 0
            )

        # The score is in each descriptor's own terms, so an error counts more where they scatter more.
        spread = np.nan_to_num(windows["spread"])
        sizes = spread / np.sqrt(_USUAL_SPREAD * spread.mean(axis=-1, keepdims=True) + 1e-9)
        weights = np.where(windows["is_regular"], 1, _IRREGULAR_WEIGHT)[..., None].astype(np.float32)
        residuals = (windows["future"] - windows["median"][:, :, None]) / windows["spread"][:, :, None]
        residuals[~windows["median"].any(axis=-1)] = np.nan  # before the first beat
        return {
            "patches": windows["patch"] * np.float32(1 / STEPS_PER_UNIT),
            "is_present": (windows["time_s"] > 0).astype(np.float32),
            "residuals": residuals.clip(-_FARTHEST, _FARTHEST),
            "weights": weights * (_LEAST_WEIGHTS + np.minimum(sizes, 4)),
            "arrival_s": windows["arrival_s"].copy(),
            "scaffolds": windows["scaffolds"].copy(),
            "person": np.array([self._same_person[index][0] for index in firsts], np.int32),
        }
