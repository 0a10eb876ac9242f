import numpy as np
import pytest

from edge_ppg.pipeline.outputs.sensor_setup import COLOUR, COLOURS, FORM, RATES_HZ
from edge_ppg.training.biomarker.guard import fit_guard, strikes_after

SCALES = np.geomspace(3, 0.05, 96)


def cohort(seed, people=60):
    """Two recordings a person, of three segments each."""
    rng = np.random.default_rng(seed)
    return SCALES * (rng.normal(size=(people, 1, 1, 96)) + 0.4 * rng.normal(size=(people, 2, 3, 96)))


def setup(rate_hz, colour="green", form=0):
    return [abs(np.log(RATES_HZ / rate_hz)).argmin(), COLOUR.start + COLOURS.index(colour), FORM.start + form]


def passing(embeddings):
    setups, rows = np.array([setup(25)] * 360), np.arange(360)
    guard = fit_guard(cohort(0).reshape(-1, 96), setups, rows // 6, rows // 3)
    return np.mean(guard.distances(embeddings).mean(axis=-1) <= 1)


def test_new_people_like_the_cohort_pass_and_others_do_not():
    assert passing(cohort(1, 400)) > 0.95
    assert passing(cohort(1, 400)[..., ::-1]) == 0


@pytest.mark.parametrize(
    ("seen", "tried", "strikes"),
    [
        ([(25,)], (24,), 0),
        ([(24,)], (26,), 0),
        ([(25,)], (100,), 1),
        ([(25,)], (12.5,), 2),
        ([(25,)], (30,), 2),
        ([(125,)], (200,), 2),
        ([(25,)], (25, "ppg", 3), 1),
        ([(25,)], (25, "ir"), 2),
        ([(25, "ppg")], (25, "ir"), 0),
        ([(25,), (64, "ir")], (64, "ir"), 0),
        ([(25,)] * 200 + [(25, "ir")], (25, "ir"), 2),
    ],
)
def test_a_setup_is_held_against_those_of_the_cohort(seen, tried, strikes):
    assert strikes_after(np.array([setup(*each) for each in seen]))[setup(*tried)].sum() == strikes
