"""Puts a reference on the clock of a band's samples. Calibrating, validating and tuning all start here."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge_ppg.calibration import intervals
from edge_ppg.calibration.labelled import SPO2_WINDOW_S, trailing_means
from edge_ppg.calibration.lag import Lag, find_clock_lag, find_spo2_lag_s, is_averaged, on_our_beats
from edge_ppg.calibration.measurements import Reference
from edge_ppg.calibration.reference import each_second
from edge_ppg.calibration.sessions import Session, Sessions
from edge_ppg.errors import InputError
from edge_ppg.fields import OPTIONAL_OUTPUTS
from edge_ppg.hindsight.review import review
from edge_ppg.hindsight.tape import Tape
from edge_ppg.io.bands.calibrations import calibration_for
from edge_ppg.io.monitor_options import MonitorOptions
from edge_ppg.io.stream import push_by_second
from edge_ppg.reading import Reason

_FIELDS = ("heart_rate_bpm", "rmssd_ms", "spo2_pct", "spo2_ratio")
_DEFAULTS = MonitorOptions()


@dataclass(frozen=True)
class Pair:
    """Times are seconds from the first sample. In an array by the second, index 0 is the reading at 1 s."""

    session: Session
    reference: Reference
    """With the lag taken off, and its beats on the pulse's peaks."""
    lag: Lag | None
    """How far the reference's clock trailed. None if the pulse does not show it: then it was not moved."""
    spo2_lag_s: int | None
    """How far its SpO2 trails besides, as blood reaches two places at different times. Not taken off."""
    readings: dict[str, np.ndarray]
    """The monitor's, by field and by the second. NaN where withheld."""
    withheld: dict[str, Counter[Reason]]
    intervals_s: np.ndarray
    """The trusted ones of the beat table, in the form of the reference's."""

    @property
    def reference_bpm(self) -> np.ndarray:
        """By the second, over the same window as a reading. NaN where it is not known."""
        return self.reference.rates_bpm(0, self.session.duration_s)

    @property
    def reference_beats_s(self) -> np.ndarray:
        """Empty without intervals or an ECG. `reference.intervals_s` says where none is missing between."""
        ends_s, lengths_s = self.reference.intervals_s.T
        opens_run = np.isnan(intervals.changes_s(self.reference.intervals_s))
        beats_s = np.sort(np.r_[ends_s, (ends_s - lengths_s)[opens_run]])
        return beats_s[(beats_s >= 0) & (beats_s < self.session.duration_s)]

    def reference_spo2_pct(self, lag_s: int) -> np.ndarray:
        """At the middle of each second, moved back by a further lag."""
        return each_second(self.reference.spo2_pct, lag_s, self.session.duration_s)

    @property
    def whole_spo2_lag_s(self) -> float | None:
        """The two lags together."""
        return None if self.spo2_lag_s is None else self.spo2_lag_s + (self.lag.lag_s if self.lag else 0)


def read_pairs(
    sessions: Sessions, monitoring: MonitorOptions = _DEFAULTS, lag_s: float | None = None
) -> Iterator[Pair]:
    """Each recording in turn, with its person, its samples and its reference on their clock."""
    return (pair(session, monitoring, lag_s) for session in sessions.read())


def pair(session: Session, monitoring: MonitorOptions = _DEFAULTS, lag_s: float | None = None) -> Pair:
    """Runs the monitor and finds the lags. A `lag_s` that is known stands for both of them."""
    readings, withheld, ours = _monitor(session, monitoring)
    rates_bpm, count = readings["heart_rate_bpm"], session.duration_s
    reference = replace(session.reference, is_averaged=is_averaged(rates_bpm, session.reference))
    lag = find_clock_lag(rates_bpm, ours, reference) if lag_s is None else Lag(lag_s)
    if lag:
        if lag.jump_s:
            raise InputError(
                f"the lag between {session.name} and its reference jumps by {lag.jump_s:.0f} s, as if one of "
                "them paused without saying so; split both files there"
            )
        reference = lag.removed_from(reference)
    reference = replace(reference, intervals_s=on_our_beats(reference.intervals_s, ours))
    spo2_pct = each_second(reference.spo2_pct, 0, count)
    if np.isnan(spo2_pct).all() and np.isnan(reference.rates_bpm(0, count)).all():
        raise InputError(
            f"no reference value falls within {session.name}; check their clocks, or give --offset"
        )
    spo2_lag_s: int | None = 0
    if lag_s is None:
        spo2_lag_s = find_spo2_lag_s(readings["spo2_ratio"], trailing_means(spo2_pct, SPO2_WINDOW_S))
    return Pair(session, reference, lag, spo2_lag_s, readings, withheld, ours)


def usual_spo2_lag_s(lags_s: list[int | None]) -> int:
    """For a recording that shows none: the median of those that do."""
    return round(np.median([lag_s for lag_s in lags_s if lag_s is not None] or [0]))


def _monitor(
    session: Session, monitoring: MonitorOptions
) -> tuple[dict[str, np.ndarray], dict[str, Counter[Reason]], np.ndarray]:
    needed = {"spo2": len(session.reference.spo2_pct), "hrv": len(session.reference.intervals_s)}
    without = [name for name in OPTIONAL_OUTPUTS if name in monitoring.without or not needed.get(name)]
    calibration = monitoring.calibration
    if session.protocol:
        calibration = calibration_for(session.protocol, session.name, (calibration, session.calibration))
    options = replace(monitoring, calibration=calibration, without=without)
    monitor = options.new_monitor(session.rate_hz, session.channels)
    values = np.full((session.duration_s + 1, len(_FIELDS)), np.nan)
    withheld, tape = {name: Counter[Reason]() for name in _FIELDS}, Tape()
    for second, reading in enumerate(push_by_second(monitor, session.samples)):
        values[second] = [getattr(reading, name) for name in _FIELDS]
        tape.add(monitor, reading)
        for name in reading.withheld.keys() & withheld.keys():
            withheld[name][reading.withheld[name]] += 1
    return dict(zip(_FIELDS, values[:-1].T, strict=True)), withheld, review(tape).intervals_s
