"""The monitor's breathing rate against marked breaths."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.accuracy.held_out import marsh, marsh_breaths_s, readings_of
from benchmarks.accuracy.scoring import carried_over
from edge_ppg.pipeline.beat_shapes import INTERVAL
from edge_ppg.pipeline.outputs.breath_features import BREATH_WINDOW_S, CANDIDATES_PER_MIN
from edge_ppg.pipeline.outputs.breathing import MAX_PER_MIN, MIN_PER_MIN
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.training.breathing.examples import counted_per_min, has_evidence
from edge_ppg.training.corpus import Recording, Split, bidmc, bidmc_breaths_s, follow

TRAINING_MEAN_PER_MIN = 16.6
"""Stands in until a first value has been shown."""
FAR_OFF_PER_MIN = 4.0


def breathing(data: Path, bundle: Path | None) -> Iterator[dict[str, str]]:
    """Mean absolute error in breaths a minute, over the 32 s that end at each second."""
    contents = Bundle.load(bundle or DEFAULT_BUNDLE)
    for title, recordings, read_breaths in (
        ("BIDMC, test people", [r for r in bidmc(data) if r.split is Split.TEST], bidmc_breaths_s),
        ("MARSH", marsh(data), marsh_breaths_s),
    ):
        scores, shown_errors = [], []
        for recording in recordings:
            shown = np.array([reading.breaths_per_min for reading in readings_of(recording, bundle)], float)
            time_s = np.arange(1, len(shown) + 1)
            reference = counted_per_min(read_breaths(data, recording.name), time_s)
            is_scored = (time_s >= BREATH_WINDOW_S) & np.isfinite(reference)
            methods = (shown, *_spectral_peaks_per_min(recording, contents), np.full(len(shown), np.nan))
            errors = [
                np.abs(carried_over(m, TRAINING_MEAN_PER_MIN) - reference)[is_scored].mean() for m in methods
            ]
            scores.append([*errors, np.isfinite(shown[is_scored]).mean()])
            shown_errors.append(np.abs(shown - reference)[is_scored & np.isfinite(shown)])
        ours, fused, baseline, constant, share = np.mean(scores, axis=0)
        when_shown = np.concatenate(shown_errors)
        yield {
            "data": title,
            "records": str(len(recordings)),
            "edge-ppg": f"{ours:.2f}",
            "shown": f"{share:.1%}",
            "when shown": f"{when_shown.mean():.2f}",
            "over 4 off": f"{np.mean(when_shown > FAR_OFF_PER_MIN):.1%}",
            "fused spectra": f"{fused:.2f}",
            "baseline spectrum": f"{baseline:.2f}",
            "constant": f"{constant:.2f}",
        }


def _spectral_peaks_per_min(recording: Recording, contents: Bundle) -> np.ndarray:
    """Two rows: the peak of all the spectra that the network is given, and of the baseline's alone.

    Both stay below half the heart rate. Their tilts are the best found on BIDMC's training people.
    """
    rates = []
    for host in follow(recording.open(), contents, "breath_features"):
        rates.append([np.nan, np.nan])
        if has_evidence(host):
            highest_per_min = min(MAX_PER_MIN, 30 / np.exp(host["history"].median[INTERVAL]))
            is_allowed = (CANDIDATES_PER_MIN >= MIN_PER_MIN) & (highest_per_min >= CANDIDATES_PER_MIN)
            tilted = host["breath_spectra"].power / np.sqrt(CANDIDATES_PER_MIN) + 1e-9
            fused = (tilted / tilted.sum(axis=1, keepdims=True)).sum(axis=0)
            spectra = np.array([fused, tilted[-1] / np.sqrt(CANDIDATES_PER_MIN)])
            rates[-1] = CANDIDATES_PER_MIN[(spectra * is_allowed).argmax(axis=1)]
    return np.transpose(rates)
