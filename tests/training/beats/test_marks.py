import numpy as np

from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.beats.marks import MASK_RATE_HZ, marked

BAND = simulate(Scenario(duration_s=90, channels=("green",), ectopic_fraction=0.1))
R_PEAKS_S = BAND.upstrokes_s - 0.3


def test_marks_land_on_the_upstrokes_after_the_r_peaks():
    marks = marked(100, BAND.channels, BAND.samples, R_PEAKS_S, sign=-1)
    assert np.abs(marks.upstrokes_s[:, None] - BAND.upstrokes_s).min(axis=1).max() < 0.03
    assert marks.is_marked.mean() > 0.9


def test_a_beat_that_the_reference_missed_is_masked():
    marks = marked(100, BAND.channels, BAND.samples, np.delete(R_PEAKS_S, 50), sign=-1)
    assert not marks.is_marked[int(BAND.upstrokes_s[50] * MASK_RATE_HZ)]
