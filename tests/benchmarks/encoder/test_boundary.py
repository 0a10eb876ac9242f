import numpy as np
import pytest

tf = pytest.importorskip("tensorflow")

from benchmarks.encoder import audit, precision  # noqa: E402
from benchmarks.encoder.subject import Subject  # noqa: E402
from edge_ppg.simulation import Scenario, simulate  # noqa: E402
from edge_ppg.training.corpus import in_memory  # noqa: E402
from edge_ppg.training.encoder.playback import play  # noqa: E402

BAND = simulate(Scenario(duration_s=audit.EXCERPT_S, rate_hz=25.6, channels=("green",)))
EXCERPTS = [audit.Excerpt(BAND.rate_hz, BAND.samples, BAND.channels)]


@pytest.fixture(scope="module")
def subject():
    return Subject()


@pytest.fixture(scope="module")
def network(subject):
    return subject.in_float(audit.EXCERPT_S)


@pytest.fixture(scope="module")
def patches(subject):
    return np.concatenate(subject.stretches(in_memory(*EXCERPTS[0])))["patch"]


def test_no_change_to_the_future_moves_the_past(subject, network):
    for pipeline in (audit.in_float(subject, network), audit.in_int8(subject)):
        for before, after in audit.largest_changes(pipeline, EXCERPTS).values():
            assert before == 0 < after


def test_whole_window_normalisation_is_caught(subject, network):
    def leaky(excerpt):
        normalised = excerpt.samples / np.nanstd(excerpt.samples)
        return audit.in_float(subject, network)(excerpt._replace(samples=normalised))

    assert audit.largest_changes(leaky, EXCERPTS)["zeros"][0] > 0
    assert audit.largest_slopes(leaky, EXCERPTS)[0] > 0


def test_a_filter_that_looks_one_sample_ahead_is_caught(subject):
    def leaky(excerpt):
        smoothed = (excerpt.samples + np.roll(excerpt.samples, -1, axis=0)) / 2
        smoothed[-1] = excerpt.samples[-1]
        return audit.in_int8(subject)(excerpt._replace(samples=smoothed))

    assert audit.largest_changes(leaky, EXCERPTS)["lost"][0] > 0


def test_gradients_to_the_future_are_zero_unless_a_leak_is_planted(network, patches):
    def leaky(inputs, training):
        centred = inputs["patch"] - tf.reduce_mean(inputs["patch"], axis=1, keepdims=True)
        return network(inputs | {"patch": centred}, training=training)

    later, earlier = audit.largest_gradients(network, patches[None])
    assert later == 0 < earlier
    assert audit.largest_gradients(leaky, patches[None])[0] > 0


def test_steps_equal_the_whole_sequence(subject, patches):
    assert precision.step_difference(subject, np.tile(patches, (2, 1))) < 1e-5


def test_the_memory_is_what_makes_them_equal(subject, network, patches):
    whole, alone = play(network, [patches, patches[40:]], "embedding")
    assert np.abs(whole[40] - alone[0]).max() > 0.05


def test_int8_does_not_drift_in_a_day(subject, patches):
    assert precision.drift(subject, np.tile(patches, (2, 1)), repeats=24 * 30) == 0
