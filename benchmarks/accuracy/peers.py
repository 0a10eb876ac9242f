"""What the monitor is compared with."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from benchmarks.accuracy.records import SCORED_WINDOW_S, Record
from edge_ppg.channels import OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import Design
from edge_ppg.pipeline.rate_belief import CANDIDATES_BPM
from edge_ppg.pipeline.rate_features import feature_column, rate_features
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.front_end import front_end_seconds

HAS_NEUROKIT = find_spec("neurokit2") is not None
HAS_SLEEPECG = find_spec("sleepecg") is not None
_PIECE_S, _MARGIN_S = 20, 5
_STEP_BPM = 2.0


def neurokit_beats_s(record: Record) -> np.ndarray:
    """NeuroKit2's default detector, over the whole record, given the channels' mean the right way up."""
    import neurokit2

    optical = record.samples[:, [name in OPTICAL_CHANNELS for name in record.channels]]
    if not (spread := np.nanstd(optical, axis=0)).all():
        return np.empty(0)
    pulse = (optical / spread).mean(axis=1) * (-1 if record.is_inverted else 1)
    index, is_there = np.arange(len(pulse)), np.isfinite(pulse)
    cleaned = neurokit2.ppg_clean(np.interp(index, index[is_there], pulse[is_there]), record.rate_hz)
    return neurokit2.ppg_findpeaks(cleaned, record.rate_hz)["PPG_Peaks"] / record.rate_hz


def neurokit_piecewise_s(record: Record) -> np.ndarray:
    """The same in overlapping pieces. Its threshold follows the mean power, which one burst would spoil."""
    piece, margin = round(_PIECE_S * record.rate_hz), round(_MARGIN_S * record.rate_hz)
    beats = []
    for start in range(0, len(record.samples), piece):
        first = max(0, min(start, len(record.samples) - piece) - margin)
        found_s = neurokit_beats_s(replace(record, samples=record.samples[first : start + piece + margin]))
        beats += [beat for beat in np.rint(found_s * record.rate_hz) + first if start <= beat < start + piece]
    return np.array(beats) / record.rate_hz


def neurokit_rates_bpm(record: Record) -> np.ndarray:
    """The rate of those beats over the window that ends at each second."""
    beats_s = neurokit_piecewise_s(record)
    time_s = np.arange(1, len(record.samples) // record.rate_hz + 1)
    first, last = np.searchsorted(beats_s, [time_s - SCORED_WINDOW_S, time_s]) - [[0], [1]]
    span_s = beats_s[last] - beats_s[np.minimum(first, last)]
    return np.divide(60 * (last - first), span_s, out=np.full(len(time_s), np.nan), where=span_s > 0)


def spectral_rates_bpm(record: Record) -> np.ndarray:
    """No network: a hidden Markov filter on our own spectrum, with the acceleration regressed out."""
    seconds = front_end_seconds(
        record.rate_hz, record.channels, record.samples, Design(Bundle.load().filters)
    )
    memory, column = Memory(), feature_column("levelled")
    steps = np.exp(-np.abs(CANDIDATES_BPM[:, None] - CANDIDATES_BPM) / _STEP_BPM) + 1e-9
    belief, rates_bpm = np.ones(len(CANDIDATES_BPM)), []
    for time_s, second in enumerate(seconds, 1):
        evidence = rate_features(memory, second["window"], second["signal"])[:, column] ** 4 + 0.01
        if time_s >= SCORED_WINDOW_S:
            belief = evidence * (steps @ belief)
            belief /= belief.sum()
        near = np.abs(CANDIDATES_BPM - CANDIDATES_BPM[belief.argmax()]) <= 5
        rates_bpm.append(np.average(CANDIDATES_BPM[near], weights=belief[near]))
    return np.array(rates_bpm)
