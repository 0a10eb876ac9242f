import json

import numpy as np
import pytest

from edge_ppg.analysis.overview.row import COLUMNS, summary_row
from edge_ppg.calibration.curve import MAXIM
from edge_ppg.calibration.stored import Calibration
from edge_ppg.reading import Reason
from tests.analysis.overview.histories import FROM_90_PCT, dips, history_of


def row_of(*arguments, **options):
    return summary_row(history_of(*arguments, **options))


def test_the_figures_are_over_valid_time():
    scraps = np.tile([np.nan] * 30 + [96] * 30, 10)  # valid, but too short to hold a dip
    row = row_of(np.r_[dips(30, 3.6), dips(30, 12), np.full(1800, np.nan), scraps])
    assert (row["duration_s"], row["spo2_valid_s"], row["scored_s"]) == (6000, 3900, 3600)
    assert (row["odi3_per_h"], row["odi4_per_h"]) == (60, 30)
    assert row["under_90_s"] == pytest.approx(600, abs=30)
    assert row["under_90_pct"] == pytest.approx(100 * row["under_90_s"] / 3900, abs=0.01)
    assert tuple(row) == COLUMNS
    assert json.loads(json.dumps(row)) == row


def test_under_an_hour_gives_counts_and_no_index():
    row = row_of(dips(59, 5))
    assert (row["desaturations_3"], row["odi3_per_h"], row["withheld"]["odi3_per_h"]) == (
        59,
        None,
        "too_short",
    )
    assert row_of(dips(1, 5)[:50])["desaturations_3"] is None


def test_without_a_calibration_there_are_no_oxygen_figures():
    row = row_of(dips(2, 12), None)
    assert [row[name] for name in ("odi3_per_h", "desaturations_3", "under_90_s", "spo2_pct")] == [None] * 4
    assert row["withheld"]["odi3_per_h"] == "uncalibrated"
    assert row["spo2_ratio"] > 0


@pytest.mark.parametrize("resting_pct", [96, 88, 84], ids=["at the nadirs", "mostly", "throughout"])
def test_time_below_the_calibration_does_not_make_a_bad_night_look_better(resting_pct):
    whole, narrow = (row_of(dips(60, 14, resting_pct), *choice) for choice in ([], [FROM_90_PCT]))
    for name in "spo2_valid_s", "under_90_s", "odi3_per_h", "odi4_per_h":
        assert narrow[name] == whole[name]
    assert narrow["odi4_per_h"] == 60
    assert narrow["below_calibration_s"] > 0
    assert (narrow["spo2_lowest_pct"], narrow["withheld"]["spo2_lowest_pct"]) == (None, "below_calibration")
    assert narrow["spo2_pct"] == (whole["spo2_pct"] if resting_pct == 96 else None)


def test_dips_below_a_published_curve_are_counted():
    row = row_of(dips(5, 30, 94))
    assert (row["desaturations_4"], row["spo2_valid_s"]) == (5, 300)
    assert (row["spo2_lowest_pct"], row["withheld"]["spo2_lowest_pct"]) == (None, "below_calibration")


def test_a_baseline_above_the_calibration_still_has_its_dips():
    low_only = Calibration(MAXIM, (float(MAXIM.ratio(88)), float(MAXIM.ratio(75))))
    row = row_of(dips(5, 5, 98), low_only)
    assert (row["desaturations_4"], row["under_90_s"], row["withheld"]["spo2_pct"]) == (
        5,
        0,
        "above_calibration",
    )


def test_a_value_that_was_hardly_ever_shown_has_no_median_but_the_lowest_spo2_is_kept():
    def breathing(time_s):
        return {"breaths_per_min": 8.0 if time_s < 3 else Reason.UNCLEAR_BREATHING}

    row = row_of([85] * 2 + [np.nan] * 203, fields=breathing)
    assert (row["breaths_per_min"], row["withheld"]["breaths_per_min"]) == (None, "unclear_breathing")
    assert (row["spo2_pct"], row["withheld"]["spo2_pct"], row["spo2_lowest_pct"]) == (None, "motion", 85)
    assert row_of([96] * 300 + [np.nan] * 9000)["spo2_pct"] == 96


def test_biomarkers_give_their_medians_or_a_reason():
    def scores(time_s):
        return {"biomarkers": {"iron": time_s / 10} if 3 < time_s < 7 else Reason.MOTION}

    assert row_of([96] * 9, fields=scores)["biomarkers"] == {"iron": 0.5}
    assert row_of([96] * 3, fields=scores)["withheld"]["biomarkers"] == "motion"
    assert row_of([96] * 3)["biomarkers"] == {}
