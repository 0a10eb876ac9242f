import numpy as np
import pytest

from edge_ppg.pipeline.beat_history import AHEAD, MEDIAN_BEATS, OWN_LAGS, BeatHistory
from edge_ppg.pipeline.beat_shapes import Peak


def history_of(rows):
    history = BeatHistory()
    for time_s, row in enumerate(rows.tolist()):
        history.update([Peak(time_s - 0.2, time_s, row)])
    return history


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_the_median_is_of_the_last_thirty_beats(count):
    rows = np.random.default_rng(count).normal(size=(count, 9))
    assert history_of(rows).median == pytest.approx(np.median(rows[-MEDIAN_BEATS:], axis=0), abs=1e-6)


def test_an_invalid_element_leaves_no_trace_but_its_flag():
    rows = np.ones((20, 9))
    rows[-1, 4] = np.nan
    history = history_of(rows)
    assert not history.residuals(OWN_LAGS).any()
    assert history.whole_share == 19 / 20


def test_both_linear_fits_continue_a_breathing_rhythm():
    rows = 0.1 * np.sin(2 * np.pi * np.arange(200 + AHEAD)[:, None] / 5 + np.arange(9))
    history = history_of(rows[:200])
    for residuals in history.linear_forecasts(history.residuals(OWN_LAGS)):
        assert history.median + history.spread * residuals == pytest.approx(rows[200:], abs=0.025)
