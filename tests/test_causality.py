from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from edge_ppg import Monitor
from edge_ppg.pipeline.seconds import samples_before
from edge_ppg.simulation import Gait, Scenario, simulate

RATES_HZ = st.sampled_from([20, 24.93, 25.6, 64, 100, 117.02, 500])
CHANNELS = st.sampled_from(
    [("ppg",), ("acc_z", "green"), ("green", "green2", "red", "ir", "acc_x", "acc_y", "acc_z")]
)
FRACTIONS = st.floats(0, 1)


@st.composite
def recordings(draw):
    """Long enough for HRV, with movement, a gap and a gain step."""
    rate_hz, channels = draw(RATES_HZ), draw(CHANNELS)
    scenario = Scenario(duration_s=55, rate_hz=rate_hz, channels=channels, movements=[Gait(45, 55)])
    samples = simulate(scenario, draw(st.integers(0, 1000))).samples
    gap, step = (int(draw(FRACTIONS) * len(samples)) for _ in range(2))
    samples[gap : gap + int(draw(FRACTIONS) * rate_hz)] = np.nan
    samples[step:, channels.index("ppg" if "ppg" in channels else "green")] *= 1.3
    return rate_hz, channels, samples


@given(recordings(), st.lists(FRACTIONS, max_size=200))
def test_chunking_changes_nothing(recording, cuts):
    rate_hz, channels, samples = recording
    monitor, readings = Monitor(rate_hz, channels), []
    for start, end in pairwise([0, *sorted(int(cut * len(samples)) for cut in cuts), len(samples)]):
        readings += monitor.push(samples[start:end])
        assert samples_before(len(readings), rate_hz) <= end < samples_before(len(readings) + 1, rate_hz)
    assert readings == Monitor(rate_hz, channels).push(samples)


@given(recordings(), st.integers(1, 54), st.sampled_from([np.nan, 0.0, -1.0, 1e9]))
def test_later_samples_change_nothing(recording, time_s, factor):
    rate_hz, channels, samples = recording
    changed = samples.copy()
    changed[samples_before(time_s, rate_hz) :] *= factor
    assert (
        Monitor(rate_hz, channels).push(changed)[:time_s] == Monitor(rate_hz, channels).push(samples)[:time_s]
    )


def test_one_sample_at_a_time():
    band = simulate(Scenario(duration_s=12, rate_hz=25.6))
    monitor = Monitor(band.rate_hz, band.channels)
    readings = [reading for row in band.samples for reading in monitor.push([row])]
    assert readings == Monitor(band.rate_hz, band.channels).push(band.samples)
