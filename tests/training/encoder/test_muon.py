import numpy as np
import pytest

tf = pytest.importorskip("tensorflow")

from edge_ppg.training.encoder.muon import orthogonal  # noqa: E402


@pytest.mark.parametrize("shape", [(16, 40), (40, 16)])
def test_a_step_keeps_its_directions_and_evens_out_their_sizes(shape):
    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=shape), full_matrices=False)
    step = orthogonal(tf.constant(left * np.geomspace(300, 10, 16) @ right)).numpy()
    sizes = left.T @ step @ right.T
    assert sizes == pytest.approx(np.diag(np.diag(sizes)), abs=1e-6)
    assert np.diag(sizes) == pytest.approx(1, abs=0.35)
