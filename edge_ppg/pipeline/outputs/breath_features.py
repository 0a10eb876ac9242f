"""What the breathing network sees: how strongly each candidate rate modulates the beats and the baseline."""

from typing import NamedTuple

import numpy as np

from edge_ppg.pipeline.arrays import TINY, Array, Memory, appended, weighted_mean
from edge_ppg.pipeline.beat_history import History, newest_beats
from edge_ppg.pipeline.beat_shapes import AMPLITUDE, DESCRIPTORS, INTERVAL
from edge_ppg.pipeline.grid import GRID_RATE_HZ

BREATH_WINDOW_S = 32
BREATH_STEP_S = 2
"""The window moves on by a sixteenth in this time, so working every second would only cost energy."""
CANDIDATES_PER_MIN = np.arange(3, 51, dtype=np.float32)

_MODULATED = np.array([DESCRIPTORS.index(n) for n in ("interval_s", "amplitude", "width_s", "rise_time_s")])
_SERIES = len(_MODULATED) + 1  # the baseline is the last
_TAPER_SPANS = np.array([(0, 1), (0, 0.5), (0.25, 0.75), (0.5, 1)])  # halves follow a rate that changes
_CANDIDATES = len(CANDIDATES_PER_MIN)
_SPECTRA = _SERIES * len(_TAPER_SPANS)
_LEVELS = _SERIES + 2
BREATH_FEATURE_COUNT = _SPECTRA + _SERIES + 2 + _LEVELS + 2
BREATH_DETAIL_COUNT = _SERIES + 2
"""These come apart from the features, because a stored network of format 2 takes only those."""
_NEWEST_S = 12  # a change shows here before the tapers above let it in
_MOST_BEATS = 4 * BREATH_WINDOW_S
_BASELINE_RATE_HZ = 4
_CLIP = 3.0
_MEMORY_STEPS = 20
_DRIFT_PER_MIN = 8.0  # slower changes are turned down: most are vasomotion


class Spectra(NamedTuple):
    """Of the newest window."""

    has_beats: Array
    swings: Array
    """Per candidate, the largest relative swing of interval, amplitude or baseline."""
    power: Array
    """Per series, the power over the window plus that of its running mean."""


def _harmonic_reader() -> np.ndarray:
    """Reads a spectrum at twice and at half of each candidate."""
    wanted = np.concatenate([2 * CANDIDATES_PER_MIN, CANDIDATES_PER_MIN / 2])
    return np.maximum(0, 1 - np.abs(CANDIDATES_PER_MIN[:, None] - wanted)) / _SERIES


def _baseline_means() -> np.ndarray:
    """Takes two seconds of the grid to the newer one's baseline samples.

    Triangular, because plain means would let the pulse's harmonics alias into the breathing band.
    """
    step = GRID_RATE_HZ // _BASELINE_RATE_HZ
    centres = GRID_RATE_HZ + step * np.arange(_BASELINE_RATE_HZ)
    return np.maximum(0, step - np.abs(np.arange(2 * GRID_RATE_HZ)[:, None] - centres)) / step**2


_BASELINE_LENGTH = BREATH_WINDOW_S * _BASELINE_RATE_HZ
_BASELINE_AGES_S = np.arange(_BASELINE_LENGTH, 0, -1) / _BASELINE_RATE_HZ
_BASELINE_MEANS = _baseline_means()
_HARMONICS = _harmonic_reader()


def follow_baseline(memory: Memory, samples: Array) -> Array:
    """Take the upright wave's newest second, and return its slow part over the window."""
    kept = memory.part("baseline", last_samples=GRID_RATE_HZ, baseline=_BASELINE_LENGTH)
    kept.baseline = appended(kept.baseline, np.concatenate([kept.last_samples, samples]) @ _BASELINE_MEANS)
    kept.last_samples = samples
    return kept.baseline


def breath_features(memory: Memory, history: History, beat_rows: Array, baseline: Array) -> dict[str, Array]:
    """Features from 0 to 1, a row per candidate. Beats enter the spectra at their own times, unresampled."""
    kept = memory.part("breath_features", remembered=(_SERIES, _CANDIDATES), steps=())
    residuals, ages_s = newest_beats(history, beat_rows, _MOST_BEATS)
    is_within = ages_s <= BREATH_WINDOW_S
    count = is_within.sum()
    series = np.clip(residuals.T.take(_MODULATED, 0), -_CLIP, _CLIP)
    series = (series - weighted_mean(series, is_within)[:, None]) * is_within
    baseline = np.clip(baseline * np.exp(-history.median[AMPLITUDE]), -_CLIP, _CLIP)
    baseline = (baseline - baseline.mean()) / _BASELINE_LENGTH
    magnitudes = np.concatenate(
        [
            _magnitudes(series, np.minimum(ages_s, BREATH_WINDOW_S)),
            _magnitudes(baseline[None], _BASELINE_AGES_S),
        ]
    )
    magnitudes, newest = magnitudes[:, :-_CANDIDATES], magnitudes[:, -_CANDIDATES:]

    peaks = magnitudes.max(-1) + 1e-9
    spectra = (magnitudes / peaks[:, None]).reshape(-1, _CANDIDATES)
    whole, has_beats = spectra[:: len(_TAPER_SPANS)], count >= BREATH_WINDOW_S // 4
    steps = np.minimum(kept.steps + 1, _MEMORY_STEPS)
    kept.update(has_beats, remembered=kept.remembered + (whole - kept.remembered) / steps, steps=steps)

    depths = peaks * np.concatenate([history.spread.take(_MODULATED) / np.maximum(count, 1), np.ones(1)])
    progress = np.stack([history.whole_share, steps / _MEMORY_STEPS])
    levels = np.clip(np.concatenate([1 + np.log10(depths) / 3.5, progress]), 0, 1)
    rows = [
        spectra,
        kept.remembered,
        (whole.sum(0) @ _HARMONICS).reshape(2, -1),
        levels[:, None] * np.ones(_CANDIDATES),
        np.linspace(0, 1, _CANDIDATES)[None],
        # Breathing faster than half the heart rate appears in the beats as its mirror image.
        np.minimum(CANDIDATES_PER_MIN[None] * (np.exp(history.median[INTERVAL]) / 60), 1),
    ]
    details = [
        np.sqrt(np.minimum(newest / (2 * peaks[:, None]), 1)),
        _sidebands(baseline, np.exp(-history.median[INTERVAL])),
    ]
    swings = (whole * depths[:, None]).take([0, 1, _SERIES - 1], 0).max(0)
    power = whole * whole + kept.remembered * kept.remembered
    return {
        "breath_evidence": np.concatenate(rows).T,
        "breath_details": np.concatenate(details).T,
        "breath_spectra": Spectra(has_beats, swings, power),
    }


def _magnitudes(series: Array, ages_s: Array) -> Array:
    """A row per series, of each span's spectrum in turn and then that of the newest seconds."""
    spans = np.vstack([_TAPER_SPANS, np.array([-0.3, 1]) * _NEWEST_S / BREATH_WINDOW_S])
    starts, lengths = spans[:, :1], np.diff(spans)
    arches = np.sin(np.pi * np.clip((ages_s / BREATH_WINDOW_S - starts) / lengths, 0, 1))
    tapered = series[:, None] * (np.exp(0.7 * np.log(np.maximum(arches, 1e-12))) / lengths)
    angles = ages_s[:, None] * (2 * np.pi * CANDIDATES_PER_MIN / 60)
    real, imaginary = tapered @ np.cos(angles), tapered @ np.sin(angles)
    gains = CANDIDATES_PER_MIN / np.hypot(CANDIDATES_PER_MIN, _DRIFT_PER_MIN)
    return (np.sqrt(real * real + imaginary * imaginary) * gains).reshape(len(series), -1)


def _sidebands(baseline: Array, pulse_hz: Array) -> Array:
    """The baseline's spectrum at the heart rate less each candidate, and plus it, over their peak.

    Breathing that the beats show as its mirror image moves the baseline itself at the first alone.
    """
    turns = pulse_hz * _BASELINE_AGES_S
    angles = 2 * np.pi * (turns - np.floor(turns))
    tapered = baseline * np.sin(np.pi * _BASELINE_AGES_S / BREATH_WINDOW_S)
    shifted = tapered * np.stack([np.cos(angles), np.sin(angles)])
    offsets = 2 * np.pi * np.outer(_BASELINE_AGES_S, CANDIDATES_PER_MIN / 60)
    even, odd, sides = shifted @ np.cos(offsets), shifted @ np.sin(offsets), np.array([[1], [-1]])
    real, imaginary = even[0] + sides * odd[1], even[1] - sides * odd[0]
    power = real * real + imaginary * imaginary
    return np.sqrt(np.sqrt(power / (power.max() + TINY)))
