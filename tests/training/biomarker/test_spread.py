import numpy as np

from edge_ppg.training.biomarker.spread import fit_spread

SCALES = np.geomspace(3, 0.05, 96)
SHIFT = 20 * np.eye(96)[-1]


def cohort(seed, people=60):
    """Two recordings a person, of three segments each."""
    rng = np.random.default_rng(seed)
    return SCALES * (rng.normal(size=(people, 1, 1, 96)) + 0.4 * rng.normal(size=(people, 2, 3, 96)))


def passing(embeddings, shifts=0 * SHIFT):
    spread = fit_spread(cohort(0).reshape(-1, 96), np.arange(360) // 6, np.arange(360) // 3, shifts)
    return np.mean(spread.distances(embeddings).mean(axis=-1) <= 1)


def test_new_people_like_the_cohort_pass_and_others_do_not():
    assert passing(cohort(1, 400)) > 0.95
    assert passing(cohort(1, 400)[..., ::-1]) == 0


def test_the_shift_of_warming_up_is_allowed_for():
    assert passing(cohort(1) + SHIFT) < 0.1
    assert passing(cohort(1) + SHIFT, SHIFT) > 0.9
