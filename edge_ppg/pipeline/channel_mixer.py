"""Chooses the optical channels that carry the pulse, and weighs them."""

from typing import NamedTuple

import numpy as np

from edge_ppg.channels import GREEN_CHANNELS, OPTICAL_CHANNELS
from edge_ppg.pipeline.arrays import FAR, TINY, Array, Memory

_IS_GREEN = np.isin(OPTICAL_CHANNELS, GREEN_CHANNELS)
_TOLERATED_DAMAGE_S = 1.0
_NOISE_ROUGHNESS = 0.7  # slope power over power at 25 Hz: a 3.5 Hz tone has 0.73, filtered white noise 1.3
_NOISE_MARGIN = 2.0
_AGREEMENT_MEMORY_S = 60.0
_OPPOSED = -0.5


class Mix(NamedTuple):
    """Each has an element per optical channel."""

    weights: Array
    shares: Array
    """Alike for the channels in use, and adding up to 1."""
    is_leader: Array
    """1 for the channel that sets the scale and sign of the mix."""


def mix_channels(memory: Memory, has_channel: Array, window: Array, damaged_s: Array) -> Mix:
    """Averages the working green channels at equal power. Without one, takes the next best colour.

    A channel is passed over while it is more damaged or far noisier than another, which covers a dark LED
    and a camera's empty colour plane. The choice stands while no channel works.
    """
    count = len(window)
    kept = memory.part("mixer", is_used=count, agreement=count, seconds=())
    power, slope = (window * window).sum(-1), window[:, 1:] - window[:, :-1]
    damaged_s = damaged_s + FAR * (1 - has_channel)
    is_live = (power > TINY) & (damaged_s < damaged_s.min() + _TOLERATED_DAMAGE_S)
    power = power + TINY
    roughness = np.where(is_live, (slope * slope).sum(-1) / power, FAR)
    is_working = is_live & (roughness <= np.maximum(_NOISE_ROUGHNESS, _NOISE_MARGIN * roughness.min()))
    standing = np.where(kept.seconds > 0, kept.is_used, has_channel)
    choices = np.where(is_live.any(), is_working, standing)
    is_leader = choices * (choices.cumsum(-1) < 2)
    kept.is_used = np.maximum(is_leader, choices * _IS_GREEN)

    # Motion can oppose two channels for a while; only a lasting opposition means opposite wiring.
    sizes = np.sqrt(power)
    leading_size = is_leader @ sizes
    correlation = window @ (is_leader @ window) / (sizes * leading_size)
    kept.seconds = np.minimum(kept.seconds + 1, _AGREEMENT_MEMORY_S)
    kept.agreement = kept.agreement + kept.is_used * (correlation - kept.agreement) / kept.seconds
    sign = 1 - 2 * (kept.agreement * (1 - is_leader) < _OPPOSED)
    shares = kept.is_used / kept.is_used.sum()
    return Mix(shares * sign * (leading_size / sizes), shares, is_leader)
