import json

import numpy as np
import pytest

from edge_ppg import ForecastBeat, Monitor, Reason
from edge_ppg.simulation import Gait, Scenario, simulate
from tests.pipeline.hosts import save_without


def run(seed=0, bundle=None, **scenario):
    band = simulate(Scenario(**{"channels": ("green",)} | scenario), seed)
    return band, Monitor(band.rate_hz, band.channels, bundle).push(band.samples)


def reasons(readings):
    return {reading.withheld.get("forecast") for reading in readings}


@pytest.mark.parametrize("bpm", [48, 70, 110])
def test_intervals_are_forecast_better_than_by_the_trailing_median(bpm):
    band, readings = run(duration_s=300, heart_rate_bpm=bpm, variability=0.06, breaths_per_min=11)
    intervals_s, errors_s = np.diff(band.beats_s, prepend=np.nan), []
    assert reasons(readings[30:]) == {None}
    for reading in readings[60:-8]:
        seen, first = np.searchsorted(band.beats_s, [reading.time_s, reading.time_s + 0.36])
        guesses_s = [
            [beat.interval_s for beat in reading.forecast],
            [np.median(intervals_s[seen - 30 : seen])] * 4,
        ]
        errors_s.append(np.abs(guesses_s - intervals_s[first : first + 4]))
    ours_s, median_s = np.mean(errors_s, axis=(0, 2))
    assert ours_s < 0.9 * median_s


@pytest.mark.parametrize("scale", [-1, 1e-9, 1e6])
def test_only_heights_follow_the_unit(scale):
    band, readings = run(duration_s=150)
    scaled = Monitor(band.rate_hz, band.channels).push(scale * band.samples)
    for name, expected, found in zip(
        ForecastBeat._fields, readings[-1].forecast[0], scaled[-1].forecast[0], strict=True
    ):
        has_unit = name in ("amplitude", "area") or name.endswith("_per_s")
        assert found == pytest.approx(expected * (abs(scale) if has_unit else 1), rel=0.02, abs=0), name


def test_a_forecast_is_four_named_beats_in_json():
    _, readings = run(duration_s=30)
    assert reasons(readings[:8]) == {Reason.WARMING_UP}
    beats = json.loads(json.dumps(readings[-1].to_dict(), allow_nan=False))["forecast"]
    assert [tuple(beat) for beat in beats] == [ForecastBeat._fields] * 4


def test_fibrillation_is_mostly_withheld():
    _, readings = run(duration_s=200, heart_rate_bpm=90, fibrillation=True)
    assert np.mean([reading.forecast is None for reading in readings[30:]]) > 0.7
    assert Reason.IRREGULAR in reasons(readings)


@pytest.mark.parametrize("seed", range(3))
def test_steps_are_not_forecast_as_beats(seed):
    gait = Gait(-5, 90, strides_per_min=82, artefact_to_pulse=6, irregularity=0.05)
    _, readings = run(seed, duration_s=90, channels=Scenario().channels, heart_rate_bpm=120, movements=[gait])
    assert all(r.forecast is None or abs(r.forecast[0].interval_s - 0.5) < 0.08 for r in readings)


def test_a_gap_withholds_it_until_there_are_new_beats():
    band, _ = run(duration_s=90)
    band.samples[4000:4500] = np.nan
    readings = Monitor(band.rate_hz, band.channels).push(band.samples)
    assert reasons(readings[40:45]) == {Reason.GAP}
    assert None not in reasons(readings[45:53])
    assert reasons(readings[65:]) == {None}


@pytest.mark.parametrize(("model", "field"), [("encoder", "forecast"), ("breathing", "breaths_per_min")])
def test_a_bundle_without_a_model_withholds_only_its_field(tmp_path, model, field):
    save_without(tmp_path, model)
    with_every_model = run(duration_s=70)[1][-1].withheld
    assert run(bundle=tmp_path, duration_s=70)[1][-1].withheld == with_every_model | {field: Reason.NO_MODEL}
