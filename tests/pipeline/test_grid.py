import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.grid import GRID_RATE_HZ, Grid
from edge_ppg.pipeline.seconds import SecondCollector


def resampled_tone(rate_hz, tone_hz):
    tone = np.sin(2 * np.pi * tone_hz * np.arange(int(12 * rate_hz)) / rate_hz)
    grid, memory = Grid(rate_hz, ["green"]), Memory()
    steps = [
        grid(memory, *second)["steps"].sum(0) for second in SecondCollector(rate_hz, 1).push(tone[:, None])
    ]
    heights = np.cumsum(steps)
    time_s = np.arange(len(heights)) / GRID_RATE_HZ - grid.delay_s
    return time_s[GRID_RATE_HZ:], heights[GRID_RATE_HZ:]


@given(st.floats(20, 2000))
@example(20)
@example(25.6)
@example(100)
@example(2000)
def test_a_tone_keeps_its_shape_and_the_stated_delay(rate_hz):
    time_s, grid = resampled_tone(rate_hz, 2.0)
    np.testing.assert_allclose(grid, np.sin(2 * np.pi * 2.0 * time_s), atol=0.015)


@pytest.mark.parametrize("flicker_hz", [98.5, 101.5, 199.0])
def test_lamp_flicker_does_not_alias_into_the_pulse_band(flicker_hz):
    assert np.abs(resampled_tone(1000, flicker_hz)[1]).max() < 0.005
