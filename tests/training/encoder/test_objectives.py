import numpy as np
import pytest

tf = pytest.importorskip("tensorflow")

from edge_ppg.training.encoder.objectives import masked_smooth_l1  # noqa: E402


def test_an_invalid_target_adds_neither_loss_nor_gradient():
    predicted = tf.Variable([0.1, 3.0, 100.0])
    with tf.GradientTape() as tape:
        loss = masked_smooth_l1(predicted, tf.constant([0.0, 0.0, np.nan]))
    assert float(loss) == pytest.approx((0.1**2 / 0.4 + 2.9) / 2)
    assert tape.gradient(loss, predicted).numpy() == pytest.approx([0.25, 0.5, 0])
