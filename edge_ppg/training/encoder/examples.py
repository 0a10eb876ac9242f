"""Turns a recording into the encoder's inputs and targets. Every second is a cutoff, whatever it holds."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from edge_ppg.io.source import SampleSource
from edge_ppg.pipeline.beat_history import MEDIAN_BEATS
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, KNOWN_AT_PEAK
from edge_ppg.pipeline.encoder_input import FEATURE_COUNT, GUARD_S, HORIZONS, in_steps
from edge_ppg.pipeline.outputs.forecast import forecast_obstacle
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from edge_ppg.training.corpus import Recording, follow, new_peaks
from edge_ppg.training.encoder.scaffolds import READING_COUNT, SCAFFOLD_COUNT, readings, scaffolds

SHORTEST_TAUGHT_S = 20
SETTLED_S = 24
"""At least this much of a stretch comes before any replay."""

_REPLAY_S, _REPLAY_EVERY_S = 12, 75
_COUNT = len(DESCRIPTORS)
_LONGEST_STRETCH_S = 3600  # bounds the memory that one recording takes
_LATEST_FIRST_BEAT_S = 2.2
_ARRIVAL_S = (0.05, 0.65)

SECOND = np.dtype(
    [
        ("time_s", np.int32),
        ("patch", np.int8, FEATURE_COUNT),
        ("median", np.float32, _COUNT),
        ("spread", np.float32, _COUNT),
        ("is_regular", bool),
        ("future", np.float32, (HORIZONS, _COUNT)),
        ("arrival_s", np.float32, HORIZONS),
        ("scaffolds", np.float32, SCAFFOLD_COUNT),
        ("replay", np.int8, FEATURE_COUNT),
        ("replay_age_s", np.int8),
        ("last_beat", np.float32, _COUNT),
        ("trailing_median", np.float32, _COUNT),
    ]
)
"""`patch`, `median` and `spread` are what the device has. Targets and baselines are NaN if not valid.

Now and then `replay` is the patch that the device would have had if it had started `replay_age_s` before.
"""


def stretches(source: SampleSource, bundle: Bundle, taught: Recording | None = None) -> Iterator[np.ndarray]:
    """An array of `SECOND` for each stretch between restarts.

    What only training needs is filled in if `taught`, the recording behind the source, is given.
    """
    seconds, count = np.zeros(_LONGEST_STRETCH_S, SECOND), 0
    live = seconds[["time_s", "patch", "median", "spread", "is_regular", "replay_age_s"]]
    read = np.zeros((len(seconds), READING_COUNT))
    peaks: list[np.ndarray] = []
    raw: deque[np.ndarray] = deque(maxlen=_REPLAY_S)
    replayer = Host(bundle, source.rate_hz, source.channels, ["patches"]) if taught else None

    def finished() -> Iterator[np.ndarray]:
        if count < (SHORTEST_TAUGHT_S if taught else 1):
            return
        found = np.concatenate(peaks)
        stretch = _with_targets(seconds[:count].copy(), found, taught.r_peaks_s if taught else None)
        if taught:
            stretch["scaffolds"] = scaffolds(stretch, read[:count], found, taught.known)
        yield stretch

    for host in follow(source, bundle, "patches", *(["breathing"] if taught else [])):
        history = host["history"]
        if history.age_s == 1 or count == len(seconds):
            yield from finished()
            count, peaks = 0, []
        is_regular = not forecast_obstacle(history)
        live[count] = (host.time_s, in_steps(host["patch"]), history.median, history.spread, is_regular, 0)
        count += 1
        peaks.append(new_peaks(host))
        if replayer:
            read[count - 1] = readings(host)
            raw.append(host.raw)
            if count % _REPLAY_EVERY_S == SETTLED_S + _REPLAY_S:
                _replay(replayer, np.concatenate(raw), seconds[count - _REPLAY_S : count])
    yield from finished()


def _replay(host: Host, samples: np.ndarray, seconds: np.ndarray) -> None:
    """Gives the seconds the patches of a run that began with them, or again soon after, as many do."""
    host.reset()
    for time_s in host.push(samples):
        age_s = host["history"].age_s
        if age_s == 1:
            seconds["replay_age_s"] = 0
        seconds[["replay", "replay_age_s"]][time_s - 1] = in_steps(host["patch"]), age_s


def _with_targets(seconds: np.ndarray, peaks: np.ndarray, r_peaks_s: np.ndarray | None) -> np.ndarray:
    time_s, onset_s, peak_s, rows = seconds["time_s"], peaks["onset_s"], peaks["peak_s"], peaks["values"]
    padded = np.vstack([rows, np.full((HORIZONS + 1, _COUNT), np.nan)])
    beats = np.hstack([padded[:-1, :KNOWN_AT_PEAK], padded[1:, KNOWN_AT_PEAK:]])

    first = np.searchsorted(peak_s, time_s + GUARD_S, side="right")
    coming = first[:, None] + np.arange(HORIZONS)
    is_near = np.append(peak_s, np.inf)[first] < time_s + GUARD_S + _LATEST_FIRST_BEAT_S
    seconds["future"] = np.where(is_near[:, None, None], beats[coming], np.nan)
    seconds["arrival_s"] = np.append(_arrival_s(onset_s, r_peaks_s), [np.nan] * HORIZONS)[coming]

    # The baselines get every element that had happened by the cutoff, even those still in the filters.
    for column in range(_COUNT):
        is_valid = np.isfinite(rows[:, column])
        known_s = (peak_s if column < KNOWN_AT_PEAK else onset_s)[is_valid]
        history = np.append([np.nan] * MEDIAN_BEATS, rows[is_valid, column])
        recent = history[np.searchsorted(known_s, time_s, side="right")[:, None] + np.arange(MEDIAN_BEATS)]
        seconds["last_beat"][:, column] = recent[:, -1]
        seconds["trailing_median"][:, column] = _median(recent)
    return seconds


def _arrival_s(onset_s: np.ndarray, r_peaks_s: np.ndarray | None) -> np.ndarray:
    """From the latest R peak that is early enough to have caused each onset."""
    earlier_s = np.append(-np.inf, [] if r_peaks_s is None else r_peaks_s)
    arrival_s = onset_s - earlier_s[np.searchsorted(earlier_s, onset_s - _ARRIVAL_S[0]) - 1]
    return np.where(arrival_s <= _ARRIVAL_S[1], arrival_s, np.nan)


def _median(rows: np.ndarray) -> np.ndarray:
    """Like `np.nanmedian` along each row, but quick, and quiet about empty ones."""
    ranked, count = np.sort(rows), np.isfinite(rows).sum(axis=1, keepdims=True)
    return np.take_along_axis(ranked, np.hstack([(count - 1) // 2, count // 2]), axis=1).mean(axis=1)
