import numpy as np
import pytest

pytest.importorskip("tensorflow")

from edge_ppg import InputError
from edge_ppg.training import run
from edge_ppg.training.heart_rate import recipe
from edge_ppg.training.heart_rate.playback import Playback
from edge_ppg.training.heart_rate.settings import Settings

SETTINGS = Settings(seed=3, episodes=6, steps=30)


def weights_in(folder):
    with np.load(folder / "heart_rate.npz") as saved:
        return np.concatenate([array.ravel() for array in saved.values()])


def test_an_interrupted_run_resumes_to_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(run, "CHECKPOINT_STEPS", 10)
    recipe.train(tmp_path / "whole", SETTINGS)

    evidence, calls = Playback.evidence, []

    def interrupt_once(self, chosen):
        calls.append(chosen)
        if len(calls) == 25:
            raise KeyboardInterrupt
        return evidence(self, chosen)

    monkeypatch.setattr(Playback, "evidence", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        recipe.train(tmp_path / "broken", SETTINGS)
    with pytest.raises(InputError, match="unfinished run"):
        recipe.train(tmp_path / "broken", Settings(seed=4, episodes=6, steps=30))
    recipe.train(tmp_path / "broken", SETTINGS)

    assert len(calls) == 25 + 10 + recipe.EPISODE_S  # the last ten steps, then validation
    assert np.array_equal(weights_in(tmp_path / "whole"), weights_in(tmp_path / "broken"))
    assert sorted(path.name for path in (tmp_path / "broken").iterdir()) == [
        "heart_rate.json",
        "heart_rate.npz",
    ]
