import numpy as np
import pytest

from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.breathing.examples import counted_per_min, simulated_windows


def test_the_reference_counts_whole_breaths_in_the_window():
    every_four_s, every_three_s = np.arange(40.0, 100, 4), np.arange(40.0, 100, 3)
    assert counted_per_min([every_four_s], np.array([10, 41, 80, 200])) == pytest.approx(
        [np.nan, np.nan, 15, np.nan], nan_ok=True
    )
    assert counted_per_min([every_four_s, every_three_s], np.array([80])) == pytest.approx([17.5])


def test_a_short_run_on_simulation_beats_a_constant(tmp_path):
    pytest.importorskip("tensorflow")
    from edge_ppg.training.breathing.recipe import train
    from edge_ppg.training.breathing.settings import Settings

    unseen = simulated_windows(0, range(60, 120), Bundle.load())["per_min"]
    error_per_min = train(tmp_path, Settings(episodes=60, steps=120), None)["simulated_error_per_min"]
    assert error_per_min < np.abs(unseen - np.median(unseen)).mean()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["breathing.json", "breathing.npz"]
