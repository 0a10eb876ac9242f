import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg.pipeline.oximetry.masks import LONGEST_MASK_S, spoiled_seconds, worst_seconds

GOOD, USUAL = [0.95] * 10, [1.0] * 10


def masked(quality, loudness, spread):
    return np.flatnonzero(spoiled_seconds(np.array(quality), np.array(loudness), spread)).tolist()


def test_the_paper_masks_the_three_seconds_with_the_lowest_mean():
    quality = np.array([0.9, 0.1, 0.9, 0.9, 0.9, 0.5, 0.5, 0.5, 0.9, 0.9])
    assert np.flatnonzero(worst_seconds(quality)).tolist() == [5, 6, 7]
    assert not worst_seconds(quality, 0).any()


def test_a_clean_window_is_not_masked_even_with_an_odd_beat():
    assert not masked(GOOD, USUAL, 0.1)
    assert not masked([0.2, *GOOD[1:]], [3.0, *USUAL[1:]], 0.02)


def test_the_mask_takes_the_place_and_length_of_a_burst():
    assert masked(GOOD, [1, 1, 50, 1, 1, 1, 1, 1, 1, 1], 0.1) == [2]
    assert masked(GOOD, [9, 1, 1, 1, 1, 1, 50, 2, 70, 9], 0.1) == [6, 7, 8, 9]


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 100)), min_size=10, max_size=10))
def test_half_the_window_is_always_kept(seconds):
    assert len(masked(*zip(*seconds, strict=True), 0.1)) <= LONGEST_MASK_S
