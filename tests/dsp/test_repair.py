import numpy as np
import pytest
from edge_ppg.dsp.repair import Damage, Repairer

WAVE = np.sin(2 * np.pi * 1.2 * np.arange(500) / 100)


def repair(samples):
    repairer = Repairer(100, rows=1, optical_rows=1)
    seconds = [repairer(second[None].copy()) for second in samples.reshape(-1, 100)]
    return np.hstack([repaired[0] for repaired, _ in seconds]), [
        fault for _, faults in seconds for fault in faults
    ]


def test_clean_signal_only_loses_its_offset():
    repaired, faults = repair(WAVE + 1e6)
    np.testing.assert_allclose(repaired, WAVE, atol=1e-8)
    assert faults == []


@pytest.mark.parametrize("index", [1, 200, 250, 299])
def test_a_gain_step_is_removed_and_recorded(index):
    repaired, faults = repair(WAVE + 50 * (np.arange(500) >= index))
    np.testing.assert_allclose(repaired, WAVE, atol=0.08)
    assert [(fault.damage, fault.end_s) for fault in faults] == [(Damage.STEP, index / 100)]


@pytest.mark.parametrize("marker", [np.nan, np.inf, -1e300])
def test_a_short_gap_is_bridged(marker):
    samples = WAVE.copy()
    samples[240:248] = marker
    repaired, faults = repair(samples)
    np.testing.assert_allclose(repaired, WAVE, atol=0.06)
    assert [(fault.damage, fault.start_s, fault.end_s) for fault in faults] == [(Damage.SHORT_GAP, 2.4, 2.48)]


@pytest.mark.parametrize(("start", "end"), [(0, 130), (150, 300), (185, 215)])
def test_the_level_does_not_jump_across_a_long_gap(start, end):
    samples = WAVE + 1000 * (np.arange(500) >= end)
    samples[start:end] = np.nan
    repaired, faults = repair(samples)
    assert np.abs(np.diff(repaired)).max() < 0.08
    assert (faults[-1].damage, faults[-1].end_s) == (Damage.LONG_GAP, end / 100)


def test_clipping_and_flat_lines_are_told_apart():
    assert {fault.damage for fault in repair(np.minimum(WAVE, 0.3))[1]} == {Damage.CLIPPED}
    assert {fault.damage for fault in repair(np.full(500, 7.0))[1]} == {Damage.FLAT}
