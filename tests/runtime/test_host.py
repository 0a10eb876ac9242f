import numpy as np
import pytest

from edge_ppg.pipeline.wiring import NEEDS
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.runtime.host import Host
from tests.released.fixtures import BUNDLE


@pytest.mark.parametrize("in_numpy", [False, True])
@pytest.mark.parametrize("part", NEEDS)
def test_each_part_runs_with_only_those_that_it_needs(part, in_numpy):
    host = Host(Bundle.load(BUNDLE), 25, ["red", "ir"], [part], in_numpy=in_numpy)
    assert list(host.push(np.ones((50, 2)))) == [1, 2]
