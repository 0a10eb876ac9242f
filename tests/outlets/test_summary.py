import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.fields import HEART_RATE
from edge_ppg.outlets.summary import Summary
from edge_ppg.reading import Reading, Reason


def summary_of(rates_or_reasons):
    summary = Summary()
    for time_s, item in enumerate(rates_or_reasons, 1):
        rate, withheld = (None, {"heart_rate_bpm": item}) if isinstance(item, Reason) else (item, {})
        summary.add(Reading(time_s, rate, [time_s - 0.5], 30.0, 40.0, 1.0, withheld, breaths_per_min=15.0))
    return summary


@given(st.lists(st.floats(30, 220), min_size=1), st.sampled_from([5, 50, 95]))
def test_percentiles_are_those_of_the_displayed_values(rates, percent):
    expected = np.percentile(np.round(rates), percent, method="inverted_cdf")
    assert summary_of(rates).tallies[HEART_RATE].percentile(percent) == expected


def test_memory_is_bounded_by_the_number_of_displayable_values():
    summary = summary_of(np.random.default_rng(0).uniform(60, 70, 5000).tolist())
    assert (summary.duration_s, summary.beat_count) == (5000, 5000)
    assert len(summary.tallies[HEART_RATE].shown_s) == 11


def test_warns_only_when_no_heart_rate_was_ever_shown():
    warming = [Reason.WARMING_UP] * 7
    assert summary_of(warming).warning() == "7 s of signal is too short for a heart rate"
    assert Reason.NO_PULSE.explanation in summary_of([*warming, Reason.NO_PULSE]).warning()
    assert summary_of([*warming, Reason.NO_PULSE, 60.0]).warning() is None
