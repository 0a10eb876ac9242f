import numpy as np
import pytest

from benchmarks.accuracy import spo2
from edge_ppg.training.spo2.scores import Errors


def test_subject_errors_count_people_and_segment_errors_count_windows():
    errors = Errors.of(np.array([91, 89, 91, 95]), np.full(4, 90), np.array([7, 7, 7, 2]))
    assert errors == pytest.approx((3, 3, 2, 7**0.5))


def test_real_red_and_infrared_are_read_about_as_well_as_by_the_plain_ratio(data_dir):
    rows = list(spo2.real(data_dir, None))
    assert len(rows) == 2
    for row in rows:
        assert float(row["edge-ppg"]) < float(row["plain ratio"]) + 0.1
        assert float(row["shown"].rstrip("%")) > 90


def test_real_swapped_channels_are_not_read_as_hypoxemia(data_dir):
    as_labelled, exchanged = spo2.swapped(data_dir, None)
    assert int(as_labelled["shown"]) <= 2
    assert int(exchanged["shown"]) >= 50
