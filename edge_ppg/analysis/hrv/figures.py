"""The figures of one span, by the definitions of the 1996 Task Force, each with what it needs."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from edge_ppg.analysis.hrv import nonlinear
from edge_ppg.analysis.hrv.series import NormalIntervals, less_noise
from edge_ppg.analysis.hrv.spectrum import HF_HZ, LF_HZ, Spectrum, spectrum_of
from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.row import TOO_SHORT
from edge_ppg.hindsight.table import BeatTable
from edge_ppg.reading import Reason

DECIMALS = {
    **dict.fromkeys(("mean_nn_ms", "sdnn_ms", "rmssd_ms", "pnn50_pct", "lf_ms2", "hf_ms2"), 1),
    **{"lf_hf": 3, "sd1_ms": 1, "sd2_ms": 1, "sample_entropy": 3, "dfa_alpha1": 3, "coverage_pct": 1},
}
KEYS = tuple(DECIMALS)

_LEAST_SPAN_S = dict.fromkeys(KEYS, 25) | {"hf_ms2": 60}
_LEAST_SPAN_S |= dict.fromkeys(("lf_ms2", "lf_hf", "sample_entropy", "dfa_alpha1"), 120)
_LEAST_PAIRED_S = 15
_LEAST_COVERED, _AMPLE_S = 0.2, 300
_OF_THE_TREND = ("mean_nn_ms", "sdnn_ms", "sd2_ms")
_LEAST_RUNS = 60
_MOST_PREMATURE = 0.1
_LARGEST_USUAL_CHANGE = 0.14  # of the interval, from one beat to the next


class Variability:
    """`hindrance` is the reason to give where there are too few intervals."""

    def __init__(
        self, beats: BeatTable, start_s: float, end_s: float, hindrance: Reason = Reason.POOR_SIGNAL
    ) -> None:
        beats = beats.within(start_s, end_s)
        self.series = NormalIntervals.of(beats)
        self._span_s = start_s, end_s
        self._length_s = end_s - start_s
        self._is_irregular = np.nansum(beats.rows["interval_s"]) >= self._least_covered_s and _is_irregular(
            beats
        )
        self._lack = Reason.IRREGULAR if self._is_irregular else beats.lack(hindrance)

    @property
    def _least_covered_s(self) -> float:
        return max(_LEAST_PAIRED_S, least_covered_s(self._length_s))

    @cached_property
    def has_enough(self) -> bool:
        series = self.series
        is_paired = series.runs_ms(2)[:, 1].sum() >= 1000 * _LEAST_PAIRED_S
        return is_paired and series.covered_s >= self._least_covered_s and not self._is_irregular

    @cached_property
    def spectrum(self) -> Spectrum | None:
        is_long = round(self._length_s) >= _LEAST_SPAN_S["hf_ms2"]
        return spectrum_of(self.series, *self._span_s) if self.has_enough and is_long else None

    def figures(self) -> dict[str, Any]:
        """Under `KEYS`. As in a reading, `withheld` says why a value is None."""
        values = dict.fromkeys(KEYS, np.nan)
        if self.has_enough:
            values |= self._in_time() | self._in_frequency() | self._nonlinear()
        if not self._is_spread():
            values |= dict.fromkeys(_OF_THE_TREND, np.nan)
        withheld = {name: str(self._lack) for name in KEYS if np.isnan(values[name])}
        withheld |= {name: TOO_SHORT for name in KEYS if round(self._length_s) < _LEAST_SPAN_S[name]}
        values["coverage_pct"] = 100 * self.series.covered_s / self._length_s
        withheld.pop("coverage_pct")
        shown = {
            name: None if name in withheld else round(float(values[name]), DECIMALS[name]) for name in KEYS
        }
        return shown | {"withheld": {name: withheld[name] for name in KEYS if name in withheld}}

    def _is_spread(self) -> bool:
        """A heart that slows after effort would otherwise be judged by the calm end alone."""
        series, middle = self.series, int(np.searchsorted(self.series.time_s, np.mean(self._span_s)))
        least_s = min(series[:middle].covered_s, series[middle:].covered_s)
        return least_s >= self._least_covered_s / 4 or series.covered_s >= _AMPLE_S

    def _in_time(self) -> dict[str, float]:
        series = self.series

        def deviation_ms(
            *weights: float, square: Callable[[np.ndarray], Any] = lambda x: x.var(ddof=1)
        ) -> float:
            measured = square(series.runs_ms(len(weights)) @ weights)
            return float(np.sqrt(less_noise(measured, series.run_noise_ms2(weights))))

        changes_ms = series.runs_ms(2) @ (-1, 1)
        rmssd_ms = deviation_ms(-1, 1, square=lambda x: np.mean(x**2))
        shrinking = rmssd_ms / max(np.sqrt(np.mean(changes_ms**2)), 1e-9)
        return {
            "mean_nn_ms": series.runs_ms(1).mean(),
            "sdnn_ms": deviation_ms(1),
            "rmssd_ms": rmssd_ms,
            "pnn50_pct": 100 * np.mean(shrinking * abs(changes_ms) > 50),
            "sd1_ms": deviation_ms(-1, 1) / np.sqrt(2),
            "sd2_ms": deviation_ms(1, 1) / np.sqrt(2),
        }

    def _in_frequency(self) -> dict[str, float]:
        if self.spectrum is None:
            return {}
        lf_ms2, hf_ms2 = map(self.spectrum.power_ms2, (LF_HZ, HF_HZ))
        return {"lf_ms2": lf_ms2, "hf_ms2": hf_ms2, "lf_hf": lf_ms2 / hf_ms2 if hf_ms2 else np.nan}

    def _nonlinear(self) -> dict[str, float]:
        series, values = self.series, {}
        # Noise cannot be taken off an entropy, and once it exceeds the tolerance it is all that shows.
        is_clear = series.run_noise_ms2((1,)) < nonlinear.TOLERANCE**2 * np.nanvar(series.lengths_ms)
        if is_clear and series.starts_run(nonlinear.PATTERN_LENGTH + 1).sum() >= _LEAST_RUNS:
            values["sample_entropy"] = nonlinear.sample_entropy(series)
        if series.starts_run(nonlinear.SCALES[-1]).sum() >= _LEAST_RUNS:
            values["dfa_alpha1"] = nonlinear.dfa_alpha1(series)
        return values


def least_covered_s(length_s: float) -> float:
    """How much of a span can stand for all of it."""
    return min(_LEAST_COVERED * length_s, _AMPLE_S)


def variability_of(history: History, start_s: float | None = None, end_s: float | None = None) -> Variability:
    """Of the part of a span that lies within the recording; by default, of all of it."""
    start_s, end_s = history.span_s(start_s, end_s)
    withheld_s = history["heart_rate_bpm"][int(start_s) : math.ceil(end_s)].withheld_s
    del withheld_s[Reason.WARMING_UP]
    is_hindered = withheld_s.total() > _LEAST_COVERED * (end_s - start_s)
    hindrance = withheld_s.most_common(1)[0][0] if is_hindered else Reason.POOR_SIGNAL
    return Variability(history.beats, start_s, end_s, hindrance)


def _is_irregular(beats: BeatTable) -> bool:
    """What is left of fibrillation or bigeminy without its early beats says nothing of the sinus node."""
    intervals_s = beats.rows["interval_s"]
    changes = abs(np.diff(np.log(intervals_s)))
    is_erratic = np.sum(changes > _LARGEST_USUAL_CHANGE) > np.sum(changes <= _LARGEST_USUAL_CHANGE)
    return bool(is_erratic or beats.rows["is_premature"][np.isfinite(intervals_s)].mean() > _MOST_PREMATURE)
