import numpy as np
import pytest
from edge_ppg.dsp.block_filter import BlockFilter, block_matrix
from scipy.signal import sosfilt

from edge_ppg.runtime.bundle import Bundle
from edge_ppg.training.filter_design import design_filters


@pytest.mark.parametrize("name", ["low_pass", "high_pass"])
@pytest.mark.parametrize("block_length", [1, 25, 100])
def test_equals_sosfilt_across_blocks(name, block_length):
    sections = np.array(Bundle.load().filters[name])
    signal = np.random.default_rng(0).standard_normal((3, 1000))
    apply = BlockFilter(block_matrix(sections, block_length), rows=3, block_length=block_length)
    filtered = np.hstack([apply(block).copy() for block in np.split(signal, 1000 // block_length, axis=1)])
    np.testing.assert_allclose(filtered, sosfilt(sections, signal), atol=1e-10)


def test_the_bundle_carries_the_designed_filters():
    for name, sections in design_filters().items():
        np.testing.assert_allclose(Bundle.load().filters[name], sections, atol=1e-12)


def test_decimating_equals_every_fourth_output_of_sosfilt():
    sections = np.array(Bundle.load().filters["high_pass"])
    signal = np.random.default_rng(0).standard_normal((3, 1000))
    apply = BlockFilter(block_matrix(sections, 100), rows=3, block_length=100, step=4)
    filtered = np.hstack([apply(block) for block in np.split(signal, 10, axis=1)])
    np.testing.assert_allclose(filtered, sosfilt(sections, signal)[:, 3::4], atol=1e-10)
