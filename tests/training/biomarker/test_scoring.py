import numpy as np
import pytest

from edge_ppg.training.biomarker.scoring import Scored, areas, by_person, estimates, holm, roc


def test_areas_match_scikit_learn_with_ties_and_resampling():
    metrics = pytest.importorskip("sklearn.metrics")
    rng = np.random.default_rng(0)
    is_high, counts = rng.random(50) < 0.4, rng.integers(0, 3, (1, 50))
    score = np.round(is_high + rng.normal(size=50))
    expected = [
        m(is_high, score, sample_weight=counts[0])
        for m in (metrics.roc_auc_score, metrics.average_precision_score)
    ]
    assert np.ravel(areas(Scored(np.arange(50), is_high, score), counts)) == pytest.approx(expected)


def test_the_roc_runs_from_corner_to_corner_and_cuts_across_ties():
    low, high = roc(Scored(np.arange(4), np.array([True, True, False, False]), np.array([3.0, 2, 2, 1])))
    assert (low.tolist(), high.tolist()) == ([0, 0, 0.5, 1], [0, 0.5, 1, 1])


def test_logits_are_averaged_for_each_person_and_side():
    scored = by_person(np.array([3, 3, 3, 5]), np.array([True, True, False, True]), np.array([1.0, 3, -1, 7]))
    assert [part.tolist() for part in scored] == [[3, 3, 5], [False, True, True], [-1, 2, 7]]


def test_the_interval_narrows_with_more_people():
    def width(count):
        is_high = np.arange(count) % 2 == 0
        auroc, _ = estimates(
            Scored(np.arange(count), is_high, is_high + np.random.default_rng(0).normal(size=count)), 0
        )
        assert auroc.low < 0.76 < auroc.high  # the truth
        return auroc.high - auroc.low

    assert width(40) > 2 * width(640)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
