import numpy as np
import pytest

from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.beat_shapes import DESCRIPTORS, KNOWN_AT_PEAK, measure_beats
from edge_ppg.pipeline.beats import SLOTS, WAVE_LENGTH, Beats
from edge_ppg.training.corpus import new_peaks
from tests.pipeline.hosts import each_second

TIME_S = np.arange(2000) / 100
RISE_S, FALL_S, HEIGHT = 0.2, 0.613, 3.0


def arches(time_s=TIME_S):
    """Half a cosine up and a longer half down, so that every descriptor has a closed form."""
    phase = np.interp(time_s % (RISE_S + FALL_S), [0, RISE_S, RISE_S + FALL_S], [0, np.pi, 2 * np.pi])
    return HEIGHT * (1 - np.cos(phase)) / 2


def at_true_peaks(wave):
    """The descriptors, with no filter or network in the way."""
    memory, rows, ones = Memory(), [], np.ones(SLOTS)
    peaks = 100 * np.arange(RISE_S, TIME_S[-1], RISE_S + FALL_S)
    for end in range(WAVE_LENGTH, len(wave), 100):
        new = peaks[(peaks >= end - 150) & (peaks < end - 50)] - end + WAVE_LENGTH
        peak = np.append(new, np.zeros(SLOTS - len(new)))
        beats = Beats(peak > 0, 0 * ones, ones, ones, 0 * ones, 0 * ones, ones, 0 * ones, peak)
        shapes = measure_beats(memory, beats, wave[end - WAVE_LENGTH : end], 0)
        rows += list(np.where(shapes.is_valid, shapes.values, np.nan)[: len(new)])
    return np.array(rows)


def extract(wave):
    """Through the whole pipeline, once it has settled."""
    return np.concatenate([new_peaks(host) for host in each_second("shapes", ppg=wave)])[3:]


def test_every_descriptor_matches_its_closed_form():
    rows = at_true_peaks(arches())[1:]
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
    assert np.diff(extract(wave)["peak_s"]) == pytest.approx(RISE_S + FALL_S, abs=0.005)


def test_damage_between_two_beats_spoils_only_what_spans_it():
    wave = arches()
    wave[860:870] = np.nan
    spoiled = [row.tolist() for row in np.isnan(extract(wave)["values"]) if row.any()]
    assert spoiled == [[True] + [False] * (KNOWN_AT_PEAK - 1) + [True] * (len(DESCRIPTORS) - KNOWN_AT_PEAK)]


def test_no_interval_spans_a_weak_beat():
    wave = arches() * np.where(TIME_S // (RISE_S + FALL_S) == 12, 0.3, 1)
    intervals_s = np.exp(extract(wave)["values"][:, 0])
    assert np.isnan(intervals_s).sum() <= 2
    assert np.nanmax(intervals_s) < 1.1 * (RISE_S + FALL_S)
