"""One band's recording as one row of a table."""

from typing import Any

from edge_ppg.analysis.overview.history import History
from edge_ppg.analysis.overview.oxygen import DEPTHS_PCT, LOW_PCT, Oxygen
from edge_ppg.reading import Reason

TOO_SHORT = "too_short"
"""Stands for a reason where there is SpO2, but too little of it."""

COLUMNS = (
    *("band", "start_utc", "duration_s", "rate_hz", "channels"),
    *("heart_rate_bpm", "heart_rate_p5_bpm", "heart_rate_p95_bpm", "heart_rate_shown_pct", "beats"),
    *("rmssd_ms", "sdnn_ms", "hrv_shown_pct", "breaths_per_min", "breathing_shown_pct"),
    *("spo2_pct", "spo2_lowest_pct", "spo2_valid_s", "under_90_s", "under_90_pct", "below_calibration_s"),
    *("scored_s", "desaturations_3", "desaturations_4", "odi3_per_h", "odi4_per_h"),
    *("spo2_ratio", "perfusion_pct", "biomarkers", "withheld"),
)
_MEDIANS = ("heart_rate_bpm", "rmssd_ms", "sdnn_ms", "breaths_per_min", "spo2_ratio", "perfusion_pct")
_SHARES = {"heart_rate": "heart_rate_bpm", "hrv": "rmssd_ms", "breathing": "breaths_per_min"}
_EXPLAINED = (*_MEDIANS, "spo2_pct", "spo2_lowest_pct", "odi3_per_h", "odi4_per_h", "biomarkers")


def summary_row(history: History) -> dict[str, Any]:
    """Plain JSON types under `COLUMNS`. As in a reading, `withheld` says why a value is None."""
    figures: dict[str, Any] = {name: history[name].percentile(50) for name in _MEDIANS}
    figures |= {f"heart_rate_p{p}_bpm": history["heart_rate_bpm"].percentile(p) for p in (5, 95)}
    for label, name in _SHARES.items():
        figures[f"{label}_shown_pct"] = round(100 * history[name].shown_s / history.duration_s, 1)
    figures |= _oxygen_figures(Oxygen(history))
    scores = {name: series.percentile(50) for name, series in history.biomarkers().items()}
    figures["biomarkers"] = history.why_no_biomarkers() or scores
    reasons = {name: str(value) for name, value in figures.items() if isinstance(value, str)}
    start_utc = history.start_utc
    return (
        dict.fromkeys(COLUMNS)
        | figures
        | dict.fromkeys(reasons)
        | {
            "band": history.band or None,
            "start_utc": start_utc and f"{start_utc:%Y-%m-%dT%H:%M:%SZ}",
            "duration_s": history.duration_s,
            "rate_hz": round(history.rate_hz, 2),
            "channels": list(history.channels),
            "beats": len(history.beats_s),
            "withheld": {name: reasons[name] for name in COLUMNS if name in reasons and name in _EXPLAINED},
        }
    )


def _oxygen_figures(oxygen: Oxygen) -> dict[str, float | Reason | str]:
    median_pct = oxygen.percentile(50)
    figures: dict[str, float | Reason | str] = {
        "spo2_pct": median_pct,
        "spo2_lowest_pct": oxygen.percentile(0),
        "spo2_valid_s": oxygen.valid_s,
    }
    if not oxygen.valid_s:
        return figures | {f"odi{depth}_per_h": median_pct for depth in DEPTHS_PCT}
    figures |= {
        f"under_{LOW_PCT}_s": oxygen.low_s,
        f"under_{LOW_PCT}_pct": round(100 * oxygen.low_s / oxygen.valid_s, 2),
        "below_calibration_s": oxygen.below_s,
        "scored_s": oxygen.scored_s,
    }
    for depth in DEPTHS_PCT:
        index = oxygen.index(depth)
        figures[f"desaturations_{depth}"] = len(oxygen.dips_of(depth)) if oxygen.scored_s else TOO_SHORT
        figures[f"odi{depth}_per_h"] = TOO_SHORT if index is None else round(index, 1)
    return figures
