import numpy as np
import pytest

from benchmarks.accuracy.scoring import TRAINING_MEAN_BPM, score_beats, score_rates

BEATS_S = np.cumsum(np.random.default_rng(0).uniform(0.7, 0.9, 100))
SPAN_S = (0, 100)


def test_withheld_windows_count_with_the_last_shown_value():
    score = score_rates(
        np.array([np.nan, 60, np.nan, 95]), np.array([1, 2, 3, 4]), np.array([60, 60, 70, 80])
    )
    assert score == pytest.approx(((TRAINING_MEAN_BPM - 60 + 0 + 10 + 15) / 4, 0.5, 0.5))


@pytest.mark.parametrize("lag_s", [0.0, 0.33, 1.1])
def test_a_constant_lag_costs_nothing(lag_s):
    assert score_beats(BEATS_S + lag_s, BEATS_S, SPAN_S) == pytest.approx((1, 0, 1), abs=1e-6)


def test_two_detections_cannot_share_a_beat():
    doubled_s = np.sort(np.concatenate([BEATS_S, BEATS_S + 0.05]))
    assert score_beats(doubled_s, BEATS_S, SPAN_S).f1 == pytest.approx(2 / 3)


def test_jitter_shows_as_interval_error():
    jittered_s = BEATS_S + 0.005 * (-1) ** np.arange(100)
    assert score_beats(jittered_s, BEATS_S, SPAN_S).interval_error_ms == pytest.approx(10)
