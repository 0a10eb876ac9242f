import numpy as np
from edge_ppg.dsp.ring_buffer import RingBuffer
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.integers(0, 10), min_size=1, max_size=60))
def test_always_holds_the_newest_samples(block_lengths):
    ring, everything = RingBuffer(rows=1, length=10), [0] * 10
    for length in block_lengths:
        block = list(range(len(everything), len(everything) + length))
        everything += block
        ring.append(np.array([block]))
        assert ring.latest(10).tolist() == [everything[-10:]]
