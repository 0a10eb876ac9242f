"""Fits a sensor's curve, and cross-validates it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from edge_ppg.calibration.curve import Curve
from edge_ppg.calibration.labelled import SPO2_WINDOW_S, Labelled
from edge_ppg.calibration.lag import LEAST_CORRELATION
from edge_ppg.calibration.pairing import Pair, pair, usual_spo2_lag_s
from edge_ppg.calibration.reference import RATE, SPO2
from edge_ppg.calibration.sessions import Sessions
from edge_ppg.calibration.stored import Calibration
from edge_ppg.errors import InputError
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.reading import Reason

NARROWEST_RANGE_PCT = 8.0
_QUADRATIC_RANGE_PCT = 15.0
_LEAST_WINDOWS = 100
_EDGE_WINDOWS = 10  # a range ends where this many windows lie beyond it, so that no blip widens it
_TIME_BLOCKS = 5
_BIN_PCT = 2
_LIMIT_SDS = 1.96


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
        return bias_within_limits(self.differences)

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


def bias_within_limits(differences: np.ndarray) -> tuple[float, float, float]:
    """Bland and Altman's three lines, from the lowest."""
    bias, reach = float(differences.mean()), _LIMIT_SDS * float(differences.std())
    return bias - reach, bias, bias + reach


def pair_with_reference(sessions: Sessions, bundle: Path | None = None) -> list[Paired]:
    """A recording that does not show its lag takes the median of those that do, or none."""
    pairs, monitoring = [], MonitorOptions(bundle)
    for session in sessions.read((SPO2, RATE)):
        if not {"red", "ir"} <= set(session.channels):
            raise InputError(f"{session.name} has {', '.join(session.channels)}; SpO2 needs red and ir")
        if not len(session.reference.spo2_pct):
            raise InputError(f"{session.name} has no reference SpO2; give --reference, or name its --column")
        pairs.append(pair(session, monitoring))
    reasons = sum((found.withheld["spo2_ratio"] for found in pairs), Counter[Reason]())
    shown_s = sum(int(np.isfinite(found.readings["spo2_ratio"]).sum()) for found in pairs)
    if shown_s < min(_LEAST_WINDOWS, reasons.total()):
        raise InputError(f"only {shown_s} s have a red/IR ratio: {reasons.most_common(1)[0][0].explanation}")
    usual_s = usual_spo2_lag_s([found.spo2_lag_s for found in pairs])
    return [_labelled(found, usual_s) for found in pairs]


def _labelled(found: Pair, usual_lag_s: int) -> Paired:
    session, lag_s = found.session, found.whole_spo2_lag_s
    spo2_pct = found.reference_spo2_pct(usual_lag_s if found.spo2_lag_s is None else found.spo2_lag_s)
    band_kind = session.protocol.name if session.protocol else None
    recording = Labelled(
        session.person, session.rate_hz, session.channels, session.samples, spo2_pct, band_kind
    )
    ratios = found.readings["spo2_ratio"][SPO2_WINDOW_S - 1 :]
    return Paired(recording, ratios, None if lag_s is None else round(lag_s))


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
    if correlation > -LEAST_CORRELATION or not calibration.falls_throughout:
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
