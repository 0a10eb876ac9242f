import numpy as np
import pytest

from edge_ppg.pipeline.front_end import Filters
from edge_ppg.pipeline.outputs.biomarkers import Segment, Segmenter
from edge_ppg.reading import Reason
from edge_ppg.runtime.bundle import Bundle
from edge_ppg.simulation import Gait, Scenario, simulate
from edge_ppg.training.corpus import follow, in_memory

FILTERS = Filters.from_sections(Bundle.load().filters)


def verdicts(samples, channels=("green",)):
    """With the time as the embedding."""
    results, segmenter = [], None
    for wave in follow(in_memory(25, samples, channels), FILTERS):
        segmenter = segmenter or Segmenter(wave)
        results.append(segmenter.update(None if wave.is_lost else np.array([wave.front_end.time_s])))
    return [result for result in results if result is not None]


def upright(**scenario):
    return -simulate(Scenario(**{"duration_s": 40, "rate_hz": 25, "channels": ("green",)} | scenario)).samples


@pytest.mark.parametrize("bpm", [45, 70, 150])
def test_a_clean_pulse_gives_a_segment_every_ten_seconds_with_the_mean_embedding(bpm):
    segments = verdicts(upright(heart_rate_bpm=bpm))
    assert [(s.end_s, s.embedding.item()) for s in segments] == [(t, t - 4.5) for t in (10, 20, 30, 40)]


@pytest.mark.parametrize("colour", [np.asarray, np.cumsum])
def test_noise_never_passes(colour):
    assert set(verdicts(colour(np.random.default_rng(0).normal(size=25 * 300)))) == {Reason.POOR_SIGNAL}


def test_walking_is_motion_even_if_the_wave_is_regular():
    channels = ("green", "acc_x", "acc_y", "acc_z")
    samples = upright(channels=channels, movements=[Gait(0, 40, artefact_to_pulse=0.01)])
    assert set(verdicts(samples, channels)) == {Reason.MOTION}


def test_no_segment_holds_a_gap():
    samples = upright(duration_s=60)
    samples[25 * 14 : 25 * 14 + 12] = samples[25 * 33 : 25 * 38] = np.nan
    results = verdicts(samples)
    assert results[1] is Reason.GAP
    assert [r.end_s for r in results if isinstance(r, Segment)] == [10, 30, 48, 58]
