"""Finds the reference's lag, fits a sensor's curve, and cross-validates it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_ppg.calibration.curve import Curve
from edge_ppg.calibration.labelled import Labelled
from edge_ppg.calibration.stored import Calibration
from edge_ppg.dsp.oximetry.window import SPO2_WINDOW_S
from edge_ppg.errors import InputError
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reason

NARROWEST_RANGE_PCT = 8.0
_QUADRATIC_RANGE_PCT = 15.0
_LEAST_WINDOWS = 100
_EDGE_WINDOWS = 10  # a range ends where this many windows lie beyond it, so that no blip widens it
_LEAST_CORRELATION = 0.7
_LAGS_S = range(-30, 61)
_CLEAR_LAG = 1.25  # how much worse the fit must be at some earlier and at some later lag
_TIME_BLOCKS = 5
_BIN_PCT = 2
_LIMIT_SDS = 1.96
_PUSHED_ROWS = 8192  # a whole night at once would hold its readings and a copy of its samples


class Paired(NamedTuple):
    """A recording whose reference has been moved back by its lag, and the monitor's ratio for each window."""

    recording: Labelled
    ratios: np.ndarray
    lag_s: int | None
    """How far the reference trails the band. None if this recording does not show it."""


class Agreement(NamedTuple):
    """Of each window with a curve that was fitted without it."""

    estimated_pct: np.ndarray
    reference_pct: np.ndarray
    left_out: str

    @property
    def differences(self) -> np.ndarray:
        """Band minus reference."""
        return self.estimated_pct - self.reference_pct

    @property
    def means_pct(self) -> np.ndarray:
        """The other axis of a Bland-Altman plot."""
        return (self.estimated_pct + self.reference_pct) / 2

    @property
    def lines(self) -> tuple[float, float, float]:
        """The lower 95% limit of agreement, the bias, and the upper limit."""
        bias, reach = float(self.differences.mean()), _LIMIT_SDS * float(self.differences.std())
        return bias - reach, bias, bias + reach

    @property
    def rms_error(self) -> float:
        """The figure that oximeters are rated by."""
        return float(np.sqrt(np.mean(self.differences**2)))

    def evidence(self) -> dict[str, Any]:
        """For the calibration file."""
        return {
            "seconds": len(self.reference_pct),
            "reference_range_pct": [round(end, 1) for end in covered_range(self.reference_pct)],
            "left_out": self.left_out,
            "bias": round(self.lines[1], 2),
            "rms_error": round(self.rms_error, 2),
        }


def pair_with_reference(recordings: Iterable[Labelled], bundle: Path | None = None) -> list[Paired]:
    """A recording that does not show its lag takes the median of those that do, or none."""
    found, reasons = [], Counter[Reason]()
    for recording in recordings:
        each_second = list(_ratios_or_reasons(recording, bundle))
        reasons.update(value for value in each_second if isinstance(value, Reason))
        windows = each_second[SPO2_WINDOW_S - 1 : len(recording.spo2_pct)]
        ratios = np.array([np.nan if isinstance(value, Reason) else value for value in windows], float)
        found.append(Paired(recording, ratios, find_lag_s(ratios, recording.window_means())))
    shown_s = sum(int(np.isfinite(paired.ratios).sum()) for paired in found)
    if shown_s < min(_LEAST_WINDOWS, reasons.total()):
        raise InputError(f"only {shown_s} s have a red/IR ratio: {reasons.most_common(1)[0][0].explanation}")
    usual_s = round(np.median([paired.lag_s for paired in found if paired.lag_s is not None] or [0]))

    def moved(paired: Paired) -> Paired:
        spo2_pct = _earlier(paired.recording.spo2_pct, usual_s if paired.lag_s is None else paired.lag_s)
        return paired._replace(recording=paired.recording._replace(spo2_pct=spo2_pct))

    return [moved(paired) for paired in found]


def _ratios_or_reasons(recording: Labelled, bundle: Path | None) -> Iterator[float | Reason]:
    others = [name for name in OPTIONAL_OUTPUTS if name != "spo2"]
    monitor = Monitor(recording.rate_hz, recording.channels, bundle, without=others)
    for start in range(0, len(recording.samples), _PUSHED_ROWS):
        for reading in monitor.push(recording.samples[start : start + _PUSHED_ROWS]):
            yield reading.withheld["spo2_ratio"] if reading.spo2_ratio is None else reading.spo2_ratio


def find_lag_s(ratios: np.ndarray, reference_pct: np.ndarray) -> int | None:
    """The lag at which a curve fits best. None for a level or steadily falling reference, which fits any."""
    misfits = np.full(len(_LAGS_S), np.nan)
    for index, lag_s in enumerate(_LAGS_S):
        moved = _earlier(reference_pct, lag_s)
        both = np.isfinite(ratios + moved)
        if both.sum() >= _LEAST_WINDOWS // 2 and np.ptp(moved[both]) >= _BIN_PCT:
            powers = np.vander(ratios[both], 3)
            errors = powers @ np.linalg.lstsq(powers, moved[both], rcond=None)[0] - moved[both]
            misfits[index] = errors.var() / moved[both].var()
    if np.isnan(misfits).all():
        return None
    best = int(np.nanargmin(misfits))
    is_worse = misfits > _CLEAR_LAG * misfits[best] + 1e-3
    is_clear = misfits[best] < 1 - _LEAST_CORRELATION**2 and is_worse[:best].any() and is_worse[best:].any()
    return _LAGS_S[best] if is_clear else None


def calibrate(pairs: Sequence[Paired]) -> tuple[Calibration, Agreement]:
    """Leaves out each person in turn, or each fifth of the time if there is only one."""
    ratios = np.concatenate([paired.ratios for paired in pairs])
    reference_pct = np.concatenate([paired.recording.window_means() for paired in pairs])
    people = np.concatenate([np.full(len(paired.ratios), paired.recording.person) for paired in pairs])
    both = np.isfinite(ratios + reference_pct)
    ratios, reference_pct, people = ratios[both], reference_pct[both], people[both]
    band_kind = band_kind_of(paired.recording for paired in pairs)
    calibration = replace(fit_calibration(ratios, reference_pct), band_kind=band_kind)

    is_one_person = len(set(people)) == 1
    folds = np.arange(len(ratios)) * _TIME_BLOCKS // len(ratios) if is_one_person else people
    estimated_pct = np.empty(len(ratios))
    for fold in np.unique(folds):
        out = folds == fold
        estimated_pct[out] = _fit(ratios[~out], reference_pct[~out]).curve.spo2_pct(ratios[out])
    left_out = "each fifth of the time" if is_one_person else "each person"
    return calibration, Agreement(np.minimum(estimated_pct, 100), reference_pct, left_out)


def band_kind_of(recordings: Iterable[Labelled]) -> str | None:
    """The one kind of band that made them, if any of them says."""
    kinds = sorted({recording.band_kind for recording in recordings if recording.band_kind})
    if len(kinds) > 1:
        raise InputError(
            f"a curve is for one kind of band, and these recordings are of {' and '.join(kinds)}"
        )
    return kinds[0] if kinds else None


def fit_calibration(ratios: np.ndarray, reference_pct: np.ndarray) -> Calibration:
    """Raises `InputError` unless the windows are enough to tell the curve."""
    if len(ratios) < _LEAST_WINDOWS:
        raise InputError(
            f"only {len(ratios)} s have both a ratio and a reference, and {_LEAST_WINDOWS} are needed"
        )
    low, high = covered_range(reference_pct)
    if high - low < NARROWEST_RANGE_PCT:
        raise InputError(
            f"the reference only covers {low:.0f} to {high:.0f}%, which is too narrow to fit a curve: "
            f"{NARROWEST_RANGE_PCT:.0f} points are needed"
        )
    correlation = np.corrcoef(ratios, reference_pct)[0, 1] if np.ptp(ratios) else 0.0
    calibration = _fit(ratios, reference_pct)
    if correlation > -_LEAST_CORRELATION or not calibration.falls_throughout:
        doubt = "are red and infrared swapped?" if correlation > 0.5 else "are they from one person and time?"
        raise InputError(f"the ratio does not rise as the reference falls (r = {correlation:.2f}); {doubt}")
    return calibration


def covered_range(values: np.ndarray) -> tuple[float, float]:
    """Without the few most extreme values at either end."""
    ranked, edge = np.sort(values), min(_EDGE_WINDOWS, len(values) // 4)
    return float(ranked[edge]), float(ranked[-1 - edge])


def _fit(ratios: np.ndarray, reference_pct: np.ndarray) -> Calibration:
    """A parabola over a wide range, and otherwise a line. Hours at rest must not outweigh a short dip."""
    _, bins, counts = np.unique(reference_pct // _BIN_PCT, return_inverse=True, return_counts=True)
    weights = np.maximum(counts, _EDGE_WINDOWS)[bins] ** -0.5
    low, high = covered_range(reference_pct)
    for terms in (3, 2) if high - low >= _QUADRATIC_RANGE_PCT else (2,):
        solved = np.linalg.lstsq(
            np.vander(ratios, terms) * weights[:, None], reference_pct * weights, rcond=None
        )
        calibration = Calibration(Curve(*np.pad(solved[0], (3 - terms, 0)).tolist()), covered_range(ratios))
        if calibration.falls_throughout:
            break
    return calibration


def _earlier(values: np.ndarray, lag_s: int) -> np.ndarray:
    padded = np.pad(values, abs(lag_s), constant_values=np.nan)
    return padded[abs(lag_s) + lag_s :][: len(values)]
