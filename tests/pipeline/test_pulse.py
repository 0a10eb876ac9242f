import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.simulation import Gait, Scenario, simulate


@pytest.mark.parametrize("seed", range(4))
def test_steps_that_drown_the_pulse_do_not_make_the_rate_leap(seed):
    """With no accelerometer to tell of them."""
    gait = Gait(40, 100, strides_per_min=82, artefact_to_pulse=6)
    band = simulate(Scenario(100, channels=("green",), heart_rate_bpm=70, movements=[gait]), seed)
    readings = Monitor(band.rate_hz, band.channels).push(band.samples)
    assert [reading.time_s for reading in readings if (reading.heart_rate_bpm or 0) > 140] == []


@pytest.mark.parametrize(("before_bpm", "after_bpm"), [(70, 170), (150, 60)])
def test_a_real_sudden_change_of_rhythm_is_followed(before_bpm, after_bpm):
    band = simulate(
        Scenario(duration_s=70, channels=("green",), heart_rate_bpm=[(40, before_bpm), (41, after_bpm)])
    )
    readings = Monitor(band.rate_hz, band.channels).push(band.samples)
    np.testing.assert_allclose([reading.heart_rate_bpm for reading in readings[65:]], after_bpm, rtol=0.05)
