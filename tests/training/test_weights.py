from types import SimpleNamespace

import numpy as np
import pytest

from edge_ppg import InputError
from edge_ppg.training.weights import load_weights, save_weights


@pytest.mark.parametrize(
    ("value", "file", "content"),
    [
        (np.nan, "other", b""),
        (1.0, "mine.npz", b"PK\x03\x04"),
        (1.0, "mine.npz", b""),
        (1.0, "mine.json", b"{}"),
    ],
)
def test_damaged_weights_are_refused(tmp_path, value, file, content):
    network = SimpleNamespace(get_weights=lambda: [np.array([value])], set_weights=list, weights=[np.ones(1)])
    save_weights(tmp_path, "mine", network, {}, {})
    (tmp_path / file).write_bytes(content)
    with pytest.raises(InputError, match="no usable mine weights"):
        load_weights(tmp_path, "mine", network)
