"""Rates for wrists that have no ECG, from our own model with the accelerometer and hindsight.

They are model-labelled, and are only trained on: no figure rests on them.
"""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.rate_belief import BIN_BPM, RATES_BPM
from edge_ppg.pipeline.rate_features import feature_column
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.beats.marks import MASK_RATE_HZ, Marked

_CHANGES_BPM = np.arange(-5, 6)  # to the second before. A heart speeds up sooner than it slows down
_CHANGE_COSTS = 0.2 * abs(_CHANGES_BPM) + np.where(_CHANGES_BPM > 0, 0.6, 0.15) * _CHANGES_BPM**2
_LEAST_PROBABILITY = 0.02
_AGREEMENT_BPM = 4.0
_AGREED_S, _AGREED_SHARE = 31, 0.6
_FELT = 0.85  # of the acceleration's highest peak, as the network's features scale it


def taught(wrist: Marked, bundle: Bundle) -> Marked:
    """Its marks become evenly spread beats at the rate found, so they do not serve to place upstrokes.

    The recording is read forwards and backwards. A rate is kept where both readings mostly follow the one
    path through the whole session that never leaps, which a stride or a pedal would need.
    """
    host = Host(bundle, wrist.rate_hz, wrist.channels, ["pulse"])
    samples = wrist.samples[: round(len(wrist.samples) // wrist.rate_hz * wrist.rate_hz)]
    forwards, backwards = _beliefs(host, samples), _beliefs(host, samples[::-1])[::-1]
    # Each row becomes the window that is centred on the end of its second.
    half = RATE_WINDOW_S // 2
    both = np.stack([np.roll(forwards, -half, axis=0), np.roll(backwards, half - 1, axis=0)])
    rates_bpm, near = both[..., 0], both[..., 1:]
    path_bpm = _likeliest_path_bpm(np.log(near + _LEAST_PROBABILITY).sum(axis=0))
    agrees = abs(rates_bpm - path_bpm) <= _AGREEMENT_BPM + 2
    agrees &= (abs(rates_bpm[0] - rates_bpm[1]) <= _AGREEMENT_BPM) | (agrees.sum(axis=0) == 1)
    rate_bpm = (np.sum(rates_bpm * agrees, axis=0) + 0.01 * path_bpm) / (agrees.sum(axis=0) + 0.01)
    is_known = ndimage.uniform_filter1d(1.0 * agrees.all(axis=0), _AGREED_S) > _AGREED_SHARE
    is_known &= is_known.mean() > _AGREED_SHARE  # a session that is mostly lost may be wrong in the rest

    beats = np.cumsum(rate_bpm / 60)
    beats_s = np.interp(np.arange(1, beats[-1]), beats, np.arange(len(beats)) + 1.5)
    is_marked = np.repeat(is_known, MASK_RATE_HZ).take(np.arange(len(wrist.is_marked)), mode="clip")
    return replace(wrist, upstrokes_s=beats_s, reference_s=beats_s, is_marked=is_marked)


def _beliefs(host: Host, samples: np.ndarray) -> np.ndarray:
    """For each second, the spectral rate and then the probability around each of `RATES_BPM`.

    A rate that the accelerometer has kept feeling counts for nothing.
    """
    host.reset()
    rows = []
    for _ in host.push(samples):
        felt = np.repeat(host["rate_evidence"][:, feature_column("acceleration_history")], BIN_BPM)
        rows.append(np.append(host["estimate"].bpm, host["estimate"].near * (felt < _FELT)))
    return np.array(rows)


def _likeliest_path_bpm(log_likelihoods: np.ndarray) -> np.ndarray:
    """By the Viterbi algorithm."""
    states = np.arange(len(RATES_BPM))
    origins = np.clip(states[:, None] + _CHANGES_BPM, 0, states[-1])
    best, steps = np.zeros(len(states)), []
    for row in log_likelihoods:
        steps.append(origins[states, (best[origins] - _CHANGE_COSTS).argmax(axis=1)])
        best = (best[origins] - _CHANGE_COSTS).max(axis=1) + row
    path = [best.argmax()]
    for step in steps[:0:-1]:
        path.append(step[path[-1]])
    return RATES_BPM[path[::-1]]
