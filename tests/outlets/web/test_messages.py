import json
from dataclasses import replace

import numpy as np
import pytest

from edge_ppg import Monitor
from edge_ppg.io.stream import push_by_second
from edge_ppg.outlets.outlet import Latest
from edge_ppg.outlets.web.messages import source_line
from edge_ppg.pipeline.wiring import RECONSTRUCTOR
from edge_ppg.reading import Reason
from tests.outlets.seconds import BAND, BURST_S, frozen, second, seconds, simulated
from tests.pipeline.hosts import runs_s


def sent(latest):
    return json.loads(source_line(BAND, latest))["second"]


@pytest.mark.parametrize("rate_hz", [100, 25])
def test_wave_beats_and_forecast_are_on_the_clock_of_the_true_beats(rate_hz):
    lines = [sent(latest) for latest in seconds(rate_hz)[20:48]]
    true_s = np.asarray(simulated(rate_hz).beats_s)

    def errors_s(times_s):
        return np.abs(np.subtract.outer(times_s, true_s)).min(axis=1)

    steps = [np.diff(line["wave"]["heights"], prepend=0) * line["wave"]["step"] for line in lines]
    wave = np.cumsum(np.concatenate(steps))
    times_s = np.linspace(lines[0]["wave_end_s"] - 0.98, lines[-1]["wave_end_s"], len(wave))
    beats_s = [beat_s for line in lines[2:] for beat_s in line["beats_s"]]
    peaks_s = [times_s[np.where(abs(times_s - beat_s) < 0.2, wave, -np.inf).argmax()] for beat_s in beats_s]
    assert len(beats_s) > 25
    assert np.abs(np.subtract(peaks_s, beats_s)).max() < 0.03
    assert errors_s(beats_s).max() < 0.03

    first_s = np.array([line["forecast"][0][0] for line in lines])
    ahead_s = first_s - [line["time_s"] for line in lines]
    assert np.median(errors_s(first_s)) < 0.04
    assert 0.36 < ahead_s.min() < ahead_s.max() < 0.36 + 1


def test_a_stretch_is_marked_only_when_and_where_the_reconstructor_ran():
    band, marked = simulated(), []
    monitor = Monitor(band.rate_hz, band.channels)
    times_s = runs_s(monitor, RECONSTRUCTOR)
    for reading in push_by_second(monitor, band.samples):
        span_s = sent(Latest(reading, monitor))["rebuilt_s"]
        assert bool(span_s) == (reading.time_s in times_s)
        if span_s:
            seconds_s = reading.time_s - 10 + np.flatnonzero(monitor.host["masked_tokens"][:, -1])
            assert span_s == pytest.approx([seconds_s[0], seconds_s[-1] + 1], abs=0.1)
            marked.append(span_s[0])
    assert min(marked) == pytest.approx(BURST_S[0], abs=0.1)


@pytest.mark.parametrize("reason", [Reason.NO_PULSE, Reason.GAP])
def test_noise_and_filled_gaps_are_not_drawn(reason):
    line = sent(second(heart_rate_bpm=None, withheld={"heart_rate_bpm": reason}))
    assert (line["wave"], line["doubt"]) == (None, reason.explanation)


def test_a_flat_wave_is_not_drawn():
    latest = second()
    assert sent(replace(latest, monitor=frozen(latest.monitor, wave=np.zeros(101))))["wave"] is None


def test_what_is_switched_off_takes_no_room():
    withheld = dict.fromkeys(["breaths_per_min", "biomarkers"], Reason.SWITCHED_OFF)
    line = sent(second(breaths_per_min=None, biomarkers=None, withheld=withheld))
    keys = {value[0] for value in line["values"]}
    assert "spo2_pct" in keys
    assert not keys & set(withheld)
