import numpy as np
import pytest
from edge_ppg.dsp.block_filter import block_matrix
from scipy import signal

from edge_ppg.pipeline.front_end import Filters, FrontEnd
from edge_ppg.pipeline.oximetry.frame import frame_window, pulse_height
from edge_ppg.pipeline.oximetry.window import BAND_FILTER, HIGH_QUALITY, OximetryWindow
from edge_ppg.training.filter_design import design_filters
from edge_ppg.training.spo2.windows import design_band

TIME_S = np.arange(2000) / 100
PULSE = np.sin(2 * np.pi * 1.5 * TIME_S)


def window_of(red, ir):
    channels = ("ir", "red")
    front_end = FrontEnd(100, channels, Filters.from_sections(design_filters()))
    window = OximetryWindow(front_end, channels, block_matrix(np.array(design_band()[BAND_FILTER]), 100))
    for second in np.column_stack([ir, red]).reshape(-1, 100, 2):
        front_end.advance(second)
        window.advance(second, 90)
    return window


def test_the_band_is_half_to_five_hertz():
    _, response = signal.sosfreqz(design_band()[BAND_FILTER], [0.1, 0.5, 1.6, 5, 15], fs=100)
    assert np.abs(response) == pytest.approx([0, 0.707, 1, 0.707, 0], abs=0.03)


def test_each_colour_is_over_its_own_level():
    frame = frame_window(window_of(3e4 * (1 + 0.003 * PULSE), 2e5 * (1 + 0.005 * PULSE)).samples())
    assert frame.ratios.item() == pytest.approx(0.6, abs=0.002)
    assert pulse_height(frame) == pytest.approx(0.01, rel=0.03)


def test_only_the_disturbed_second_is_of_low_quality():
    red = 1 + 0.003 * PULSE
    red[1500:1600] += 0.03 * np.random.default_rng(0).standard_normal(100) * np.hanning(100)
    quality = np.array(window_of(red, 1 + 0.005 * PULSE).quality)
    assert quality[5] < HIGH_QUALITY
    assert (np.delete(quality, [5, 6]) > 0.95).all()


def test_a_burst_moves_neither_the_median_ratio_nor_the_range_of_the_waves():
    burst = 0.2 * np.sin(2 * np.pi * 2.1 * TIME_S) * np.exp(-(((TIME_S - 17) / 0.4) ** 2))
    frame = frame_window(window_of(1 + 0.003 * PULSE + burst, 1 + 0.005 * PULSE + burst).samples())
    assert frame.ratios.item() == pytest.approx(0.6, abs=0.01)
    assert np.abs(frame.waves).max() < 9
    assert frame.loudness.argmax() in (6, 7)
