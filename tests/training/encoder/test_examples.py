import numpy as np
import pytest

from edge_ppg.pipeline.encoder_input import TRUNK_VIEWS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.corpus import Recording, Split, in_memory
from edge_ppg.training.encoder.examples import stretches
from edge_ppg.training.encoder.recordings import simulated_corpus
from edge_ppg.training.encoder.scaffolds import SCAFFOLDS
from edge_ppg.training.encoder.store import Store

BUNDLE = Bundle.load()


def test_targets_are_the_first_beats_after_the_guard_and_baselines_the_last_before_the_cutoff():
    band = simulate(
        Scenario(duration_s=80, channels=("green",), variability=0.1, noise_to_pulse=0, wander_to_pulse=0)
    )
    recording = Recording("", "", "", lambda: in_memory(100, band.samples), r_peaks_s=band.beats_s - 0.4)
    seconds = list(stretches(recording.open(), BUNDLE, recording))[-1][40:-8]
    intervals_s = np.diff(band.beats_s, prepend=np.nan)
    edges_s = seconds["time_s"][:, None] + np.array([0, 0.36])
    is_clear = np.abs(edges_s[..., None] - band.beats_s).min(axis=(1, 2)) > 0.03
    seconds, (seen, first) = seconds[is_clear], np.searchsorted(band.beats_s, edges_s[is_clear]).T
    assert len(seconds) > 20
    assert np.exp(seconds["future"][..., 0]) == pytest.approx(
        intervals_s[first[:, None] + np.arange(4)], abs=0.006
    )
    assert np.exp(seconds["last_beat"][:, 0]) == pytest.approx(intervals_s[seen - 1], abs=0.006)
    medians_s = [np.median(intervals_s[count - 30 : count]) for count in seen]
    assert np.exp(seconds["trailing_median"][:, 0]) == pytest.approx(medians_s, abs=0.006)
    assert seconds["arrival_s"] == pytest.approx(0.4 - np.exp(seconds["future"][..., 2]), abs=0.03)


def test_an_interrupted_store_ends_like_a_whole_one(tmp_path):
    recordings = simulated_corpus(0, 1)
    Store(tmp_path / "resumed", recordings[:2], BUNDLE)
    with (tmp_path / "resumed/seconds.bin").open("ab") as file:
        file.write(b"half a recording")
    resumed, whole = (Store(tmp_path / name, recordings, BUNDLE) for name in ("resumed", "whole"))
    assert resumed.of(Split.TRAIN) == whole.of(Split.TRAIN)
    assert resumed.seconds(whole.stretches[-1]).tobytes() == whole.seconds(whole.stretches[-1]).tobytes()


def test_scaffolds_hold_the_true_rate_and_a_replay_soon_has_the_settled_views():
    band = simulate(Scenario(duration_s=60, channels=("green",), heart_rate_bpm=105))
    recording = Recording("", "", "", lambda: in_memory(100, -band.samples), known={"rhythm": (0, 1)})
    seconds = list(stretches(recording.open(), BUNDLE, recording))[-1]
    targets = seconds["scaffolds"].copy().view(SCAFFOLDS)[:, 0]
    assert np.isnan(targets["heart_rate"][:5]).all()
    assert 85 + 20 * targets["heart_rate"][15:] == pytest.approx(105, abs=3)
    assert (targets["rhythm"] == (0, 1)).all()

    replayed = seconds[seconds["replay_age_s"] > 0]
    assert replayed["replay_age_s"].tolist() == list(range(1, 13))
    apart = np.hstack([replayed["replay"][:, p] - replayed["patch"][:, p].astype(int) for p in TRUNK_VIEWS])
    assert np.abs(apart[-1]).mean() < 1 < 5 < np.abs(apart[0]).mean()
