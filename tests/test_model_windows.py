import numpy as np
import pytest

from edge_ppg.model_windows import Preprocessing
from edge_ppg.simulation import Scenario, simulate

PAPAGEI = Preprocessing(125, 1250)


def band(rate_hz=100, duration_s=45):
    return simulate(Scenario(duration_s, rate_hz, ("green",)), seed=1)


@pytest.mark.parametrize("rate_hz", [25, 99.7, 125, 512])
def test_systole_points_up_at_its_own_time_whatever_the_rate(rate_hz):
    wearer = band(rate_hz)
    windows = PAPAGEI.windows(wearer.samples[:, 0], rate_hz)
    assert windows.shape == (4, 1250)
    np.testing.assert_allclose([windows.mean(axis=1), windows.std(axis=1) - 1], 0, atol=1e-4)
    beats = np.rint(125 * wearer.beats_s[(wearer.beats_s > 1) & (wearer.beats_s < 39)]).astype(int)
    around_beats = windows.ravel()[beats[:, None] + np.arange(-30, 31)]
    assert np.abs(around_beats.argmax(axis=1) - 30).max() <= 4


def test_unit_offset_and_polarity_do_not_matter():
    samples = band().samples[:, 0]
    np.testing.assert_allclose(
        PAPAGEI.windows(3 - samples / 1e6, 100), PAPAGEI.windows(samples, 100), atol=1e-4
    )


def test_only_windows_with_a_long_gap_or_a_flat_stretch_are_withheld():
    samples = band().samples[:, 0].astype(float)
    samples[500:505] = np.nan
    samples[1500:1550] = np.nan
    samples[3400:3600] = samples[3400]
    assert np.isnan(PAPAGEI.windows(samples, 100)).mean(axis=1).tolist() == [0, 1, 0, 1]


@pytest.mark.parametrize("samples", [[], np.ones(999), np.ones(2000), np.full(2000, np.nan)])
def test_no_signal_gives_no_values(samples):
    windows = PAPAGEI.windows(samples, 100)
    assert windows.shape == (len(samples) // 1000, 1250)
    assert np.isnan(windows).all()
