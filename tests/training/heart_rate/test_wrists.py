from dataclasses import replace

import numpy as np
import pytest

from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Scenario, simulate
from edge_ppg.training.beats.clips import marked_simulation
from edge_ppg.training.beats.recordings import WRIST_SETS
from edge_ppg.training.heart_rate.teacher import taught
from edge_ppg.training.heart_rate.wrists import TAUGHT, rated_clip

CHANNELS = ("green", "acc_x", "acc_y", "acc_z")


@pytest.fixture(scope="module")
def runner():
    gait = Gait(60, 200, strides_per_min=82, artefact_to_pulse=3)
    scenario = Scenario(240, 50, CHANNELS, heart_rate_bpm=[(50, 70), (150, 140)], movements=[gait])
    return marked_simulation(simulate(scenario))


def test_the_teacher_finds_the_rate_through_a_run_from_the_samples_alone(runner):
    labelled = taught(replace(runner, upstrokes_s=np.zeros(0), reference_s=np.zeros(0)), Bundle.load())
    errors_bpm = abs(labelled.rates_bpm(8) - runner.rates_bpm(8))[10:-10]
    assert np.isfinite(errors_bpm).mean() > 0.9
    assert np.nanpercentile(errors_bpm, 95) < 3


def test_the_teacher_gives_no_labels_for_noise(runner):
    noise = np.random.default_rng(0).normal(1e4, 30, runner.samples.shape)
    assert not taught(replace(runner, samples=noise), Bundle.load()).is_marked.any()


def test_every_clip_lasts_as_long_as_its_labels(runner):
    sources = {name: [runner] for name in (*WRIST_SETS, TAUGHT)}
    for seed in range(40):
        clip = rated_clip(np.random.default_rng(seed), sources, 30)
        assert clip.samples.shape == (30 * clip.rate_hz, len(clip.channels))
        assert len(clip.rates_bpm(8)) == 30
