from random import Random

import numpy as np
import pytest

from edge_ppg.simulation.virtual.air import Air
from edge_ppg.simulation.virtual.devices import Notification


def test_packets_are_lost_and_bunched_but_never_early_or_out_of_order():
    sent = (Notification(number / 12, "", number.to_bytes(4)) for number in range(20_000))
    arrived = list(Air(loss=0.05, stalls_per_s=0.5).carry(sent, Random(0)))
    arrivals_s = np.array([packet.time_s for packet in arrived])
    delays_s = arrivals_s - np.array([int.from_bytes(packet.data) for packet in arrived]) / 12
    assert len(arrived) == pytest.approx(19_000, abs=150)
    assert np.diff(arrivals_s).min() > 0
    assert 0 < delays_s.min() < 0.005
    assert 0.03 < np.mean(delays_s > 0.2) < 0.1
