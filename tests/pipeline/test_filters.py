import numpy as np
import pytest
from scipy.signal import sosfilt

from edge_ppg.pipeline.arrays import Memory
from edge_ppg.pipeline.filters import block_matrix, filtered, from_steps
from edge_ppg.training.filter_design import design_filters
from tests.pipeline.hosts import SHIPPED

SIGNAL = np.random.default_rng(0).standard_normal((3, 1000))


def by_second(signal, matrix):
    memory = Memory()
    return np.hstack([filtered(memory, "filter", second, matrix) for second in np.split(signal, 10, axis=1)])


@pytest.mark.parametrize("sections", SHIPPED.filters.values(), ids=SHIPPED.filters)
def test_equals_sosfilt_across_seconds(sections):
    np.testing.assert_allclose(
        by_second(SIGNAL, block_matrix(sections)), sosfilt(sections, SIGNAL), atol=1e-9
    )


@pytest.mark.parametrize("every", [1, 4])
def test_the_steps_of_a_signal_give_the_same_outputs(every):
    sections = SHIPPED.filters["high_pass"]
    found = by_second(np.diff(SIGNAL, prepend=0), from_steps(sections, every))
    np.testing.assert_allclose(found, sosfilt(sections, SIGNAL)[:, every - 1 :: every], atol=1e-9)


def test_the_bundle_carries_the_designed_filters():
    for name, sections in design_filters().items():
        np.testing.assert_allclose(SHIPPED.filters[name], sections, atol=1e-12)
