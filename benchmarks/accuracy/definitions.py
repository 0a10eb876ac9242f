"""Our HRV figures on clean intervals, beside NeuroKit2's and those that a sine must give."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.accuracy.peers import HAS_NEUROKIT
from edge_ppg.analysis.hrv.figures import Variability
from edge_ppg.analysis.hrv.nonlinear import SCALES
from edge_ppg.hindsight.table import BEAT, BeatTable

NEUROKIT_NAMES = {
    **{"mean_nn_ms": "MeanNN", "sdnn_ms": "SDNN", "rmssd_ms": "RMSSD", "pnn50_pct": "pNN50"},
    **{"lf_ms2": "LF", "hf_ms2": "HF", "lf_hf": "LFHF", "sd1_ms": "SD1", "sd2_ms": "SD2"},
    **{"sample_entropy": "SampEn", "dfa_alpha1": "DFA_alpha1"},
}
TOLERANCES = dict.fromkeys(NEUROKIT_NAMES, 0.01) | {"dfa_alpha1": 0.03}
TOLERANCES |= dict.fromkeys(("lf_ms2", "hf_ms2", "lf_hf"), 0.1)
"""As shares. NeuroKit2 interpolates and tapers for its spectrum, and has fewer windows for DFA."""

_SERIES = 10
_WAVES = ((0.1, 40), (0.25, 20))


def beats_at(times_s: np.ndarray) -> BeatTable:
    """All normal, and timed exactly."""
    rows = np.zeros(len(times_s), BEAT)
    rows["time_s"], rows["interval_s"], rows["is_trusted"] = times_s, np.diff(times_s, prepend=np.nan), True
    return BeatTable(rows)


def modulated_beats_s(
    waves: Sequence[tuple[float, float]], duration_s: float, phases: np.ndarray | float = 0
) -> np.ndarray:
    """Intervals of 800 ms plus sines, each given by its frequency in Hz and its amplitude in ms."""
    (frequencies_hz, amplitudes_ms), times_s = np.transpose(waves), [0.0]
    while times_s[-1] < duration_s - 1:
        swing_ms = amplitudes_ms @ np.sin(2 * np.pi * frequencies_hz * times_s[-1] + phases)
        times_s.append(times_s[-1] + 0.8 + swing_ms / 1000)
    return np.array(times_s)


def clean_beats_s(seed: int, duration_s: float = 300) -> np.ndarray:
    """A resting heart: slow drift, a baroreflex wave, breathing and a little that is random."""
    rng = np.random.default_rng(seed)
    waves = [
        (rng.uniform(*band_hz), size_ms)
        for band_hz, size_ms in (((0.01, 0.02), 25), ((0.07, 0.12), 35), ((0.2, 0.3), 30))
    ]
    times_s = modulated_beats_s(waves, duration_s, rng.uniform(0, 2 * np.pi, len(waves)))
    return np.r_[0, np.cumsum(np.diff(times_s) + rng.normal(0, 0.006, len(times_s) - 1))]


def expected_figures(beats_s: np.ndarray) -> dict[str, float]:
    """NeuroKit2's, with powers in ms² and our scales for DFA. It is asked for no figure that we lack."""
    import neurokit2

    intervals_ms = 1000 * np.diff(beats_s)
    series = {"RRI": intervals_ms, "RRI_Time": beats_s[1:]}
    with warnings.catch_warnings(action="ignore"):
        found = neurokit2.hrv_time(series).iloc[0].to_dict()
        found |= neurokit2.hrv_frequency(series, normalize=False).iloc[0].to_dict()
        found["HRV_SampEn"] = neurokit2.entropy_sample(
            intervals_ms, dimension=2, tolerance=0.2 * intervals_ms.std(ddof=1)
        )[0]
        found["HRV_DFA_alpha1"] = (
            neurokit2.fractal_dfa(intervals_ms, scale=np.array(SCALES))[0]
            if len(intervals_ms) > 2 * SCALES[-1]
            else np.nan
        )
    # As in hrv_nonlinear, which takes seconds over its other figures.
    found["HRV_SD1"] = np.diff(intervals_ms).std(ddof=1) / np.sqrt(2)
    found["HRV_SD2"] = (intervals_ms[1:] + intervals_ms[:-1]).std(ddof=1) / np.sqrt(2)
    return {name: float(found[f"HRV_{theirs}"]) for name, theirs in NEUROKIT_NAMES.items()}


def hrv_definitions(data: Path, bundle: Path | None) -> Iterator[dict[str, str]]:
    """The largest difference over ten simulated series of 5 minutes, and from a sine's power, A²/2."""
    series = [clean_beats_s(seed) for seed in range(_SERIES)] if HAS_NEUROKIT else []
    pairs = [(Variability(beats_at(s), 0, s[-1] + 0.1).figures(), expected_figures(s)) for s in series]
    of_sines = Variability(beats_at(modulated_beats_s(_WAVES, 300)), 0, 300).figures()
    lf_ms2, hf_ms2 = (amplitude_ms**2 / 2 for _, amplitude_ms in _WAVES)
    analytic = {
        "lf_ms2": lf_ms2,
        "hf_ms2": hf_ms2,
        "lf_hf": lf_ms2 / hf_ms2,
        "sdnn_ms": (lf_ms2 + hf_ms2) ** 0.5,
    }
    for name, tolerance in TOLERANCES.items():
        differences = [abs(ours[name] / theirs[name] - 1) for ours, theirs in pairs]
        yield {
            "figure": name,
            "tolerance": f"{tolerance:.0%}",
            "from NeuroKit2": f"{max(differences):.1%}" if pairs else "",
            "from the analytic value": f"{abs(of_sines[name] / analytic[name] - 1):.1%}"
            if name in analytic
            else "",
        }
