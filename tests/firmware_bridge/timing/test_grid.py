import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from firmware_bridge.timing.grid import Grid

TIMES_S = 3 + np.arange(200) / 25.25


def resample(values, cuts=()):
    grid = Grid(25, 3, 1)
    pieces = [
        (t, v)
        for t, v in zip(np.split(TIMES_S, cuts), np.split(values[:, None], cuts), strict=True)
        if len(t)
    ]
    return np.concatenate(
        [block for piece in pieces for block in grid.extend(*piece)] + list(grid.end_run())
    )[:, 0]


def test_a_fast_pulse_at_a_low_rate_keeps_its_shape():
    rows = resample(np.sin(2 * np.pi * 3 * TIMES_S))
    assert len(rows) == 198
    np.testing.assert_allclose(rows[2:-2], np.sin(2 * np.pi * 3 * (3 + np.arange(2, 196) / 25)), atol=0.01)


def test_a_clipped_stretch_stays_exactly_flat():
    assert set(resample(np.full(200, 524287.0))) == {524287.0}


@given(st.lists(st.integers(2, 199), max_size=30).map(sorted))
def test_any_chunking_gives_the_same_rows(cuts):
    values = np.random.default_rng(0).standard_normal(200)
    np.testing.assert_allclose(resample(values, cuts), resample(values), atol=1e-9)


def test_a_week_of_absence_comes_in_small_blocks():
    sizes = [len(block) for block in Grid(100, 0, 1).skip_to(7 * 86_400)]
    assert sum(sizes) == 100 * 7 * 86_400
    assert max(sizes) < 10_000
