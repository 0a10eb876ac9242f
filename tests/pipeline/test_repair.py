import numpy as np
import pytest

from edge_ppg.pipeline import repair as repairing
from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.repair import Damage

WAVE = np.sin(2 * np.pi * 1.2 * np.arange(500) / 100)


def repair(samples):
    """The signal that the steps add up to, and the samples with each kind of damage."""
    memory, steps, damaged = Memory(), [], {}
    for start in range(0, 500, 100):
        repaired = repairing.repair(memory, samples[None, start : start + 100], 100, optical_rows=1)
        steps.append(repaired.steps)
        for kind, mask in repaired.damage.items():
            if mask.any():
                damaged.setdefault(kind, []).extend(start + np.flatnonzero(mask))
    return np.cumsum(steps), damaged


def test_clean_signal_only_loses_its_offset():
    repaired, damaged = repair(WAVE + 1e6)
    np.testing.assert_allclose(repaired, WAVE, atol=1e-8)
    assert damaged == {}


@pytest.mark.parametrize("index", [1, 200, 250, 299])
def test_a_gain_step_is_removed_and_recorded(index):
    repaired, damaged = repair(WAVE + 50 * (np.arange(500) >= index))
    np.testing.assert_allclose(repaired, WAVE, atol=0.08)
    assert damaged == {Damage.STEP: [index]}


@pytest.mark.parametrize("marker", [np.nan, np.inf, -1e300])
def test_a_short_gap_is_bridged(marker):
    samples = WAVE.copy()
    samples[240:248] = marker
    repaired, damaged = repair(samples)
    np.testing.assert_allclose(repaired, WAVE, atol=0.06)
    assert damaged == {Damage.SHORT_GAP: list(range(240, 248))}


@pytest.mark.parametrize(("start", "end"), [(0, 130), (150, 300), (185, 215)])
def test_the_level_does_not_jump_across_a_long_gap(start, end):
    samples = WAVE + 1000 * (np.arange(500) >= end)
    samples[start:end] = np.nan
    repaired, damaged = repair(samples)
    assert np.abs(np.diff(repaired)).max() < 0.08
    assert damaged[Damage.LONG_GAP][-1] == end - 1


def test_clipping_and_flat_lines_are_told_apart():
    assert set(repair(np.minimum(WAVE, 0.3))[1]) == {Damage.CLIPPED}
    assert set(repair(np.full(500, 7.0))[1]) == {Damage.FLAT}
