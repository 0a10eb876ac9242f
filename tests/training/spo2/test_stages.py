import numpy as np
import pytest

pytest.importorskip("tensorflow")

import keras

from edge_ppg.calibration.curve import MAXIM
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.spo2.inference import estimate_pct
from edge_ppg.training.spo2.material import simulated_material
from edge_ppg.training.spo2.networks import BidirectionalLstm
from edge_ppg.training.spo2.pairs import training_pairs
from edge_ppg.training.spo2.settings import Settings
from edge_ppg.training.spo2.stages import Plan, random_masks
from edge_ppg.training.spo2.study import Study
from edge_ppg.training.spo2.windows import WindowCutter
from tests.training.spo2.compiled import untrained


@pytest.fixture(scope="module")
def windows():
    pairs = training_pairs(simulated_material(0, 8), 0, range(40))
    return WindowCutter(Bundle.load())(pair.recording for pair in pairs)


@pytest.fixture
def trainer():
    return untrained()


@pytest.mark.parametrize("steps", [10, 25], ids=["unrolled", "looped"])
def test_the_lstm_is_the_one_in_keras(steps):
    sequence = np.random.default_rng(0).standard_normal((3, steps, 5)).astype(np.float32)
    ours, theirs = (
        BidirectionalLstm(4),
        keras.layers.Bidirectional(keras.layers.LSTM(4, return_sequences=True)),
    )
    result, _ = ours(sequence), theirs(sequence)
    for side, layer in enumerate([theirs.forward_layer, theirs.backward_layer]):
        columns = np.concatenate([8 * gate + 4 * side + np.arange(4) for gate in (0, 1, 3, 2)])
        kernel, recurrent, bias = (weights[..., columns] for weights in ours.get_weights())
        layer.set_weights([np.split(kernel, 2)[side], np.split(recurrent, 2)[side], bias])
    assert np.array(result) == pytest.approx(np.array(theirs(sequence)), abs=1e-5)


def test_random_masks_are_one_stretch_of_one_to_five_seconds():
    masks = random_masks(np.random.default_rng(0), 300)
    assert set(masks.sum(axis=1)) == {1, 2, 3, 4, 5}
    assert (np.sum(np.diff(masks, prepend=0) == 1, axis=1) == 1).all()


def test_each_stage_trains_one_network_and_the_whole_beats_the_median(trainer, windows, tmp_path):
    before, changed = trainer.weights, []
    for _ in trainer.stages(tmp_path, windows, Plan(200, 0)):
        now = trainer.weights
        changed.append([not all(map(np.array_equal, *pair)) for pair in zip(before, now, strict=True)])
        before = now
    assert changed == [[True, False], [False, True]] * 2
    assert np.isfinite(trainer.loss_weights).all()
    error, median_error = (
        np.abs(pct - windows.spo2_pct).mean()
        for pct in (estimate_pct(trainer.networks, windows), MAXIM.spo2_pct(windows.ratios[:, 0]))
    )
    assert error < 0.7 * median_error


def test_ablations_and_the_sweep_each_get_a_row(trainer, windows, tmp_path):
    study = Study(trainer, tmp_path, Settings(ablations=True, sweep=True))
    study.fold(windows, {"set": windows.rows(slice(60))}, Plan(20, 0))
    methods = {row["method"] for row in study.rows()}
    ablated = ["no time loss", "no frequency loss", "no guidance", "predictor trained alone", "stage 4"]
    assert methods >= {*ablated, "stage 1", *(f"full, worst {n} s masked" for n in range(6))}
    assert len({study.results("set", method).tobytes() for method in ablated}) == len(ablated)
