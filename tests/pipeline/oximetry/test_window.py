import numpy as np
import pytest
from scipy import signal

from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.design import SPO2_BAND, Design
from edge_ppg.pipeline.oximetry.frame import frame_window, pulse_height
from edge_ppg.pipeline.oximetry.window import HIGH_QUALITY, follow_colours
from edge_ppg.training.spo2.windows import design_band
from tests.pipeline.hosts import each_second

TIME_S = np.arange(2000) / 100
PULSE = np.sin(2 * np.pi * 1.5 * TIME_S)


def window_of(red, ir):
    memory, band = Memory(), Design(design_band()).spo2_band
    for host in each_second("front_end", ir=ir, red=red):
        window = follow_colours(memory, band, host["colour_steps"], host["levels"], host["damage"], 90)
    return window


def test_the_band_is_half_to_five_hertz():
    _, response = signal.sosfreqz(design_band()[SPO2_BAND], [0.1, 0.5, 1.6, 5, 15], fs=100)
    assert np.abs(response) == pytest.approx([0, 0.707, 1, 0.707, 0], abs=0.03)


def test_each_colour_is_over_its_own_level():
    frame = frame_window(window_of(3e4 * (1 + 0.003 * PULSE), 2e5 * (1 + 0.005 * PULSE)).samples)
    assert frame.ratios.item() == pytest.approx(0.6, abs=0.002)
    assert pulse_height(frame) == pytest.approx(0.01, rel=0.03)


def test_only_the_disturbed_second_is_of_low_quality():
    red = 1 + 0.003 * PULSE
    red[1500:1600] += 0.03 * np.random.default_rng(0).standard_normal(100) * np.hanning(100)
    quality = window_of(red, 1 + 0.005 * PULSE).quality
    assert quality[5] < HIGH_QUALITY
    assert (np.delete(quality, [5, 6]) > 0.95).all()


def test_a_burst_moves_neither_the_median_ratio_nor_the_range_of_the_waves():
    burst = 0.2 * np.sin(2 * np.pi * 2.1 * TIME_S) * np.exp(-(((TIME_S - 17) / 0.4) ** 2))
    frame = frame_window(window_of(1 + 0.003 * PULSE + burst, 1 + 0.005 * PULSE + burst).samples)
    assert frame.ratios.item() == pytest.approx(0.6, abs=0.01)
    assert np.abs(frame.waves).max() < 9
    assert frame.loudness.argmax() in (6, 7)


def test_the_template_follows_a_lasting_change_of_shape():
    time_s = np.arange(6000) / 100
    phase = 2 * np.pi * 1.5 * time_s
    wave = 1 + 0.003 * np.where(time_s < 20, np.sin(phase), np.sin(phase) + 2 * np.sin(2 * phase))
    assert window_of(wave[:2500], wave[:2500]).quality[6] < HIGH_QUALITY
    assert window_of(wave, wave).quality[-1] > 0.95
