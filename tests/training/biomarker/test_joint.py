import numpy as np
import pytest

from edge_ppg.training.biomarker.head import RIDGE, Lessons, fit_head
from edge_ppg.training.biomarker.joint import Batch, Joint
from edge_ppg.training.biomarker.losses import LOSSES, class_shares, raw_rate_of
from tests.training.biomarker.made_up import examples_of

VALUES = np.random.default_rng(1).normal(size=120)


def lessons_of(rate_per_day):
    examples = examples_of(VALUES, VALUES, rate_per_day, each=15)
    examples.segments["embedding"][:, 8:] = 0  # or the head would know the people
    rows, is_high = examples.split().train
    matches = examples.matches[rows]
    return Lessons(
        examples.segments["embedding"][rows].astype(float), is_high, matches["gap_days"], matches["person"]
    )


def whole(lessons):
    return Batch(np.arange(len(lessons.is_high)), class_shares(lessons.is_high))


@pytest.mark.parametrize("name", ["exponential", "mixture"])
def test_embeddings_head_and_rate_all_get_the_gradient_of_one_loss(name):
    lessons, loss, rng = lessons_of(0.1), LOSSES[name], np.random.default_rng(0)
    joint = Joint(lessons, loss, fit_head(lessons, LOSSES["fixed"]))

    def value(parameters, embeddings):
        head = joint.head(parameters)
        labels = lessons.is_high, lessons.gap_days, class_shares(lessons.is_high)
        ridge = RIDGE / lessons.people / 2 * np.sum((head.weights * lessons.standard()[1]) ** 2)
        return loss(head.logits(embeddings), raw_rate_of(head.rate_per_day), *labels)[0] + ridge

    point = [joint.start, lessons.inputs]
    for index, gradient in enumerate(joint.gradients(*point, whole(lessons))):
        step, moved = 1e-7 * rng.normal(size=gradient.shape), list(point)
        moved[index] = point[index] + step
        assert value(*moved) - value(*point) == pytest.approx(np.sum(gradient * step), rel=1e-3)


@pytest.mark.parametrize("name", ["held-out", "mixture", "exponential"])
def test_it_starts_at_rest_and_its_rate_follows_the_embeddings(name):
    lessons, loss = lessons_of(0.1), LOSSES[name]
    frozen = fit_head(lessons, loss)
    joint = Joint(lessons, loss, frozen)
    assert joint.head(joint.start).logits(lessons.inputs) == pytest.approx(frozen.logits(lessons.inputs))
    assert abs(joint.gradients(joint.start, lessons.inputs, whole(lessons))[0]).max() < 2e-3

    lasting = lessons.inputs.copy()
    lasting[:, :8] = VALUES[lessons.person, None]
    assert joint.gradients(joint.start, lasting, whole(lessons))[0][-1] > 0.02


def test_batches_favour_fresh_labels_without_biasing_the_loss():
    lessons, loss = lessons_of(0.25), LOSSES["held-out"]
    drawn, shares = map(
        np.ravel,
        zip(*Joint(lessons, loss, fit_head(lessons, loss)).batches(500, 32, 0), strict=True),
    )
    assert lessons.gap_days[drawn].mean() < 11
    assert lessons.gap_days[drawn] @ shares / 500 == pytest.approx(lessons.gap_days.mean(), rel=0.03)
