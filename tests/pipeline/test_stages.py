"""The graphs in a bundle against the definitions that they were traced from."""

import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.pipeline.design import Design
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Gestures, Scenario, simulate
from export.graph import read_ops
from export.stages import processing
from tests.pipeline.hosts import SHIPPED, in_numpy
from tests.platforms.agreement import TOLERANCES, agreement
from tests.released.fixtures import BUNDLE, HEAD

EVENTFUL = {"movements": [Gestures(75, 78, 0.3, 3, 1), Gait(100, 115)], "off_wrist_s": [(120, 130)]}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_the_shipped_stages_are_what_tracing_the_source_gives():
    """`python -m export --out edge_ppg/bundled` renews them. Constants differ in the last bits by machine."""
    traced = processing(Design(SHIPPED.filters, SHIPPED.judge))
    assert list(traced.stages) == list(SHIPPED.stages)
    assert traced.steps == SHIPPED.steps
    assert {
        name: [[part, list(shape)] for part, shape in parts] for name, parts in traced.layouts.items()
    } == (SHIPPED.layouts)
    for name, graph in traced.stages.items():
        for ours, theirs in zip(read_ops(graph), read_ops(SHIPPED.stages[name]), strict=True):
            assert ours.name == theirs.name, name
            for one, other in zip(ours.inputs + ours.outputs, theirs.inputs + theirs.outputs, strict=True):
                assert one._replace(constant=None) == other._replace(constant=None), name
                numbers = (np.frombuffer(each.constant or b"", each.type) * 1.0 for each in (one, other))
                np.testing.assert_allclose(*numbers, rtol=1e-5, atol=1e-7, err_msg=name)


@pytest.mark.parametrize(("seed", "rate_hz"), [(0, 100), (1, 25.6)])
def test_the_definitions_and_the_graphs_give_the_same_readings(seed, rate_hz):
    """Not to the bit: numpy works in float64, and a network's input can fall either side of an int8 step."""
    band = simulate(Scenario(150, rate_hz, **EVENTFUL), seed)
    band.samples[round(88 * rate_hz) : round(88.4 * rate_hz)] = np.nan
    graphs, definitions = (Monitor(rate_hz, band.channels, BUNDLE, "maxim") for _ in range(2))
    expected, found = (
        [reading.to_dict() for reading in monitor.push(band.samples)]
        for monitor in (in_numpy(definitions, Bundle.load(BUNDLE)), graphs)
    )
    for field in TOLERANCES:
        seconds, share, _ = agreement(field, expected, found)
        assert (seconds > 30, share > 0.95) == (True, True), field
    pairs = list(zip(expected, found, strict=True))
    assert np.mean([one["withheld"] == other["withheld"] for one, other in pairs]) > 0.95
    scores = np.array([[(each["biomarkers"] or {HEAD: np.nan})[HEAD] for each in pair] for pair in pairs])
    assert np.nanpercentile(np.ptp(scores, axis=1), 95) < 0.05
