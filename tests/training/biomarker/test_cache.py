from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("joblib")

from edge_ppg import Embedder, InputError
from edge_ppg.runtime.bundle import DEFAULT_BUNDLE, Bundle
from edge_ppg.simulation import Scenario, simulate
from edge_ppg.training.biomarker import cache
from edge_ppg.training.biomarker.cache import Workers, embed_cohort
from edge_ppg.training.biomarker.cohort import CohortRecording
from edge_ppg.training.biomarker.embedding import read_segments
from edge_ppg.training.biomarker.features import FEATURE_NAMES
from tests.firmware_bridge.streams import events_of
from tests.recordings.made_up import merged, record


def listed(path, rate_hz=25):
    return CohortRecording(path.stem, path.name, path, 0.0, rate_hz)


def written(path, seed, **scenario):
    np.savetxt(path, simulate(Scenario(35, 25, ("green",), **scenario), seed).samples, "%.0f")
    return listed(path)


def embed(recordings, folder, workers=None):
    return embed_cohort(recordings, folder / "cache", DEFAULT_BUNDLE, {}, workers or Workers(1))


def contents(embedded):
    return [segments.read_bytes() for _, segments in embedded.usable]


@pytest.fixture
def recordings(tmp_path):
    return [written(tmp_path / f"{seed}.csv", seed) for seed in range(3)]


def test_a_segment_holds_the_live_embedding_pooled_and_the_34_features(tmp_path):
    recording = written(tmp_path / "a.csv", 0, heart_rate_bpm=80)
    segments = read_segments(embed([recording], tmp_path).usable[0].segments)
    live = Embedder(25, ["ppg"]).push(np.loadtxt(recording.path))
    assert len(segments) == 3
    pooled = [live[end - 10 : end].mean(axis=0) for end in segments["end_s"]]
    np.testing.assert_allclose(segments["embedding"], pooled, atol=1e-5)
    features = dict(zip(FEATURE_NAMES, segments["features"][-1], strict=True))
    assert len(features) == 34
    assert features["heart_rate_bpm"] == pytest.approx(80, abs=3)
    assert features["width_10"] > features["width_25"] > features["width_s"] > features["width_90"]
    assert features["reflection_delay_s"] == pytest.approx(0.2, abs=0.06)


def test_a_stopped_run_goes_on_and_only_a_changed_file_is_embedded_again(recordings, tmp_path, monkeypatch):
    embed_file = cache.embed_file

    def stop_at_the_last(path, *rest):
        if path == recordings[-1].path:
            raise KeyboardInterrupt
        return embed_file(path, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(cache, "embed_file", stop_at_the_last)
        embed(recordings, tmp_path)
    assert [embed(recordings, tmp_path).computed for _ in range(2)] == [1, 0]
    before = contents(embed(recordings, tmp_path))
    written(recordings[0].path, 9)
    again = embed(recordings, tmp_path)
    assert (again.computed, contents(again)[0] != before[0], contents(again)[1:]) == (1, True, before[1:])


@pytest.mark.parametrize(
    ("part", "model", "computed"),
    [
        ("flatbuffers", "beats", 1),
        ("flatbuffers", "encoder", 1),
        ("stages", "find_beats", 1),
        ("stages", "oximetry", 0),
    ],
)
def test_a_cache_serves_only_the_pipeline_that_filled_it(tmp_path, part, model, computed):
    recordings, shipped = [written(tmp_path / "a.csv", 0)], Bundle.load()
    embed(recordings, tmp_path)
    models = getattr(shipped, part)
    replace(shipped, **{part: {**models, model: models[model] + b"\0"}}).save(tmp_path)
    assert embed_cohort(recordings, tmp_path / "cache", tmp_path, {}, Workers(1)).computed == computed


def test_the_cache_is_its_owners_alone_even_in_a_folder_that_others_can_read(tmp_path):
    (tmp_path / "cache").mkdir(0o755)
    embed_cohort([written(tmp_path / "a.csv", 0)], tmp_path / "cache", DEFAULT_BUNDLE, {}, Workers(1), True)
    assert [path.stat().st_mode & 0o777 for path in (tmp_path / "cache").iterdir()] == [0o600] * 2


def test_bad_files_are_named_and_skipped(recordings, tmp_path):
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)) * 9)
    (tmp_path / "copy.csv").write_bytes(recordings[0].path.read_bytes())
    np.savetxt(tmp_path / "noise.csv", np.random.default_rng(0).normal(size=900))
    bad = [listed(tmp_path / name) for name in ("absent.csv", "binary.csv", "copy.csv", "noise.csv")]
    embedded = embed([*recordings, *bad, listed(recordings[1].path, 20)], tmp_path)
    assert [recording for recording, _ in embedded.usable] == recordings
    causes = ["cannot read", "binary.csv", "repeats the signal of 0.csv", "no 10 s of clean", "needs 25 Hz"]
    assert all(cause in reason for cause, (_, reason) in zip(causes, embedded.skipped, strict=True))
    assert not list(tmp_path.glob("cache/*.partial"))


def test_a_bands_own_recording_is_embedded(tmp_path):
    path = record(tmp_path / "night.sqlite", merged(events_of(connected_s=[(1, 30)])))
    assert len(read_segments(embed([listed(path, None)], tmp_path).usable[0].segments)) == 2


def test_processes_and_a_dask_cluster_give_the_same_bytes(recordings, tmp_path):
    distributed = pytest.importorskip("distributed")
    recordings.append(listed(tmp_path / "absent.csv"))
    expected = embed(recordings, tmp_path)
    assert contents(embed(recordings, tmp_path / "processes", Workers(2))) == contents(expected)
    cluster = distributed.LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address="127.0.0.1:0")
    with cluster:
        spread = embed(recordings, tmp_path / "dask", Workers(scheduler=cluster.scheduler_address))
        assert cluster.scheduler.n_tasks
    assert (contents(spread), spread.skipped) == (contents(expected), expected.skipped)


def test_a_wrong_scheduler_address_is_named(recordings, tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(InputError, match="no Dask scheduler answers at nonsense://"):
        embed(recordings, tmp_path, Workers(scheduler="nonsense://"))


def test_a_file_is_embedded_again_when_acceleration_appears_beside_it(tmp_path):
    written(tmp_path / "ppg.csv", 1)
    recordings = [listed(tmp_path / "ppg.csv")]
    assert [embed(recordings, tmp_path).computed for _ in range(2)] == [1, 0]
    (tmp_path / "acc.csv").write_text("x,y,z\n0,0,1\n")
    assert embed(recordings, tmp_path).computed == 1
