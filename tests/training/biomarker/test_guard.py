import numpy as np
import pytest

from edge_ppg.pipeline.outputs.sensor_setup import COLOUR, COLOURS, FORM, RATES_HZ
from edge_ppg.training.biomarker.guard import OUT_STRIKES, fit_guard, strikes_after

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
    ("seen", "tried", "is_out"),
    [
        ([(25,)], (24,), False),
        ([(24,)], (26,), False),
        ([(25,)], (100,), False),
        ([(25,)], (12.5,), True),
        ([(25,)], (30,), True),
        ([(125,)], (200,), True),
        ([(25,)], (25, "ppg", 3), False),
        ([(25,)], (25, "ir"), True),
        ([(200, "ir")], (50, "ppg"), True),
        ([(125, "ppg")], (64, "ppg"), True),
        ([(64, "ppg")], (64, "ppg", 3), False),
        ([(25, "ppg")], (25, "ir"), False),
        ([(25,), (64, "ir")], (64, "ir"), False),
        ([(25,)] * 200 + [(25, "ir")], (25, "ir"), True),
    ],
)
def test_a_setup_is_held_against_those_of_the_cohort(seen, tried, is_out):
    strikes = strikes_after(np.array([setup(*each) for each in seen]))[setup(*tried)].sum()
    assert strikes >= OUT_STRIKES if is_out else strikes <= OUT_STRIKES - 0.5  # where the int8 ramp starts
