"""Heart-rate variability over the last minute of trusted intervals, with timing noise taken off."""

import numpy as np

from edge_ppg.pipeline.arrays import FAR, Array, Memory, appended, pick, weighted_mean
from edge_ppg.pipeline.beats import SLOTS, Beats
from edge_ppg.pipeline.front_end import Signal
from edge_ppg.pipeline.pulse import Pulse
from edge_ppg.pipeline.reasons import first_reason, shown
from edge_ppg.reading import Reason

HRV_WINDOW_S = 60
LEAST_COVERED_S = 30
STALE_S = 10

_LEAST_PROBABILITY = 0.7
_LARGEST_ERROR_S = 0.02
MOST_DOUBT = 0.4
MISSED_BEAT = 1.7  # times the usual interval
VARIANCE_PER_ERROR = 1.3  # times the square of the mean error that the network expects; a Gaussian has 1.57
_UNSEEN_ERROR_S = 0.002  # what it expects of a flawless beat, since less is lost in the rounding to int8
_ODD_CHANGE = 0.2  # of an interval
_ODD_ERROR_S = 0.007
_MOST_ODD_SHARE = 0.1
LEAST_KEPT = 0.4  # of a variance: where noise is all that is measured, no more can be known of the rest
_LARGEST_NOISE_S, _MOST_NOISE_SHARE = 0.03, 0.4  # in the changes of the interval. Either may be passed alone
_EXERCISE_G = 0.25


def is_trusted(beats: Beats) -> Array:
    """Whether each beat is surely one, and timed well enough for variability."""
    return (beats.is_sound * beats.probability > _LEAST_PROBABILITY) & (beats.error_s < _LARGEST_ERROR_S)


def variability(
    memory: Memory, beats: Beats, pulse: Pulse, signal: Signal, slow_reason: Array
) -> dict[str, Array]:
    """Premature beats count like any other, so an irregular rhythm shows as the large figure that it is."""
    kept = memory.part("hrv", last=4, columns=(7, SLOTS * HRV_WINDOW_S), stale_s=())
    trusted = is_trusted(beats) & (pulse.has_pulse > 0)
    variance = VARIANCE_PER_ERROR * np.maximum(beats.error_s * beats.error_s - _UNSEEN_ERROR_S**2, 0)
    rows = np.concatenate([kept.last[None, :2], np.stack([trusted, variance], -1)])
    before = rows[:-1].T
    is_kept = trusted & (before[0] * beats.interval_s * (1 - beats.follows_damage) > 0)
    is_kept = is_kept & (beats.doubt < MOST_DOUBT) & (beats.interval_s * pulse.bpm < 60 * MISSED_BEAT)
    length_s, own_noise = beats.interval_s * is_kept, variance + before[1]

    # Errors of variance v add v[i-1] + 4 v[i] + v[i+1] to each squared change of the interval.
    rows = np.concatenate(
        [rows, np.concatenate([kept.last[None, 2:], np.stack([length_s, own_noise], -1)])], -1
    )
    before = rows[:-1].T
    change_s, change_noise = length_s - before[2], own_noise + before[3] + 2 * before[1]
    kept.last = pick(rows, beats.is_found.sum())
    # A sudden change is a premature beat only if its beats are precisely timed, and otherwise an artefact.
    is_odd = (abs(change_s) > _ODD_CHANGE * length_s) & (
        change_noise > 6 * VARIANCE_PER_ERROR * _ODD_ERROR_S**2
    )
    has_pair = is_kept & (before[2] > 0)
    is_odd, is_paired = has_pair & is_odd, has_pair & ~is_odd
    news = [is_kept & ~is_odd, length_s, own_noise, is_paired, change_s * change_s, change_noise, is_odd]
    kept.columns = columns = appended(kept.columns, np.stack(news))
    kept.stale_s = np.minimum(kept.stale_s + 1, FAR) * ~trusted.any()

    singles, pairs = weighted_mean(columns[1:3], columns[0]), weighted_mean(columns[4:6], columns[3])
    count, departures_s = columns[0].sum(), (columns[1] - singles[0]) * columns[0]
    measured = np.stack([pairs[0], departures_s @ departures_s / np.maximum(count - 1, 1)])
    ms = 1000 * np.sqrt(np.maximum(measured - np.stack([pairs[1], singles[1]]), LEAST_KEPT * measured))

    pair_count = columns[3].sum()
    is_lacking = (pair_count * singles[0] < LEAST_COVERED_S) | (kept.stale_s >= STALE_S - 1)
    is_lacking = is_lacking | (
        columns[6].sum() > _MOST_ODD_SHARE * pair_count
    )  # or fibrillation would read low
    is_lacking = is_lacking | (pairs[1] > np.maximum(_LARGEST_NOISE_S**2, _MOST_NOISE_SHARE * pairs[0]))
    lack = first_reason(pulse.hindrance, (pulse.worn_s < HRV_WINDOW_S, Reason.WARMING_UP), Reason.POOR_SIGNAL)
    is_exercising = (signal.movement_g > _EXERCISE_G) & (kept.stale_s > 0)
    reason = first_reason(slow_reason, pulse.reason, (is_exercising, Reason.MOTION), (is_lacking, lack))
    return {"rmssd_ms": shown(ms[0], reason), "sdnn_ms": shown(ms[1], reason)}
