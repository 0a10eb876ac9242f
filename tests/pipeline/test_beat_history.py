from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest

from edge_ppg.pipeline import beat_history
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.beat_history import AHEAD, MEDIAN_BEATS, fit_history, follow_beats, linear_forecasts
from edge_ppg.pipeline.beat_shapes import Shapes

SIGNAL, PULSE = SimpleNamespace(delay_s=0), SimpleNamespace(bpm=60, reason=0.0)


def followed(rows):
    """A beat a second, with these descriptors. NaN is not valid."""
    memory, times_s = Memory(), np.c_[[-0.4, -1.4, -0.2]]
    shapes = [Shapes(np.ones(1), *times_s, np.nan_to_num(row), np.isfinite(row)) for row in rows[:, None]]
    with patch.object(beat_history, "measure_beats", side_effect=shapes):
        results = [follow_beats(memory, None, np.zeros(100), SIGNAL, PULSE) for _ in rows]
    return results[-1]["history"], results[-1]["beat_rows"]


@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_the_median_is_of_the_last_thirty_beats(count):
    rows = np.random.default_rng(count).normal(size=(count, 9))
    assert followed(rows)[0].median == pytest.approx(np.median(rows[-MEDIAN_BEATS:], axis=0), abs=1e-6)


def test_an_invalid_element_leaves_no_trace_but_its_flag():
    rows = np.ones((20, 9))
    rows[-1, 4] = np.nan
    history, _ = followed(rows)
    assert not history.recent.any()
    assert history.whole_share == 19 / 20


def test_both_linear_fits_continue_a_breathing_rhythm():
    rows = 0.1 * np.sin(2 * np.pi * np.arange(200 + AHEAD)[:, None] / 5 + np.arange(9))
    history, beat_rows = followed(rows[:200])
    for residuals in linear_forecasts(history, fit_history(history, beat_rows)["fit"]):
        assert history.median + history.spread * residuals == pytest.approx(rows[200:], abs=0.025)
