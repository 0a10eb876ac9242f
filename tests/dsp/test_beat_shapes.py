import numpy as np
import pytest
from edge_ppg.dsp.repair import Damage, Fault

from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, KNOWN_AT_PEAK, BeatShapes

TIME_S = np.arange(2000) / 100
RISE_S, FALL_S, HEIGHT = 0.2, 0.613, 3.0


def arches(time_s=TIME_S):
    """Half a cosine up and a longer half down, so that every descriptor has a closed form."""
    phase = np.interp(time_s % (RISE_S + FALL_S), [0, RISE_S, RISE_S + FALL_S], [0, np.pi, 2 * np.pi])
    return HEIGHT * (1 - np.cos(phase)) / 2


def extract(wave, faults=()):
    shapes, slope = BeatShapes(0.0), np.diff(wave, prepend=wave[0])
    return [
        p
        for w, s in zip(wave.reshape(-1, 100), slope.reshape(-1, 100), strict=True)
        for p in shapes(w, s, faults)
    ]


def test_every_descriptor_matches_its_closed_form():
    rows = np.array([peak.values for peak in extract(arches())[3:]])
    rows[:, :-1] = np.exp(rows[:, :-1])
    expected = {
        "interval_s": RISE_S + FALL_S,
        "amplitude": HEIGHT,
        "rise_time_s": RISE_S * (1 - np.arcsin(0.1) / np.pi),
        "steepest_rise_per_s": HEIGHT * np.pi / 2 / RISE_S,
        "width_s": (RISE_S + FALL_S) / 2,
        "steepest_fall_per_s": HEIGHT * np.pi / 2 / FALL_S,
        "area": HEIGHT * (RISE_S + FALL_S) / 2,
        "area_ratio": FALL_S / RISE_S,
        "late_height": (1 + np.cos(np.pi * 0.25 / FALL_S)) / 2,
    }
    assert tuple(expected) == DESCRIPTORS
    for name, column in zip(DESCRIPTORS, rows.T, strict=True):
        assert column == pytest.approx(expected[name], rel=0.08 if name == "area_ratio" else 0.04), name


def test_a_diastolic_wave_is_not_a_beat():
    wave = arches() + 0.8 * np.exp(-0.5 * ((TIME_S % (RISE_S + FALL_S) - 0.6) / 0.04) ** 2)
    assert np.diff([peak.peak_s for peak in extract(wave)]) == pytest.approx(RISE_S + FALL_S, abs=0.005)


def test_damage_between_two_beats_spoils_only_what_spans_it():
    peaks = extract(arches(), [Fault(Damage.SHORT_GAP, 0, 8.6, 8.7)])
    spoiled = [np.isnan(peak.values).tolist() for peak in peaks[3:] if np.isnan(peak.values).any()]
    assert spoiled == [[True] + [False] * (KNOWN_AT_PEAK - 1) + [True] * (len(DESCRIPTORS) - KNOWN_AT_PEAK)]


def test_no_interval_spans_a_beat_too_weak_to_count():
    wave = arches() * np.where(TIME_S // (RISE_S + FALL_S) == 12, 0.3, 1)
    intervals_s = np.exp([peak.values[0] for peak in extract(wave)[3:]])
    assert np.isnan(intervals_s).sum() == 1
    assert np.nanmax(intervals_s) < 0.82
