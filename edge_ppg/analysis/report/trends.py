"""What is charted of a recording."""

from dataclasses import replace

import numpy as np

from edge_ppg.analysis.overview.history import History, Series
from edge_ppg.analysis.overview.oxygen import LOW_PCT, Oxygen
from edge_ppg.analysis.report.cards import BY_FIELD, named
from edge_ppg.analysis.report.charts import Trend

_LOOKS = {
    "heart_rate_bpm": ("heart", 20),
    "spo2_pct": ("oxygen", 12),
    "spo2_ratio": ("oxygen", 0.3),
    "breaths_per_min": ("breath", 10),
    "rmssd_ms": ("hrv", 20),
    "sdnn_ms": ("hrv", 20),
    "perfusion_pct": ("plain", 0.5),
}
_REFERENCES = {"heart_rate_bpm": "reference_pulse_bpm", "spo2_pct": "reference_spo2_pct"}


def trends_of(history: History, oxygen: Oxygen, reference_name: str) -> dict[str, Trend]:
    """By field, for those that have anything to show."""
    trends = {}
    for name, (style, least_span) in _LOOKS.items():
        quantity, field = BY_FIELD[name], _REFERENCES.get(name, "")
        trends[name] = Trend(quantity.label, quantity.unit, style, history[name], least_span)
        if field in history and history[field].shown_s:
            trends[name] = replace(
                trends[name], reference=history[field].values, reference_name=reference_name
            )
    trends["spo2_pct"] = _with_oxygen(trends["spo2_pct"], oxygen)
    if oxygen.valid_s and not (oxygen.below_s or oxygen.oximeter):
        del trends["spo2_ratio"]
    else:
        trends["spo2_ratio"] = replace(trends["spo2_ratio"], unit="rises as SpO2 falls")
    return {
        name: trend for name, trend in trends.items() if trend.series.shown_s or trend.reference is not None
    }


def _with_oxygen(trend: Trend, oxygen: Oxygen) -> Trend:
    """Seconds outside the calibrated range are drawn at its edge, and shaded."""
    bounds = [oxygen.floor_pct, oxygen.ceiling_pct]
    values = np.select([oxygen.is_below, oxygen.is_above], bounds, oxygen.series.values)
    return replace(
        trend,
        title=named(trend.title, oxygen),
        series=Series(values, oxygen.series.codes),
        reference=None if oxygen.oximeter else trend.reference,
        limits=(0, 100.5),
        guide=LOW_PCT,
        marks_s=[(dip.start_s, dip.end_s) for dip in oxygen.dips],
    )
