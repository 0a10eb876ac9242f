import numpy as np
import pytest

from edge_ppg.pipeline.oximetry import patches
from edge_ppg.pipeline.oximetry.masks import as_mask

TIME_S = np.arange(200) / 20
BASIS = patches.pulse_basis(patches.rate_step(72)).astype(np.float32)
MASK = as_mask(range(3, 6))
NOISE = np.random.default_rng(0).standard_normal((2, 200)).astype(np.float32)


def test_masked_samples_reach_neither_the_tokens_nor_the_guess():
    changed = NOISE.copy()
    changed[:, 60:120] = 99
    first, second = (patches.reconstructor_tokens(waves, BASIS, MASK) for waves in (NOISE, changed))
    assert all(map(np.array_equal, first, second))


def test_the_guess_carries_a_steady_pulse_across_the_mask():
    pulse = np.sin(2 * np.pi * 1.2 * TIME_S + 1) + 0.4 * np.sin(2 * np.pi * 2.4 * TIME_S)
    _, guess = patches.reconstructor_tokens(np.array([0.5 * pulse, pulse]), BASIS, MASK)
    assert np.abs(guess[1] - pulse).max() < 0.15


def test_a_token_maps_back_to_its_own_second():
    tokens, _ = patches.reconstructor_tokens(NOISE, BASIS, as_mask(range(0)))
    assert np.array_equal(patches.reconstruction(tokens[:, :40], np.zeros((2, 200))), NOISE)


def test_merging_replaces_the_masked_seconds_only():
    merged = patches.merge(NOISE, np.full((2, 200), 7.0), MASK)
    assert merged[:, 60:120] == pytest.approx(7)
    assert np.array_equal(np.delete(merged, range(60, 120), 1), np.delete(NOISE, range(60, 120), 1))


def test_training_and_the_device_make_the_same_tokens():
    ops = pytest.importorskip("keras").ops
    context = np.arange(5, dtype=np.float32)
    batch = [ops.convert_to_tensor(np.array([one, one])) for one in (NOISE, BASIS, context, MASK)]
    in_graph = np.array(patches.predictor_tokens(*batch[:3], ops))[1]
    assert in_graph.shape == patches.predictor_shape(2, 5)
    assert in_graph == pytest.approx(patches.predictor_tokens(NOISE, BASIS, context), abs=1e-4)
    in_graph = np.array(patches.wave_tokens(batch[0], batch[2], 50, ops))[1]
    assert in_graph.shape == patches.predictor_shape(2, 5, 50)
    assert in_graph[1, :8] == pytest.approx(NOISE[:, 4:8].reshape(-1) / 2)
    assert in_graph == pytest.approx(patches.wave_tokens(NOISE, context, 50))
    in_graph = np.array(patches.reconstructor_tokens(*batch[:2], batch[3], ops)[0])[1]
    assert in_graph == pytest.approx(patches.reconstructor_tokens(NOISE, BASIS, MASK)[0], abs=1e-4)


def test_no_rate_has_a_basis_that_enlarges_a_wave():
    for bpm in range(30, 223, 2):
        basis = patches.pulse_basis(np.float32(patches.rate_step(bpm)))
        assert np.linalg.norm(basis, 2) == pytest.approx(1, abs=0.05), bpm
