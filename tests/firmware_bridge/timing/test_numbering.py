import pytest

from firmware_bridge.protocols.base import Frame
from firmware_bridge.timing.numbering import Numbering


def losses(frames):
    numbering = Numbering(25, 256)
    return [numbering.lost_before(frame, 1 / 25) for frame in frames]


def test_a_counter_wraps_and_counts_losses():
    frames = [Frame(0.2 * n, 5, b"", counter=n % 256) for n in (254, 255, 256, 259)]
    assert losses(frames) == [0, 0, 0, 10]


def test_a_counter_that_restarts_is_not_a_long_gap():
    assert losses([Frame(0, 5, b"", counter=100), Frame(0.2, 5, b"", counter=0)]) == [0, None]


def test_stamps_count_losses_at_their_own_rate_and_may_jitter():
    stamps_s = [0, 0.1, 0.2, 0.31, 0.4, 0.7]  # 50 Hz where 25 was promised
    assert losses([Frame(stamp_s, 5, b"", stamp_s=stamp_s) for stamp_s in stamps_s]) == [0, 0, 0, 0, 0, 10]


@pytest.mark.parametrize("jump_s", [-3600, 3600])
def test_a_clock_that_is_set_is_not_a_gap(jump_s):
    frames = [Frame(0.2 * n, 5, b"", stamp_s=0.2 * n + jump_s * (n > 3)) for n in range(6)]
    assert losses(frames) == [0, 0, 0, 0, None, 0]
