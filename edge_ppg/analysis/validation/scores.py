"""Compares each field with its reference, and sums that up by person and by movement."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from edge_ppg.calibration import intervals
from edge_ppg.calibration.fitting import bias_within_limits
from edge_ppg.calibration.labelled import HRV_WINDOW_S, RATE_WINDOW_S, SPO2_WINDOW_S, trailing_means
from edge_ppg.calibration.pairing import Pair, usual_spo2_lag_s
from edge_ppg.calibration.sessions import Session
from edge_ppg.channels import ACCELERATION_CHANNELS
from edge_ppg.errors import InputError
from edge_ppg.fields import QUANTITIES, Quantity
from edge_ppg.outlets.summary import why_none

log = logging.getLogger(__name__)

MOVING_G = 0.05
_BY_FIELD = {quantity.field: quantity for quantity in QUANTITIES}
RATE, RMSSD, SPO2 = (_BY_FIELD[name] for name in ("heart_rate_bpm", "rmssd_ms", "spo2_pct"))
INTERVAL = Quantity("interval_ms", "Beat intervals", "ms")


class Values(NamedTuple):
    """One of each for every second, or interval, that the reference has."""

    ours: np.ndarray
    """NaN where withheld."""
    carried: np.ndarray
    """The last that was shown."""
    theirs: np.ndarray
    movement_g: np.ndarray
    """NaN without an accelerometer."""

    def where(self, chosen: np.ndarray) -> "Values":
        return Values(*(column[chosen] for column in self))

    @property
    def shown(self) -> "Values":
        return self.where(np.isfinite(self.ours))

    @property
    def by_movement(self) -> dict[str, "Values"]:
        parts = {"rest": self.movement_g <= MOVING_G, "movement": self.movement_g > MOVING_G}
        return {name: self.where(chosen) for name, chosen in parts.items() if chosen.any()}


class Score(NamedTuple):
    """Ours minus theirs. `mae` counts withheld seconds too; the other errors are of the values shown."""

    count: int  # type: ignore[assignment]
    shown_pct: float
    mae: float | None = None
    mae_shown: float | None = None
    rms_error: float | None = None
    bias: float | None = None
    limits: tuple[float, float] | None = None


def score(values: Values) -> Score:
    count, differences = len(values.ours), values.shown.ours - values.shown.theirs
    if not len(differences):
        return Score(count, 0.0)
    lower, bias, upper = (round(line, 2) + 0 for line in bias_within_limits(differences))
    errors = np.nanmean(np.abs(values.carried - values.theirs)), np.abs(differences).mean()
    mae, mae_shown, rms_error = (round(float(e), 2) for e in (*errors, np.sqrt(np.mean(differences**2))))
    return Score(
        count, round(100 * len(differences) / count, 1), mae, mae_shown, rms_error, bias, (lower, upper)
    )


@dataclass(frozen=True)
class Comparison:
    """Of one field in one recording."""

    quantity: Quantity
    name: str
    person: str
    lag_s: float | None
    values: Values


@dataclass(frozen=True)
class Group:
    """Comparisons of one field, taken together."""

    comparisons: Sequence[Comparison]

    @property
    def values(self) -> Values:
        return Values(*map(np.concatenate, zip(*(each.values for each in self.comparisons), strict=True)))

    @property
    def lag_s(self) -> float | None:
        """The median of those that were found."""
        lags_s = [each.lag_s for each in self.comparisons if each.lag_s is not None]
        return round(float(np.median(lags_s)), 1) + 0 if lags_s else None

    def split(self, key: Callable[[Comparison], Any]) -> dict[Any, "Group"]:
        keys = dict.fromkeys(map(key, self.comparisons))
        return {name: Group([each for each in self.comparisons if key(each) == name]) for name in keys}

    @property
    def people(self) -> dict[str, "Group"]:
        return self.split(lambda each: each.person)

    def to_dict(self) -> dict[str, Any]:
        values = self.values
        parts = {name: score(part)._asdict() for name, part in values.by_movement.items()}
        return score(values)._asdict() | {"lag_s": self.lag_s, "rest": None, "movement": None} | parts


class Validation:
    """Every field that has a reference. What stands in the way of a comparison is logged as a warning."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        # Of each recording's samples only its movement is kept, so that many nights fit in memory.
        kept = [(_without_samples(pair), _movement_g(pair.session)) for pair in pairs]
        usual_s = usual_spo2_lag_s([pair.spo2_lag_s for pair, _ in kept])
        self.pairs = [pair for pair, _ in kept]
        found = Group([each for pair, movement_g in kept for each in _compare(pair, movement_g, usual_s)])
        by_quantity = found.split(lambda each: each.quantity)
        self.fields = {q: by_quantity[q] for q in (RATE, INTERVAL, RMSSD, SPO2) if q in by_quantity}
        if not self.fields:
            raise InputError("the recording and its reference share too little time to compare")

    def to_dict(self) -> dict[str, Any]:
        return {
            quantity.field: group.to_dict()
            | {"people": {person: own.to_dict() for person, own in group.people.items()}}
            for quantity, group in self.fields.items()
        }


def _without_samples(pair: Pair) -> Pair:
    return replace(pair, session=replace(pair.session, samples=np.empty((len(pair.session.samples), 0))))


def _movement_g(session: Session) -> np.ndarray:
    """The RMS of each second's acceleration about its own mean."""
    axes = [index for index, name in enumerate(session.channels) if name in ACCELERATION_CHANNELS]
    variances = np.full(session.duration_s, 0.0 if axes else np.nan)
    firsts = (np.arange(session.duration_s) * session.rate_hz).astype(int)
    for axis in axes:
        seconds = session.samples[:, axis][firsts[:, None] + np.arange(int(session.rate_hz))]
        variances += np.ma.masked_invalid(seconds).var(axis=1).filled(np.nan)
    known = np.flatnonzero(np.isfinite(variances))  # a gap counts as what is around it
    return np.sqrt(np.interp(np.arange(len(variances)), known, variances[known]) if len(known) else variances)


def _compare(pair: Pair, movement_g: np.ndarray, usual_spo2_lag_s: int) -> Iterator[Comparison]:
    name, person, theirs = pair.session.name, pair.session.person, pair.reference.intervals_s
    lag_s = pair.lag.lag_s if pair.lag else None
    spo2_pct = pair.reference_spo2_pct(usual_spo2_lag_s if pair.spo2_lag_s is None else pair.spo2_lag_s)
    for quantity, reference, window_s, own_lag_s in (
        (RATE, pair.reference_bpm, RATE_WINDOW_S, lag_s),
        (RMSSD, intervals.rmssd_ms(theirs, len(movement_g)), HRV_WINDOW_S, lag_s),
        (SPO2, trailing_means(spo2_pct, SPO2_WINDOW_S), SPO2_WINDOW_S, pair.whole_spo2_lag_s),
    ):
        ours = pair.readings[quantity.field]
        last_shown = np.maximum.accumulate(np.where(np.isfinite(ours), np.arange(len(ours)), 0))
        values = Values(ours, ours[last_shown], reference, trailing_means(movement_g, window_s))
        values = values.where(np.isfinite(reference) & (np.arange(1, len(ours) + 1) >= window_s))
        if not len(values.ours):
            continue
        if not len(values.shown.ours):
            reason = pair.withheld[quantity.field].most_common(1)[0][0]
            log.warning(f"{name} has no {quantity.label} to compare: {why_none(reason)}")
        elif own_lag_s is None and quantity is not RMSSD:
            placed = "the other recordings' lag" if quantity is SPO2 and usual_spo2_lag_s else "the clocks"
            placed = "the heart rate's lag" if placed == "the clocks" and pair.lag else placed
            log.warning(f"{name}: {quantity.label} shows no clear lag, so it is compared by {placed}")
        yield Comparison(quantity, name, person, own_lag_s, values)

    theirs = theirs[(theirs[:, 0] > RATE_WINDOW_S) & (theirs[:, 0] < len(movement_g) - 1)]
    if len(theirs):
        found = intervals.index_at(pair.intervals_s, theirs[:, 0] - theirs[:, 1] / 2)
        ours = 1000 * np.r_[pair.intervals_s[:, 1], np.nan][found]
        moved_g = trailing_means(movement_g, RATE_WINDOW_S)[theirs[:, 0].astype(int)]
        yield Comparison(INTERVAL, name, person, lag_s, Values(ours, ours, 1000 * theirs[:, 1], moved_g))
