from functools import partial

import numpy as np
import pytest

pytest.importorskip("tensorflow")

from benchmarks.encoder import warm_up
from benchmarks.encoder.subject import Subject
from edge_ppg.pipeline.encoder_input import TRUNK_VIEWS
from edge_ppg.training.encoder.playback import play_int8

SUBJECT = Subject()
embed = partial(play_int8, SUBJECT.in_int8, output="embedding")


@pytest.fixture(scope="module")
def runs():
    return warm_up.runs(SUBJECT, wearers=6)


def test_the_embedding_soon_matches_that_of_a_settled_run(runs):
    each, shared = (dict(zip(warm_up.AGES_S, sizes, strict=True)) for sizes in warm_up.shifts(runs, embed))
    assert shared[20] < 0.2
    assert each[40] < 0.15
    assert each[120] < 0.05


def test_what_takes_minutes_to_fill_reaches_the_forecast_alone(runs):
    patches, emptied = runs[-1], np.zeros_like(runs[-1])
    for part in TRUNK_VIEWS:
        emptied[:, part] = patches[:, part]
    assert np.array_equal(*embed([patches, emptied]))
    assert not np.array_equal(*embed([patches, emptied], output="forecast"))
