import time
from itertools import groupby, islice

import pytest

from edge_ppg.io import demo
from edge_ppg.io.stream import stream_readings
from edge_ppg.monitor import Monitor
from edge_ppg.reading import Reason


def demo_readings(duration_s):
    source = demo.open_demo(paced=False)
    return list(stream_readings(source, Monitor(source.rate_hz, source.channels), duration_s))


def test_the_readings_tell_the_story_in_the_captions():
    readings = demo_readings(demo.DEFAULT_DURATION_S)
    scenes = groupby(readings, key=lambda reading: demo.activity_at(reading.time_s))
    activities, (rest, run, off, back) = zip(
        *((name, list(scene)[-1]) for name, scene in scenes), strict=True
    )
    assert activities == ("resting", "running", "band taken off", "resting")
    assert rest.heart_rate_bpm == pytest.approx(68, abs=4)
    assert run.heart_rate_bpm > 90
    assert off.withheld["heart_rate_bpm"] is Reason.NO_PULSE
    assert back.heart_rate_bpm == pytest.approx(68, abs=4)


def test_pacing_allows_for_time_spent_and_does_not_race_after_a_pause(monkeypatch):
    clock_s = [100.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock_s[-1])
    monkeypatch.setattr(time, "sleep", lambda pause_s: clock_s.append(clock_s[-1] + pause_s))
    arrivals_s = []
    for _, work_s in zip(islice(demo.open_demo(paced=True).blocks, 5), [0.25, 0.5, 30, 0.25, 0], strict=True):
        arrivals_s.append(clock_s[-1])
        clock_s.append(clock_s[-1] + work_s)
    assert arrivals_s == [100, 101, 102, 132, 133]
