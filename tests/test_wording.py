import pytest

from edge_ppg.wording import clock_time


@pytest.mark.parametrize(("seconds", "text"), [(7, "0:07"), (754, "12:34"), (90007, "25:00:07")])
def test_clock_time(seconds, text):
    assert clock_time(seconds) == text
