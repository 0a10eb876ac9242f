"""Chooses a recording's conditions, and gives each its figures."""

import logging
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from edge_ppg.analysis.hrv.figures import KEYS, least_covered_s, variability_of
from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.oxygen import Oxygen
from edge_ppg.analysis.overview.row import TOO_SHORT
from edge_ppg.analysis.study.events import Clock, Condition, Event, conditions_of, is_of
from edge_ppg.analysis.study.markers import marked_conditions
from edge_ppg.errors import InputError
from edge_ppg.hindsight.table import SHAPES, Kind, significant
from edge_ppg.pipeline.front_end import RATE_WINDOW_S
from edge_ppg.pipeline.outputs.breath_features import BREATH_WINDOW_S
from edge_ppg.pipeline.oximetry.window import SPO2_WINDOW_S
from edge_ppg.reading import Reason

log = logging.getLogger(__name__)

WHOLE = "all"
FIGURES = ("heart_rate_bpm", *KEYS, "breaths_per_min", "spo2_pct", *SHAPES, "heart_rate_shown_pct")

_LEAST_SHAPED_BEATS = 10
_SLACK_S = 2  # a part of a second at the end has no reading


@dataclass(frozen=True)
class Protocol:
    """Where conditions come from: `events`, or else windows, or else a recording's own markers."""

    events: Sequence[Event] | None = None
    window_s: int | None = None
    """With `events`, it cuts each condition up."""

    def conditions(
        self, history: History, local_start: datetime | None, path: Path, root: Path, names: Collection[str]
    ) -> list[Condition]:
        """Empty if there are no markers. `names` are those by which events may call the participant."""
        clock = Clock(history.start_utc or local_start, history.duration_s)
        if self.events is not None:
            if not (events := [event for event in self.events if is_of(event, names)]):
                raise InputError(f"the events name no participant called {' or '.join(names)}")
            conditions = conditions_of(events, clock)
        elif self.window_s:
            conditions = [Condition("window", 0, clock.duration_s)]
        else:
            conditions = marked_conditions(path, root, names, clock)
        if conditions and not any(c.start_s < clock.duration_s and c.end_s > 0 for c in conditions):
            first = conditions[0]
            raise InputError(
                f"no condition falls within its {clock.duration_s} s: {first.name} would start at "
                f"{first.start_s:,.0f} s; check the events' unit, date and time zone"
            )
        return [window for c in conditions for window in self._windows(c, clock.duration_s)]

    def _windows(self, condition: Condition, duration_s: int) -> list[Condition]:
        """What is left after the last whole window is dropped, as most figures depend on the length."""
        name, start_s, end_s = condition.name, max(condition.start_s, 0), min(condition.end_s, duration_s)
        if not (length_s := self.window_s) or end_s - start_s < length_s:
            return [condition]
        starts_s = (start_s + count * length_s for count in range(int((end_s - start_s) / length_s + 1e-6)))
        return [Condition(f"{name} {n}", at_s, at_s + length_s) for n, at_s in enumerate(starts_s, 1)]


def condition_rows(history: History, conditions: Sequence[Condition]) -> list[dict[str, Any]]:
    """The condition, its span within the recording, `FIGURES`, why any is None, and a warning if cut."""
    oxygen, rows = Oxygen(history), []
    for name, start_s, end_s in conditions:
        lacking_s = max(-start_s, 0) + max(end_s - history.duration_s, 0)
        warning = f"{name} reaches {lacking_s:,.0f} s beyond the recording" if lacking_s > _SLACK_S else None
        figures: dict[str, Any] = dict.fromkeys(FIGURES, Reason.GAP)
        if start_s < history.duration_s and end_s > 0:
            start_s, end_s = history.span_s(start_s, end_s)
            figures = _figures(history, oxygen, start_s, end_s)
        else:
            warning = f"{name} lies outside the recording"
        withheld = {key: str(value) for key, value in figures.items() if isinstance(value, str)}
        row = {"condition": name, "start_s": round(start_s, 3), "end_s": round(end_s, 3)}
        rows.append(row | figures | dict.fromkeys(withheld) | {"withheld": withheld, "warnings": warning})
    return rows


def _figures(history: History, oxygen: Oxygen, start_s: float, end_s: float) -> dict[str, Any]:
    """A reason stands in for a value. Only readings whose whole window lies inside the span count."""
    rate, breathing, spo2 = (
        slice(math.ceil(start_s) + window_s - 1, max(math.floor(end_s), 0))
        for window_s in (RATE_WINDOW_S, BREATH_WINDOW_S, SPO2_WINDOW_S)
    )
    figures: dict[str, Any] = dict.fromkeys(FIGURES, TOO_SHORT)
    if rate.start < rate.stop:
        heart = history["heart_rate_bpm"][rate]
        if heart.shown_s >= least_covered_s(len(heart.values)):
            figures["heart_rate_bpm"] = round(float(np.nanmean(heart.values)), 1)
        else:
            figures["heart_rate_bpm"] = heart.main_reason()
        figures["heart_rate_shown_pct"] = round(100 * heart.shown_s / len(heart.values), 1)
    if breathing.start < breathing.stop:
        figures["breaths_per_min"] = history["breaths_per_min"][breathing].percentile(50)
    if spo2.start < spo2.stop:
        figures["spo2_pct"] = oxygen.percentile(50, spo2)

    variability = variability_of(history, start_s, end_s).figures()
    figures |= {key: variability["withheld"].get(key, variability[key]) for key in KEYS}
    beats = history.beats.within(start_s, end_s)
    inner = beats.rows[1:-1][beats.kinds[1:-1] == Kind.NORMAL]  # the outer two reach over the edges
    for name in SHAPES:
        values = inner[name][np.isfinite(inner[name])]
        if len(values) >= _LEAST_SHAPED_BEATS:
            figures[name] = significant(np.median(values, keepdims=True)).item()
        else:
            figures[name] = variability["withheld"].get("rmssd_ms", Reason.POOR_SIGNAL)
    return figures
