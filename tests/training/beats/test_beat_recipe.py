import numpy as np
import pytest

pytest.importorskip("tensorflow")

from edge_ppg.pipeline.beat_features import FRAME_FEATURES
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.beats import judge, recipe
from edge_ppg.training.beats.network import MEMORY_SHAPE, build_network
from edge_ppg.training.beats.settings import JudgeSettings, Settings
from edge_ppg.training.weights import DEFAULT_WEIGHTS, load_judge, load_weights


def test_a_second_at_a_time_equals_the_whole_sequence():
    step, whole = build_network(10), build_network(100)
    for network in step, whole:
        load_weights(DEFAULT_WEIGHTS, "beats", network)
    frames = np.random.default_rng(0).normal(size=(1, 100, FRAME_FEATURES)).astype(np.float32)
    memory = np.zeros((1, *MEMORY_SHAPE), np.float32)
    expected, found = whole({"frames": frames, "memory": memory})["verdicts"], []
    for second in np.split(frames, 10, axis=1):
        outputs = step.predict_on_batch({"frames": second, "memory": memory})
        memory = outputs["next_memory"]
        found.append(outputs["verdicts"])
    np.testing.assert_allclose(np.concatenate(found, axis=1), expected, atol=1e-3)


def test_a_short_run_learns_that_most_samples_are_no_upstroke(tmp_path):
    recipe.train(tmp_path, Settings(episodes=16, steps=60), None)
    network = build_network(50)
    assert load_weights(tmp_path, "beats", network)["training"]["settings"]["sources"] == ["simulated"]
    zeros = {name: np.zeros((1, *end.shape[1:]), np.float32) for name, end in network.input.items()}
    assert network.predict_on_batch(zeros)["verdicts"][0, -1, :5].max() < -0.5
    assert not list(tmp_path.glob("*.unfinished"))


def test_a_new_judge_fits_the_pipeline(tmp_path):
    shipped = Bundle.load()
    judge.train(tmp_path, JudgeSettings(clips=12), None, shipped)
    shapes = [
        [np.shape(part) for layer in each for part in layer] for each in (load_judge(tmp_path), shipped.judge)
    ]
    assert shapes[0] == shapes[1]
