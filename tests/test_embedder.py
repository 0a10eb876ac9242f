import doctest
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_ppg import BundleError, Embedder, InputError, embedder
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Scenario, simulate
from tests.pipeline.hosts import save_without


def pulse(seed=0, **scenario):
    return simulate(Scenario(**{"channels": ("green",), "duration_s": 40} | scenario), seed).samples


def embed(samples, rate_hz=100):
    return Embedder(rate_hz, ["green"]).push(samples)


def test_the_docstring_example():
    assert doctest.testmod(embedder) == (0, 3)


@settings(max_examples=15)
@given(st.sampled_from([20, 25.6, 100, 250]), st.lists(st.floats(0, 1), max_size=50))
def test_chunking_changes_nothing(rate_hz, cuts):
    samples, subject = pulse(rate_hz=rate_hz), Embedder(rate_hz, ["green"])
    edges = [0, *sorted(int(cut * len(samples)) for cut in cuts), len(samples)]
    rows = np.vstack([subject.push(samples[start:end]) for start, end in pairwise(edges)])
    assert np.array_equal(rows, embed(samples, rate_hz))


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.integers(0, 3999), st.integers(1, 400), st.floats()), max_size=8))
def test_any_values_give_a_finite_row_or_an_empty_one(damage):
    samples = pulse()
    for start, length, value in damage:
        samples[start : start + length] = value
    rows = embed(samples)
    assert (np.isfinite(rows).all(axis=1) | np.isnan(rows).all(axis=1)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_nothing_from_before_a_gap_reaches_past_it(sign):
    gap, after = np.full((1500, 1), np.nan), pulse(1)
    calm, racing = (embed(sign * np.vstack([pulse(heart_rate_bpm=bpm), gap, after])) for bpm in (55, 140))
    assert np.abs(calm[39] - racing[39]).max() > 0.5
    assert np.isnan(calm[41:55]).all()
    assert np.abs(calm[55:] - racing[55:]).max() < 0.2  # float32 can tip an input by an int8 step


def test_reset_forgets_everything():
    subject = Embedder(100, ["green"])
    subject.push(pulse(1)[:1234])
    subject.reset()
    assert np.array_equal(subject.push(pulse()), embed(pulse()))


def test_misuse_is_named(tmp_path):
    with pytest.raises(InputError, match=r"shape \(n, 1\)"):
        embed(np.zeros((5, 2)))
    save_without(tmp_path, "encoder")
    with pytest.raises(BundleError, match="no encoder"):
        Embedder(100, ["green"], tmp_path)


def test_another_model_in_the_encoders_place_is_refused(tmp_path):
    bundle = Bundle.load()
    replace(bundle, flatbuffers={**bundle.flatbuffers, "encoder": bundle.flatbuffers["breathing"]}).save(
        tmp_path
    )
    with pytest.raises(BundleError, match="other inputs"):
        Embedder(100, ["green"], tmp_path)
