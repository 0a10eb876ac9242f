from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("sklearn")

from edge_ppg.training.biomarker.cohort import Person
from edge_ppg.training.biomarker.settings import Settings
from edge_ppg.training.biomarker.study import AGE_AND_SEX, HEAD, Study, judge
from tests.training.biomarker.made_up import examples_of

VALUES, OTHER = np.random.default_rng(1).normal(size=(2, 160))


def found_in(examples, people=None, **settings):
    return Study(examples, Settings(**settings)).cross_validate(people or {}, has_forest=False)


def obstacle(found):
    return judge({"only": found})["only"].obstacle


def aged(years):
    return {str(number): Person(age, "fm"[number % 2]) for number, age in enumerate(years)}


def rate(examples, **settings):
    study = Study(examples, Settings(**settings))
    return study.train(examples.split().train).rate_per_day


def test_the_default_loss_finds_the_rate():
    steady, slow, fast = (rate(examples_of(VALUES, VALUES, true, each=20)) for true in (0, 0.05, 0.25))
    assert steady < 0.01
    assert (slow, fast) == pytest.approx((0.05, 0.25), rel=0.6)


def test_on_a_weak_biomarker_that_never_goes_stale_only_the_papers_loss_discards_the_data():
    examples = examples_of(VALUES, 0.4 * VALUES + OTHER, each=20)
    examples.segments["embedding"][:, 8:] = 0
    assert rate(examples, loss="linear") > 0.3
    assert rate(examples) < 0.05


def test_a_real_signal_is_deployable_beside_unrelated_ages():
    found = found_in(examples_of(VALUES, VALUES), aged(50 + 10 * OTHER))
    assert (0.9 < found.areas[HEAD][0].low < 0.97, obstacle(found)) == (True, None)


def test_a_pulse_that_shows_only_age_is_not_deployable_even_if_some_ages_are_missing():
    examples, people = examples_of(VALUES + 0.5 * OTHER, VALUES), aged(50 + 10 * VALUES)
    assert obstacle(found_in(examples)) is None
    for known in (people, dict(list(people.items())[40:])):
        found = found_in(examples, known)
        assert found.areas[AGE_AND_SEX][0].value > 0.85
        assert obstacle(found) == "does not clearly add to age and sex"


def test_shuffled_labels_are_hardly_ever_deployable():
    shuffles = (np.random.default_rng(seed).permutation(VALUES[:60]) for seed in range(20))
    assert (
        sum(obstacle(found_in(examples_of(values, VALUES[:60], each=3))) is None for values in shuffles) <= 1
    )


def test_a_narrow_pass_alone_is_no_pass_among_many():
    found = replace(found_in(examples_of(VALUES, VALUES)), p_chance=0.01)
    many = {"lucky": found} | {str(number): replace(found, p_chance=0.5) for number in range(9)}
    assert obstacle(found) is None
    assert judge(many)["lucky"].obstacle == "could be luck among 10 biomarkers"


@pytest.mark.parametrize("values", [VALUES[:3], VALUES[:12], np.ones(40)])
def test_too_few_people_or_no_spread_gives_no_figure(values):
    found = found_in(examples_of(values, values))
    assert not found.areas
    assert "under 5 high or low people" in obstacle(found)
